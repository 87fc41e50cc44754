#include "pumice/files.hpp"

#include <array>
#include <optional>
#include <system_error>

#include "platform/files.hpp"
#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "support/paths.hpp"
#include "support/temporary_file.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

using platform::File;
using Writer = std::function<void(const fs::path&)>;

/// Runs `step`, and turns a std::system_error into an Error that reads
/// "Cannot <action> '<path>': <reason>."
template <class Step>
auto attempt(std::string_view action, const fs::path& path, const Step& step) {
    try {
        return step();
    } catch (const std::system_error& error) {
        throw Error(
            text::cat("Cannot ", action, " '", path.string(), "': ", error.code().message(), "."));
    }
}

/// Calls `consume` with each block of the file in turn.
template <class Consume>
void read_blocks(File& file, const Consume& consume) {
    std::array<std::byte, 1 << 16> block{};
    for (std::size_t count = block.size(); count == block.size();) {
        count = file.read(block);
        consume(std::span(block).first(count));
    }
}

/// Calls `write` on a temporary file, and makes its errors name `path` instead.
void write_in_place_of(const fs::path& path, const TemporaryFile& temporary, const Writer& write) {
    const auto renamed = [&](const Error& error) {
        std::string message = error.what();
        text::replace_all(message, temporary.path().string(), path.string());
        return message;
    };
    try {
        write(temporary.path());
    } catch (const Error& error) {
        const std::string message = renamed(error);
        if (message == error.what()) throw;
        if (dynamic_cast<const LimitError*>(&error) != nullptr) throw LimitError(message);
        if (dynamic_cast<const BindingError*>(&error) != nullptr) throw BindingError(message);
        throw Error(message);
    }
}

/// Appends the file that `write` makes to an open stream, such as standard output that the shell
/// has redirected. Reopening the stream's file would lose what it holds, and renaming over the file
/// would cut it off from the stream.
void append_to(const platform::OpenStream& stream, const fs::path& path, const Writer& write) {
    // Delete the temporary file before copying from it: writing to a closed pipe kills the process,
    // which would leave the file behind.
    File made = [&] {
        const TemporaryFile temporary = attempt("write", path, [&] {
            return TemporaryFile(fs::temp_directory_path(), path.extension());
        });
        write_in_place_of(path, temporary, write);
        return attempt("write", path, [&] { return File(temporary.path(), File::Mode::read); });
    }();
    attempt("write", path, [&] {
        read_blocks(made, [&](std::span<const std::byte> block) { stream.write(block); });
    });
}

/// Returns the text of a JSON file without its white space, or nothing if there is no such file.
std::string compact_json(const fs::path& file) {
    constexpr std::uint64_t max_metadata_size = 64 << 20;
    std::string json = fs::exists(file) ? read_file(file, max_metadata_size) : "";
    std::erase_if(json, [](unsigned char letter) { return letter <= ' '; });
    return json;
}

bool has_attributes(const fs::path& array) {
    return compact_json(array / ".zattrs").starts_with(R"({")") ||
           compact_json(array / "zarr.json").find(R"("attributes":{")") != std::string::npos;
}

/// Returns whether a folder's metadata is that of an array. A group's metadata may describe the
/// arrays inside it too, so every "node_type" in the text must be that of an array.
bool describes_array(const fs::path& folder) {
    if (fs::exists(folder / ".zgroup")) return false;
    if (!fs::exists(folder / "zarr.json")) return fs::exists(folder / ".zarray");
    std::string json = compact_json(folder / "zarr.json");
    const std::size_t size = json.size();
    text::replace_all(json, R"("node_type":"array")", "");
    return json.size() < size && json.find(R"("node_type":)") == std::string::npos;
}

/// Returns whether an entry of an array's folder, or of one inside it, is metadata, a chunk or a
/// folder of chunks.
bool belongs_to_array(std::string_view name, bool is_nested) {
    // macOS puts a .DS_Store into any folder that is looked at.
    if (name == ".DS_Store") return true;
    if (is_nested) return name.find_first_not_of("0123456789") == name.npos;
    if (name == "zarr.json" || name == ".zarray" || name == ".zattrs") return true;
    return name.find_first_not_of("0123456789.", name.starts_with('c') ? 1 : 0) == name.npos;
}

