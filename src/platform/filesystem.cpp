#include "platform/filesystem.hpp"

namespace pumice::fs {
namespace {

void walk_from(const path& folder, std::size_t depth,
               const std::function<bool(const path&, std::size_t)>& visit, ErrorTarget error) {
    for (const path& name : fs::names_in(folder, error)) {
        const path entry = folder / name;
        std::error_code gone;
        if (visit(entry, depth) && fs::is_directory(fs::symlink_status(entry, gone)))
            walk_from(entry, depth + 1, visit, error);
    }
}

}  // namespace

void walk(const path& folder, const std::function<bool(const path&, std::size_t)>& visit,
          ErrorTarget error) {
    walk_from(folder, 0, visit, error);
}

}  // namespace pumice::fs
