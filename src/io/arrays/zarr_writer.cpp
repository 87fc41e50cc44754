// Writes a Zarr array of format 3 from boxes that arrive in any order.
//
// A chunk that a box covers is compressed at once. Any other is gathered in an uncompressed file
// until it is complete, so memory stays bounded however many chunks are unfinished.

#include <algorithm>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "io/arrays/array_files.hpp"
#include "io/arrays/array_image.hpp"
#include "io/arrays/raw_array.hpp"
#include "io/arrays/zarr_metadata.hpp"
#include "io/file_errors.hpp"
#include "platform/filesystem.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"

namespace pumice::io {
namespace {

using platform::File;
using text::cat;

/// A chunk is a square of one slice with all its channels. Its side is the largest power of two, up
/// to `longest_side`, that keeps it within `largest_chunk` bytes.
constexpr std::uint64_t longest_side = 512, largest_chunk = 4 << 20;

Shape chunk_shape_for(const Shape& shape, const std::vector<std::string>& names,
                      const Type& element) {
    const std::uint64_t pixel_size = element.size * (names.back() == "c" ? shape.back() : 1);
    std::uint64_t side = longest_side;
    while (side > 1 && pixel_size > largest_chunk / (side * side)) side /= 2;
    Shape chunk;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        std::uint64_t length = shape[axis];
        if (names[axis] != "c") length = std::min(length, names[axis] == "z" ? 1 : side);
        chunk.push_back(std::max<std::uint64_t>(length, 1));
    }
    return chunk;
}

std::string json_list(const Shape& lengths) {
    std::vector<std::string> items;
    for (const std::uint64_t length : lengths) items.push_back(std::to_string(length));
    return cat("[", text::join(items), "]");
}

std::string metadata_text(const ZarrMetadata& array) {
    const Scalar scalar = array.element->scalar;
    return cat(R"({
  "zarr_format": 3,
  "node_type": "array",
  "shape": )",
               json_list(array.grid.shape), R"(,
  "dimension_names": [")",
               text::join(array.axis_names, R"(", ")"), R"("],
  "data_type": ")",
               name_of(scalar), R"(",
  "fill_value": )",
               scalar == Scalar::boolean ? "false" : "0", R"(,
  "chunk_grid": {"name": "regular", "configuration": {"chunk_shape": )",
               json_list(array.grid.chunk_shape), R"(}},
  "chunk_key_encoding": {"name": "default", "configuration": {"separator": "/"}},
  "codecs": [
    {"name": "bytes", "configuration": {"endian": "little"}},
    {"name": "zstd", "configuration": {"level": )",
               zstd_level, R"(, "checksum": true}}
  ],
  "attributes": {}
}
)");
}

class ZarrWriter {
public:
    ZarrWriter(fs::path folder, const ZarrMetadata& array)
        : folder_(std::move(folder)),
          array_(array),
          chunk_size_(product(array.grid.chunk_shape) * array.element->size) {}

    void write(const Shape& start, const Array& values) {
        array_.grid.for_each_part(start, values, chunk_size_, [&](const ChunkPart& part) {
            if (!part.covers_chunk()) return gather(part);
            const Array chunk = zeros();
            part.values.copy_to(part.within(chunk));
            store(part.chunk, chunk);
        });
    }

    /// Writes the metadata, which makes the folder an array.
    void finish() const {
        if (!unfinished_.empty())
            throw Error("some pixels were written twice, and others not at all.");
        const std::string text = metadata_text(array_);
        File(folder_ / "zarr.json", File::Mode::create).write(std::as_bytes(std::span(text)));
    }

private:
    Array zeros() const {
        Array chunk = Array::empty(array_.element, array_.grid.chunk_shape);
        std::fill_n(chunk.data, chunk_size_, std::byte{});
        return chunk;
    }

    void gather(const ChunkPart& part) {
        const fs::path path = folder_ / cat("unfinished ", shape_text(part.chunk));
        std::unique_lock lock(mutex_);
        const auto [entry, is_new] = unfinished_.try_emplace(part.chunk, 0);
        const bool complete = (entry->second += part.values.count()) == part.chunk_count;
        if (complete) unfinished_.erase(entry);
        lock.unlock();

        Array chunk;
        {
            const RawArray raw{
                File(path, is_new ? File::Mode::read_write : File::Mode::update), 0,
                Array::view(static_cast<void*>(nullptr), array_.element, array_.grid.chunk_shape)};
            if (!complete) return raw.write(part.start, part.values);
            // The file ends with the last element that was written to it.
            chunk = zeros();
            raw.file.read_at(0, {chunk.data, chunk_size_});
        }
        fs::remove(path);
        part.values.copy_to(part.within(chunk));
        store(part.chunk, chunk);
    }

    void store(const Shape& position, const Array& chunk) const {
        const std::span<const std::byte> bytes(chunk.data, chunk_size_);
        // A chunk of zeros needs no file, since zero is the fill value.
        if (std::ranges::all_of(bytes, [](std::byte byte) { return byte == std::byte{}; })) return;
        const fs::path path = folder_ / array_.file_name(position);
        fs::create_directories(path.parent_path());
        File(path, File::Mode::write).write(zstd_compress(bytes));
    }

    fs::path folder_;
    const ZarrMetadata& array_;
    std::uint64_t chunk_size_;
    std::mutex mutex_;
    /// The number of elements that each unfinished chunk has got.
    std::map<Shape, std::uint64_t> unfinished_;
};

}  // namespace

void write_zarr(const fs::path& temporary, const ImageForm& form,
                const std::function<void(PixelStore&)>& fill) {
    const Scalar scalar = form.element->scalar;
    if (form.element->kind != Type::Kind::scalar || scalar > Scalar::f64 ||
        scalar == Scalar::bf16) {
        throw BindingError(cat("A Zarr array cannot hold pixels of ", form.element->name,
                               ". Convert them to float32, or write a .npy file."));
    }
    const ImageAxes axes(form);
    const Shape& shape = axes.stored_shape();
    const ZarrMetadata array{.grid = {shape, chunk_shape_for(shape, axes.names(), *form.element)},
                             .element = scalar_type(scalar),
                             .axis_names = axes.names()};
    naming("write", temporary, [&] {
        if (fs::is_other(temporary)) throw Error("a Zarr array is a folder, not a stream.");
        fs::remove(temporary);
        fs::create_directory(temporary);
    });
    ZarrWriter writer(temporary, array);
    const auto write = [&](const Shape& start, const Array& values) {
        naming("write", temporary, [&] { writer.write(start, values); });
    };
    fill_array(form, array.grid.chunk_shape, write, fill);
    naming("write", temporary, [&] { writer.finish(); });
}

}  // namespace pumice::io
