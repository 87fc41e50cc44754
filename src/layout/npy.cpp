#include "pumice/npy.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <system_error>

#include "layout/matching.hpp"
#include "layout/npy_header.hpp"
#include "layout/packing.hpp"
#include "layout/shapes.hpp"
#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "support/checked.hpp"
#include "support/open_file.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

using std::filesystem::path;
using text::cat;

constexpr std::uint64_t max_header_size = 4 << 20;

/// Errors give only the reason: `naming` adds the file.
class File {
public:
    File(const path& name, const char* mode) : file_(std::fopen(name.c_str(), mode)) {
        if (!file_) fail(errno);
    }

    /// Whether there were this many bytes.
    bool read(void* data, std::uint64_t size) {
        if (std::fread(data, 1, size, file_.get()) == size) return true;
        if (std::ferror(file_.get()) != 0) fail(errno);
        return false;
    }

    void write(const void* data, std::uint64_t size) {
        if (std::fwrite(data, 1, size, file_.get()) != size || std::fflush(file_.get()) != 0)
            fail(errno);
    }

    /// Nothing for a pipe.
    std::optional<std::uint64_t> size() const {
        struct stat status{};
        if (fstat(fileno(file_.get()), &status) != 0) fail(errno);
        if (!S_ISREG(status.st_mode)) return std::nullopt;
        return status.st_size;
    }

    /// Takes the disk space now: a write to a mapping that finds none would kill the process.
    void reserve(std::uint64_t size) {
        if (const int error = posix_fallocate(fileno(file_.get()), 0, static_cast<off_t>(size)))
            fail(error);
    }

    /// Puts `array` on the file's bytes from `offset` on.
    Array map(Array array, std::uint64_t offset, bool writable) const {
        const std::uint64_t size = offset + (array.count() * array.element->size);
        void* start = mmap(nullptr, size, PROT_READ | (writable ? PROT_WRITE : 0), MAP_SHARED,
                           fileno(file_.get()), 0);
        if (start == MAP_FAILED) fail(errno);
        array.owner = {start, [size](void* mapping) { munmap(mapping, size); }};
        array.data = static_cast<std::byte*>(start) + offset;
        array.writable = writable;
        return array;
    }

private:
    [[noreturn]] static void fail(int error) {
        throw Error(cat(std::generic_category().message(error), "."));
    }

    OpenFile file_;
};

template <class Action>
auto naming(std::string_view verb, const path& name, const Action& action) {
    const auto message = [&](const Error& error) {
        return cat("Cannot ", verb, " '", name.string(), "': ", error.what());
    };
    try {
        return action();
    } catch (const LimitError& error) {
        throw LimitError(message(error));
    } catch (const Error& error) {
        throw Error(message(error));
    }
}

/// An array with no data yet, and where its data is.
struct Contents {
    Array array;
    std::uint64_t offset, size;
};

Error cut_short(const Contents& contents) {
    return Error{cat("it is cut short. Its shape, ", shape_text(contents.array.shape), ", needs ",
                     text::byte_count(contents.size), " of ", contents.array.element->name, ".")};
}

Contents read_header(File& file) {
    std::string start(layout::npy_magic.size() + 2, '\0');
    if (!file.read(start.data(), start.size()) || !start.starts_with(layout::npy_magic)) {
        throw Error(start.starts_with("PK")
                        ? "it is a zip archive, such as .npz. Save one array with numpy.save."
                        : "it is not a .npy file. Make one with numpy.save.");
    }
    const int version = static_cast<unsigned char>(start[layout::npy_magic.size()]);
    if (version < 1 || version > 3) {
        throw Error(cat("it is of version ", version, " of the format, and pumice reads 1 to 3."));
    }
    const std::size_t length_size = version == 1 ? 2 : 4;
    std::uint32_t length = 0;
    const bool has_length = file.read(&length, length_size);
    if (length > max_header_size) {
        throw LimitError(cat("its header takes ", text::byte_count(length), ", but the limit is ",
                             text::byte_count(max_header_size), "."));
    }
    std::string text(length, '\0');
    if (!has_length || !file.read(text.data(), length))
        throw Error("it is cut short in its header.");

    layout::NpyHeader header = layout::parse_npy_header(text, version == 3);
    const auto rank = static_cast<std::ptrdiff_t>(header.shape.size());
    if (header.fortran_order) std::ranges::reverse(header.shape);
    Array array = Array::view(static_cast<void*>(nullptr), header.element, header.shape);
    if (header.fortran_order) {
        std::reverse(array.shape.begin(), array.shape.begin() + rank);
        std::reverse(array.strides.begin(), array.strides.begin() + rank);
    }
    const std::uint64_t size = checked_multiply(array.count(), array.element->size);
    Contents contents{std::move(array), start.size() + length_size + length, size};
    if (const auto file_size = file.size(); file_size && *file_size < contents.offset + size) {
        throw cut_short(contents);
    }
    return contents;
}

}  // namespace

Array load_npy(const path& path) {
    return naming("read", path, [&] {
        File file(path, "rbe");
        Contents contents = read_header(file);
        const Array memory = Array::empty(scalar_type(Scalar::u8), {contents.size});
        if (!file.read(memory.data, contents.size)) throw cut_short(contents);
        contents.array.data = memory.data;
        contents.array.owner = memory.owner;
        return contents.array;
    });
}

Array map_npy(const path& path) {
    return naming("read", path, [&] {
        File file(path, "rbe");
        const Contents contents = read_header(file);
        return file.map(contents.array, contents.offset, false);
    });
}

void save_npy(const path& path, const Array& array) {
    layout::require_element(array);
    const TypePtr element = layout::host_form(array.element).element;
    const layout::Packing packing(layout::packed_type(array.shape, element), array, "array");
    const std::string preamble = layout::npy_preamble(*element, array.shape);
    replace_file(path, [&](const std::filesystem::path& temporary) {
        naming("write", path, [&] {
            File file(temporary, "wbe");
            file.write(preamble.data(), preamble.size());
            std::vector<std::byte> piece(std::min<std::uint64_t>(packing.size(), 1 << 20));
            for (std::uint64_t offset = 0; offset < packing.size(); offset += piece.size()) {
                piece.resize(std::min(piece.size(), packing.size() - offset));
                packing.write(offset, piece);
                file.write(piece.data(), piece.size());
            }
        });
    });
}

Array create_npy(const path& path, const TypePtr& element, const Shape& shape) {
    const layout::HostForm form = layout::host_form(element);
    const Array array = Array::view(static_cast<void*>(nullptr),
                                    layout::packed_type(form.shape, form.element), shape);
    const std::string preamble = layout::npy_preamble(*array.element, array.shape);
    return naming("write", path, [&] {
        File file(path, "w+be");
        file.write(preamble.data(), preamble.size());
        file.reserve(preamble.size() + (array.count() * array.element->size));
        return file.map(array, preamble.size(), true);
    });
}

}  // namespace pumice
