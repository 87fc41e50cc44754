#include "pumice/npz.hpp"

#include <algorithm>
#include <span>

#include "io/bridge_spans.hpp"
#include "io/file_errors.hpp"
#include "io/npy_header.hpp"
#include "layout/packing/matching.hpp"
#include "layout/types/shapes.hpp"
#include "pumice/files.hpp"
#include "pumice/npy.hpp"
#include "pumice/raw.hpp"
#include "support/bridge.hpp"
#include "support/utf8.hpp"

namespace pumice {

/// A ZipEntry is a file for a new archive. It must match `ZipEntry` in rust/src/data_files.rs.
struct ZipEntry {
    io::BridgeSpan name, head, body;
};

extern "C" {
bool pumice_zip_list(io::BridgeSpan archive, BridgeBytes* out);
bool pumice_zip_extract(io::BridgeSpan archive, std::size_t index, std::byte* data,
                        std::size_t size, BridgeBytes* message);
bool pumice_zip_write(const ZipEntry* entries, std::size_t count, BridgeBytes* out);
}

namespace {

using text::cat;

constexpr std::string_view entry_extension = ".npy";
/// Deflate cannot make data shorter by more than this factor.
constexpr std::uint64_t max_compression = 1032;

[[noreturn]] void throw_damaged(const std::string& file, std::string_view cause) {
    throw Error(cat("Cannot read '", file, "' as a .npz file: it is damaged, cut short or of ",
                    "another kind (", text::printable(cause), ")."));
}

io::BridgeSpan span_of(const Array& array) {
    return {array.data, array.count() * array.element->size};
}

/// Returns `array` as a .npy file holds it: row-major, in native byte order and without padding.
Array as_stored(const Array& array) {
    layout::require_element(array);
    const TypePtr element = layout::host_array_type(array.element).element;
    if (array.contiguous() && same_type(*element, *array.element)) return array;
    Array stored = Array::empty(element, array.shape);
    array.copy_to(stored);
    return stored;
}

}  // namespace

NpzFile::NpzFile(const std::filesystem::path& path) : NpzFile(load_bytes(path), path.string()) {}

NpzFile::NpzFile(Bytes file, std::string name)
    : file_(std::move(file)), file_name_(std::move(name)) {
    BridgeBytes list;
    if (!pumice_zip_list(span_of(file_.data), &list)) throw_damaged(file_name_, list.view());
    std::string_view rest = list.view();
    for (std::uint64_t index = 0; !rest.empty(); ++index) {
        const std::uint64_t size = io::take_number(rest);
        const std::string_view entry = io::take_text(rest);
        if (!entry.ends_with(entry_extension)) continue;
        names_.emplace_back(entry.substr(0, entry.size() - entry_extension.size()));
        entries_.push_back({index, size});
    }
}

Array NpzFile::read(std::string_view name) const {
    const auto found = std::ranges::find(names_, name);
    if (found == names_.end()) {
        throw Error(text::printable(cat(
            "'", file_name_, "' has no array named '", name, "'.", text::suggestion(name, names_),
            "\n  It holds: ", names_.empty() ? "no arrays" : text::join(names_))));
    }
    const Entry& entry = entries_[found - names_.begin()];
    if (entry.size / max_compression > file_.data.count())
        throw_damaged(file_name_, "an array is longer than the archive can hold");
    const Array bytes = Array::empty(scalar_type(Scalar::u8), {entry.size});
    BridgeBytes message;
    if (!pumice_zip_extract(span_of(file_.data), entry.index, bytes.data, entry.size, &message))
        throw_damaged(file_name_, message.view());
    return parse_npy({bytes}, cat(file_name_, ":", name));
}

void save_npz(const std::filesystem::path& path,
              const std::vector<std::pair<std::string, Array>>& arrays) {
    struct Member {
        std::string name, preamble;
        Array values;
    };
    std::vector<Member> members;
    for (const auto& [name, array] : arrays) {
        const Array stored = as_stored(array);
        members.push_back(
            {cat(name, entry_extension), io::npy_preamble(*stored.element, stored.shape), stored});
    }
    std::vector<ZipEntry> entries;
    entries.reserve(members.size());
    for (const auto& [name, preamble, values] : members) {
        entries.push_back(
            {{name.data(), name.size()}, {preamble.data(), preamble.size()}, span_of(values)});
    }
    BridgeBytes archive;
    if (!pumice_zip_write(entries.data(), entries.size(), &archive))
        throw Error(cat("Cannot write '", path.string(), "': ", archive.view(), "."));
    write_file(path, std::as_bytes(std::span(archive.view())));
}

}  // namespace pumice