/// Throws unless a folder holds nothing, or only a Zarr array with no attributes. Such an array
/// stands for one file, and is the only kind of folder that is ever replaced.
void require_only_an_array(const fs::path& folder) {
    const auto refuse = [&](std::string_view reason) {
        throw Error(text::cat("Cannot write '", folder.string(), "': it is a folder that ", reason,
                              ". Remove it yourself, or write to another name."));
    };
    if (fs::names_in(folder).empty()) return;
    if (!describes_array(folder)) refuse("is not a Zarr array");
    if (has_attributes(folder)) refuse("holds a Zarr array whose attributes would be lost");
    fs::walk(folder, [&](const fs::path& entry, std::size_t depth) {
        if (!belongs_to_array(entry.filename().string(), depth > 0)) {
            refuse(text::cat("holds '", entry.lexically_relative(folder).string(),
                             "' beside a Zarr array"));
        }
        return true;
    });
}

/// Renames the folder `from` to `to`. What was at `to` is left at `from`, for the caller to remove.
/// If this throws, nothing has been lost.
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

/// Returns the file that writing to `path` replaces. Symbolic links are followed, even to a file
/// that does not exist yet. Throws a std::system_error if the file cannot be replaced.
fs::path file_to_replace(const fs::path& path) {
    const fs::file_status status = fs::status(path);
    const auto refuse = [](std::errc why) { throw std::system_error(std::make_error_code(why)); };
    if (fs::is_directory(status)) {
        if (extension_of(path) != ".zarr") refuse(std::errc::is_a_directory);
        require_only_an_array(path);
    }
    if (fs::is_socket(status)) refuse(std::errc::no_such_device_or_address);
    if (fs::exists(status)) platform::require_writable(path);
    return fs::follow_links(path);
}

}  // namespace

std::string read_file(const fs::path& path, std::uint64_t limit) {
    return attempt("read", path, [&] {
        File file(path, File::Mode::read);
        const std::uint64_t size = file.size().value_or(0);  // A pipe is measured as it is read.
        std::string bytes;
        read_blocks(file, [&](std::span<const std::byte> block) {
            bytes.append(reinterpret_cast<const char*>(block.data()), block.size());
            if (bytes.size() > limit || size > limit) {
                throw LimitError(text::cat("'", path.string(), "' is larger than ",
                                           text::byte_count(limit),
                                           ", the limit for such a file."));
            }
        });
        return bytes;
    });
}

void replace_file(const fs::path& given, const Writer& write) {
    // A shell completes the name of a folder with a separator.
    const bool completed = !given.has_filename() && extension_of(given.parent_path()) == ".zarr";
    const fs::path path = completed ? given.parent_path() : given;
    std::error_code ignored;
    const fs::file_status status = fs::status(path, ignored);
    if (fs::is_other(status) && !fs::is_socket(status)) {
        write(path);  // A device or a pipe has no contents to lose.
        return;
    }
    if (const auto stream = platform::OpenStream::named_by(path);
        stream && !fs::is_directory(status)) {
        append_to(*stream, path, write);
        return;
    }
    const fs::path target = attempt("write", path, [&] { return file_to_replace(path); });
    const TemporaryFile temporary = attempt(
        "write", path, [&] { return TemporaryFile(target.parent_path(), path.extension()); });
    write_in_place_of(path, temporary, write);
    const bool folder = fs::is_directory(temporary.path(), ignored);
    if (fs::exists(status) && fs::is_directory(status) == folder)
        fs::copy_permissions(target, temporary.path());
    attempt("write", path, [&] {
        if (folder) {
            move_folder(temporary.path(), target);
        } else {
            fs::rename(temporary.path(), target);
        }
    });
}

void write_file(const fs::path& path, std::span<const std::byte> bytes) {
    replace_file(path, [&](const fs::path& temporary) {
        attempt("write", path, [&] { File(temporary, File::Mode::write).write(bytes); });
    });
}

}  // namespace pumice
