#include "pumice/npy.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <optional>

#include "io/file_errors.hpp"
#include "io/npy_file.hpp"
#include "io/npy_header.hpp"
#include "layout/packing/matching.hpp"
#include "layout/packing/packing.hpp"
#include "layout/types/shapes.hpp"
#include "platform/files.hpp"
#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

using io::naming;
using io::NpyContents;
using platform::File;
using std::filesystem::path;
using text::cat;

constexpr std::uint64_t max_header_size = 4 << 20;

/// Reads `size` bytes, and returns whether the file had that many left.
bool read_exactly(File& file, void* data, std::uint64_t size) {
    return file.read({static_cast<std::byte*>(data), size}) == size;
}

/// Maps the file, and returns `array` with its data pointing at the bytes from `offset` on.
Array mapped(const File& file, Array array, std::uint64_t offset, bool writable) {
    array.owner = file.map(offset + (array.count() * array.element->size), writable);
    array.data = static_cast<std::byte*>(array.owner.get()) + offset;
    array.writable = writable;
    return array;
}

Error cut_short(const NpyContents& contents) {
    return Error{cat("it is cut short. Its shape, ", shape_text(contents.array.shape), ", needs ",
                     text::byte_count(contents.size), " of ", contents.array.element->name, ".")};
}

/// Reads the header of a file of `file_size` bytes. `read` gives the next bytes, as `read_exactly`
/// does.
NpyContents read_header(const std::function<bool(void*, std::uint64_t)>& read,
                        std::optional<std::uint64_t> file_size) {
    std::string start(io::npy_magic.size() + 2, '\0');
    if (!read(start.data(), start.size()) || !start.starts_with(io::npy_magic)) {
        throw Error(start.starts_with("PK")
                        ? "it is a zip archive. If numpy.savez made it, name it .npz."
                        : "it is not a .npy file. Make one with numpy.save.");
    }
    const int version = static_cast<unsigned char>(start[io::npy_magic.size()]);
    if (version < 1 || version > 3) {
        throw Error(cat("it is of version ", version, " of the format, and pumice reads 1 to 3."));
    }
    const std::size_t length_size = version == 1 ? 2 : 4;
    std::uint32_t length = 0;
    const bool has_length = read(&length, length_size);
    if (length > max_header_size) {
        throw LimitError(cat("its header takes ", text::byte_count(length), ", but the limit is ",
                             text::byte_count(max_header_size), "."));
    }
    std::string text(length, '\0');
    if (!has_length || !read(text.data(), length)) throw Error("it is cut short in its header.");

    io::NpyHeader header = io::parse_npy_header(text, version == 3);
    const auto rank = static_cast<std::ptrdiff_t>(header.shape.size());
    if (header.fortran_order) std::ranges::reverse(header.shape);
    Array array = Array::view(static_cast<void*>(nullptr), header.element, header.shape);
    if (header.fortran_order) {
        std::reverse(array.shape.begin(), array.shape.begin() + rank);
        std::reverse(array.strides.begin(), array.strides.begin() + rank);
    }
    const std::uint64_t size = checked_multiply(array.count(), array.element->size);
    NpyContents contents{std::move(array), start.size() + length_size + length, size};
    if (file_size && *file_size < contents.offset + size) throw cut_short(contents);
    return contents;
}

}  // namespace

NpyContents io::read_npy_header(File& file) {
    return read_header(
        [&](void* data, std::uint64_t size) { return read_exactly(file, data, size); },
        file.size());
}

Array parse_npy(const Bytes& file, std::string_view name) {
    return naming("read", name, [&] {
        const std::uint64_t file_size = file.data.count();
        std::uint64_t position = 0;
        const auto read = [&](void* data, std::uint64_t size) {
            if (size > file_size - position) return false;
            std::memcpy(data, file.data.data + position, size);
            position += size;
            return true;
        };
        NpyContents contents = read_header(read, file_size);
        contents.array.data = file.data.data + contents.offset;
        contents.array.owner = file.data.owner;
        contents.array.writable = file.data.writable;
        return contents.array;
    });
}

Array load_npy(const path& path) {
    return naming("read", path, [&] {
        File file(path, File::Mode::read);
        NpyContents contents = io::read_npy_header(file);
        const Array memory = Array::empty(scalar_type(Scalar::u8), {contents.size});
        if (!read_exactly(file, memory.data, contents.size)) throw cut_short(contents);
        contents.array.data = memory.data;
        contents.array.owner = memory.owner;
        return contents.array;
    });
}

Array map_npy(const path& path) {
    return naming("read", path, [&] {
        File file(path, File::Mode::read);
        const NpyContents contents = io::read_npy_header(file);
        return mapped(file, contents.array, contents.offset, false);
    });
}

void save_npy(const path& path, const Array& array) {
    layout::require_element(array);
    const TypePtr element = layout::host_array_type(array.element).element;
    const layout::Packing packing(layout::packed_type(array.shape, element), array, "array");
    const std::string preamble = io::npy_preamble(*element, array.shape);
    replace_file(path, [&](const std::filesystem::path& temporary) {
        naming("write", path, [&] {
            File file(temporary, File::Mode::write);
            file.write(std::as_bytes(std::span(preamble)));
            std::vector<std::byte> piece(std::min<std::uint64_t>(packing.size(), 1 << 20));
            for (std::uint64_t offset = 0; offset < packing.size(); offset += piece.size()) {
                piece.resize(std::min<std::uint64_t>(piece.size(), packing.size() - offset));
                packing.write(offset, piece);
                file.write(piece);
            }
        });
    });
}

Array create_npy(const path& path, const TypePtr& element, const Shape& shape) {
    const layout::HostArrayType form = layout::host_array_type(element);
    const Array array = Array::view(static_cast<void*>(nullptr),
                                    layout::packed_type(form.shape, form.element), shape);
    const std::string preamble = io::npy_preamble(*array.element, array.shape);
    Array result;
    const auto create = [&](const std::filesystem::path& where) {
        result = naming("write", path, [&] {
            File file(where, File::Mode::read_write);
            file.write(std::as_bytes(std::span(preamble)));
            file.reserve(preamble.size() + (array.count() * array.element->size));
            return mapped(file, array, preamble.size(), true);
        });
    };
    // Emptying an old file would change, or cut off, any array that maps it. A file that is named
    // by an open descriptor cannot be replaced, though.
    if (platform::OpenStream::named_by(path)) {
        create(path);
    } else {
        replace_file(path, create);
    }
    return result;
}

}  // namespace pumice
