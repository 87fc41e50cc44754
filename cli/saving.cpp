#include "saving.hpp"

#include <utility>
#include <vector>

#include "command.hpp"
#include "interrupt.hpp"
#include "output.hpp"
#include "platform/filesystem.hpp"
#include "pumice/csv.hpp"
#include "pumice/files.hpp"
#include "pumice/json.hpp"
#include "pumice/npy.hpp"
#include "pumice/npz.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

void save(const fs::path& path, const std::vector<std::pair<std::string, Array>>& arrays,
          DataFormat format) {
    const Array& array = arrays.front().second;
    switch (format) {
        case DataFormat::npy:
            return save_npy(path, array);
        case DataFormat::npz:
            return save_npz(path, arrays);
        case DataFormat::json:
            return save_json(path, array);
        case DataFormat::csv:
            return save_csv(path, array);
        case DataFormat::raw:
            const Array packed = array.contiguous() ? array : array.copy();
            return write_file(path, {packed.data, packed.count() * packed.element->size});
    }
}

}  // namespace

// The recursion writes every temporary file before it renames any.
void save_all(std::span<const SavedArray> outputs) {
    check_interrupt();
    if (outputs.empty()) return;
    const fs::path& path = outputs.front().path;
    if (path == "-") {
        print(to_json(outputs.front().array));
        save_all(outputs.subspan(1));
        return;
    }
    std::vector<std::pair<std::string, Array>> arrays;
    std::vector<SavedArray> others;
    const fs::path file = resolved(path);
    for (const SavedArray& output : outputs) {
        if (resolved(output.path) == file) {
            arrays.emplace_back(output.name, output.array);
        } else {
            others.push_back(output);
        }
    }
    replace_file(path, [&](const fs::path& temporary) {
        save(temporary, arrays, output_format_of(path));
        save_all(others);
    });
}

DataFormat output_format_of(const fs::path& path) {
    if (const auto format = data_format_of(path)) return *format;
    throw UsageError(text::cat("'", path.string(), "' must be a ", data_extensions, " file."));
}

fs::path resolved(const fs::path& path) {
    return fs::fold_case(fs::weakly_canonical(fs::absolute(path)));
}

}  // namespace pumice::cli
