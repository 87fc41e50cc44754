#include "platform/filesystem.hpp"

namespace pumice::fs {

std::vector<path> names_in(const path& folder, ErrorTarget error) {
    std::vector<path> names;
    std::error_code failure;
    for (std::filesystem::directory_iterator it(folder, failure); !failure && it != end(it);
         it.increment(failure)) {
        names.push_back(it->path().filename());
    }
    error.report(failure);
    return names;
}

path follow_links(path file) {
    // weakly_canonical does not follow a link to a file that does not exist yet.
    while (is_symlink(file)) file = file.parent_path() / read_symlink(file);
    return weakly_canonical(file);
}

path normal(const path& given) { return given.lexically_normal(); }

std::string portable_text(const path& given) { return given.string(); }

path fold_case(const path& given) { return given; }

void copy_permissions(const path& source, const path& target) {
    std::error_code failure;
    const file_status found = status(source, failure);
    if (!failure) permissions(target, found.permissions(), failure);
}

}  // namespace pumice::fs
