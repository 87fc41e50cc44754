#include "support/folders.hpp"

#include <cstdint>
#include <string>
#include <string_view>
#include <system_error>

#include "platform/files.hpp"
#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t max_metadata_size = 64 << 20;

/// Returns whether a folder's metadata is that of an array. A group's metadata may describe the
/// arrays inside it too, so every "node_type" in the text must be that of an array.
bool describes_array(const fs::path& folder) {
    if (fs::exists(folder / ".zgroup")) return false;
    if (!fs::exists(folder / "zarr.json")) return fs::exists(folder / ".zarray");
    std::string json = read_file(folder / "zarr.json", max_metadata_size);
    std::erase_if(json, [](unsigned char letter) { return letter <= ' '; });
    const std::size_t size = json.size();
    text::replace_all(json, R"("node_type":"array")", "");
    return json.size() < size && json.find(R"("node_type":)") == std::string::npos;
}

/// Returns whether an entry of an array's folder is metadata, a chunk or a folder of chunks.
bool belongs_to_array(std::string_view name) {
    // macOS puts a .DS_Store into any folder that is looked at.
    for (const char* known : {"zarr.json", ".zarray", ".zattrs", ".DS_Store"}) {
        if (name == known) return true;
    }
    return name.find_first_not_of("0123456789.", name.starts_with('c') ? 1 : 0) == name.npos;
}

void require_only_an_array(const fs::path& folder) {
    const auto refuse = [&](std::string_view reason) {
        throw Error(text::cat("Cannot write '", folder.string(), "': it is a folder that ", reason,
                              ". Remove it yourself, or write to another name."));
    };
    if (fs::is_empty(folder)) return;
    if (!describes_array(folder)) refuse("is not a Zarr array");
    for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
        const std::string name = entry.path().filename().string();
        if (!belongs_to_array(name)) refuse(text::cat("holds '", name, "' beside a Zarr array"));
    }
}

}  // namespace

fs::path without_final_separator(const fs::path& path) {
    return path.has_filename() ? path : path.parent_path();
}

bool is_zarr_name(const fs::path& path) {
    return extension_of(without_final_separator(path)) == ".zarr";
}

void require_replaceable_folder(const fs::path& path) {
    if (!is_zarr_name(path))
        throw std::system_error(std::make_error_code(std::errc::is_a_directory));
    require_only_an_array(path);
}

void move_folder(const fs::path& from, const fs::path& to) {
    if (!fs::exists(to)) {
        fs::rename(from, to);
        return;
    }
    // The folder may have changed while the new one was being written.
    if (fs::is_directory(to)) require_only_an_array(to);
    if (platform::exchange_paths(from, to)) return;
    // Between the two renames the old folder lies beside its place, where no clean-up removes it if
    // the process is killed.
    fs::path aside = to;
    aside += ".old-" + from.stem().string();
    fs::rename(to, aside);
    try {
        fs::rename(from, to);
    } catch (const std::system_error&) {
        fs::rename(aside, to);
        throw;
    }
    fs::rename(aside, from);
}

}  // namespace pumice
