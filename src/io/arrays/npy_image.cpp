// .npy files as images.

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "io/arrays/array_files.hpp"
#include "io/arrays/array_image.hpp"
#include "io/arrays/raw_array.hpp"
#include "io/file_errors.hpp"
#include "io/npy_file.hpp"
#include "io/npy_header.hpp"
#include "layout/packing/matching.hpp"
#include "platform/filesystem.hpp"

namespace pumice::io {
namespace {

using platform::File;

void copy_file(const File& from, File& to) {
    std::vector<std::byte> block(1 << 20);
    for (std::uint64_t offset = 0;; offset += block.size()) {
        const std::size_t count = from.read_at(offset, block);
        to.write(std::span(block).first(count));
        if (count < block.size()) return;
    }
}

}  // namespace

std::shared_ptr<ImageFile> open_npy(const fs::path& path, const ReadImageOptions& options) {
    return naming("read", path, [&] {
        File file(path, File::Mode::read);
        const NpyContents contents = read_npy_header(file);
        const Array& layout = contents.array;
        if (layout.element->kind != Type::Kind::scalar)
            throw Error("it holds structs, but the channels of an image are plain numbers.");
        const auto array =
            std::make_shared<RawArray>(RawArray{std::move(file), contents.offset, layout});
        return array_image(
            path, ImageAxes(layout.shape, {}, options.volume), layout.element->scalar,
            Shape(layout.shape.size(), 1),
            [array](const Shape& start, const Array& values) { array->read(start, values); });
    });
}

void write_npy(const fs::path& temporary, const ImageForm& form,
               const std::function<void(PixelStore&)>& fill) {
    const Array layout =
        Array::view(static_cast<void*>(nullptr), layout::host_array_type(form.element).element,
                    ImageAxes(form).stored_shape());
    // A pipe or a device takes bytes only in order, so it gets a copy of the finished file.
    std::optional<File> stream;
    const RawArray array = naming("write", temporary, [&] {
        File file(temporary, File::Mode::write);
        if (!file.size()) stream = std::exchange(file, File::nameless());
        const std::string preamble = npy_preamble(*layout.element, layout.shape);
        file.write(std::as_bytes(std::span(preamble)));
        file.reserve(preamble.size() + (layout.count() * layout.element->size));
        return RawArray{std::move(file), preamble.size(), layout};
    });
    const auto write = [&](const Shape& start, const Array& values) {
        naming("write", temporary, [&] { array.write(start, values); });
    };
    fill_array(form, Shape(layout.shape.size(), 1), write, fill);
    if (stream) naming("write", temporary, [&] { copy_file(array.file, *stream); });
}

}  // namespace pumice::io
