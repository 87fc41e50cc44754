// Reads boxes of a Zarr array. Chunks are decoded on several threads. Those of which a box takes
// only a part are kept for a while, since the boxes next to it will want the rest.

#include <tiff.h>

#include <algorithm>
#include <list>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "io/arrays/array_files.hpp"
#include "io/arrays/array_image.hpp"
#include "io/arrays/zarr_metadata.hpp"
#include "io/file_errors.hpp"
#include "io/images/reading.hpp"
#include "platform/files.hpp"
#include "platform/filesystem.hpp"
#include "support/shapes.hpp"

namespace pumice::io {
namespace {

using platform::File;
using text::cat;

/// An ArrayCache keeps the arrays that were used last, up to a total size, or the last one alone if
/// that is larger. It is thread-safe.
class ArrayCache {
public:
    explicit ArrayCache(std::uint64_t capacity) : capacity_(capacity) {}

    std::optional<Array> find(const Shape& key) {
        const std::scoped_lock lock(mutex_);
        const auto found = places_.find(key);
        if (found == places_.end()) return std::nullopt;
        entries_.splice(entries_.begin(), entries_, found->second);
        return entries_.front().second;
    }

    void add(const Shape& key, const Array& array) {
        const std::scoped_lock lock(mutex_);
        if (places_.contains(key)) return;
        entries_.emplace_front(key, array);
        places_.emplace(key, entries_.begin());
        for (size_ += cost_of(array); size_ > capacity_ && entries_.size() > 1;) {
            size_ -= cost_of(entries_.back().second);
            places_.erase(entries_.back().first);
            entries_.pop_back();
        }
    }

private:
    using Entries = std::list<std::pair<Shape, Array>>;

    static std::uint64_t cost_of(const Array& array) {
        constexpr std::uint64_t bookkeeping = 512;
        return (array.count() * array.element->size) + bookkeeping;
    }

    std::mutex mutex_;
    /// The most recently used entry is first.
    Entries entries_;
    std::map<Shape, Entries::iterator> places_;
    std::uint64_t capacity_, size_ = 0;
};

/// An Extent is a range of bytes in a file.
struct Extent {
    std::uint64_t offset, size;
};

Array read_bytes(const File& file, Extent extent) {
    const std::uint64_t file_size = file.size().value_or(0);
    if (extent.offset > file_size || extent.size > file_size - extent.offset)
        throw Error("it is cut short");
    Array bytes = chunk_memory(extent.size);
    if (file.read_at(extent.offset, {bytes.data, extent.size}) != extent.size)
        throw Error("it is cut short");
    return bytes;
}

class ZarrReader {
public:
    ZarrReader(const fs::path& folder, ZarrMetadata metadata, const ReadImageOptions& options)
        : folder_(fs::absolute(folder)),
          array_(std::move(metadata)),
          options_(options),
          chunk_size_(product(array_.grid.chunk_shape) * array_.element->size) {}

    void read(const Shape& start, const Array& values) {
        array_.grid.for_each_part(start, values, chunk_size_, [&](const ChunkPart& part) {
            std::optional<Array> chunk = chunks_.find(part.chunk);
            if (!chunk) chunk = load(part.chunk);
            if (chunk && !part.covers_chunk()) chunks_.add(part.chunk, *chunk);
            part.within(chunk ? *chunk : filled_chunk()).copy_to(part.values);
        });
    }

private:
    /// Returns a chunk that repeats the fill value.
    Array filled_chunk() const {
        Array chunk =
            Array::view(array_.fill_value.data(), array_.element, array_.grid.chunk_shape);
        std::ranges::fill(chunk.strides, 0);
        return chunk;
    }

    /// Returns the chunk at a position of the grid, or nothing if it is not stored.
    std::optional<Array> load(const Shape& position) {
        Shape file_position = position;
        std::uint64_t slot = 0;
        for (std::size_t axis = 0; array_.sharding && axis < position.size(); ++axis) {
            const std::uint64_t count = array_.sharding->chunks[axis];
            file_position[axis] /= count;
            slot = (slot * count) + (position[axis] % count);
        }
        const std::string name = array_.file_name(file_position);
        const fs::file_status status = fs::status(folder_ / name);
        if (!fs::exists(status)) {
            // A chunk of nothing but the fill value has no file. A link without its target, or a
            // whole array that is gone, must not pass for that.
            if (fs::is_symlink(folder_ / name) || !fs::exists(folder_))
                throw Error(cat("its file '", name, "' is missing."));
            return std::nullopt;
        }
        try {
            if (!fs::is_regular_file(status)) throw Error("it is not a plain file");
            const File file(folder_ / name, File::Mode::read);
            const std::optional<Extent> extent = array_.sharding
                                                     ? find_in_shard(file, file_position, slot)
                                                     : Extent{0, file.size().value_or(0)};
            return extent ? std::optional(decode(file, *extent)) : std::nullopt;
        } catch (const LimitError&) {
            throw;
        } catch (const Error& error) {
            throw Error(cat("its file '", name, "' cannot be decoded, as ", error.what(), "."));
        }
    }

    std::optional<Extent> find_in_shard(const File& file, const Shape& position,
                                        std::uint64_t slot) {
        std::optional<Array> index = indexes_.find(position);
        if (!index) {
            const Sharding& sharding = *array_.sharding;
            const std::uint64_t count = checked_multiply(product(sharding.chunks), 2);
            const std::uint64_t size = checked_multiply(count, sizeof(std::uint64_t));
            const std::uint64_t stored =
                checked_add(size, sharding.index_codecs.size() * sizeof(std::uint32_t));
            const std::uint64_t offset =
                sharding.index_at_start ? 0 : file.size().value_or(0) - stored;
            const Array bytes =
                decode_chunk(read_bytes(file, {offset, stored}), sharding.index_codecs, size);
            index = Array::empty(scalar_type(Scalar::u64), {count});
            Array::view(bytes.data, sharding.index_element, {count}).copy_to(*index);
            indexes_.add(position, *index);
        }
        const auto numbers = index->as<const std::uint64_t>();
        const Extent extent{numbers[2 * slot], numbers[(2 * slot) + 1]};
        if (extent.offset == UINT64_MAX && extent.size == UINT64_MAX) return std::nullopt;
        return extent;
    }

    Array decode(const File& file, Extent extent) const {
        if (extent.size > encoded_size_bound(chunk_size_)) throw Error("it is too long");
        if (const std::uint64_t limit = decoding_limit(extent.size, options_);
            chunk_size_ > limit) {
            throw LimitError(cat("a chunk of ", text::byte_count(extent.size), " would decode to ",
                                 text::byte_count(chunk_size_), ", but the limit is ",
                                 text::byte_count(limit),
                                 ". If you trust it, raise the limit: max_bytes, or --max-bytes."));
        }
        const Array bytes = decode_chunk(read_bytes(file, extent), array_.codecs, chunk_size_);
        Array chunk = Array::view(bytes.data, array_.element, array_.grid.chunk_shape);
        chunk.owner = bytes.owner;
        std::uint64_t stride = array_.element->size;
        for (std::size_t i = array_.order.size(); i-- > 0;) {
            chunk.strides[array_.order[i]] = static_cast<std::int64_t>(stride);
            stride *= chunk.shape[array_.order[i]];
        }
        return chunk;
    }

    fs::path folder_;
    ZarrMetadata array_;
    ReadImageOptions options_;
    std::uint64_t chunk_size_;
    ArrayCache chunks_{64 << 20}, indexes_{8 << 20};
};

}  // namespace

std::shared_ptr<ImageFile> open_zarr(const fs::path& path, const ReadImageOptions& options) {
    return naming("read", path, [&] {
        const ZarrMetadata array = read_zarr_metadata(path);
        const auto reader = std::make_shared<ZarrReader>(path, array, options);
        ImageMetadata metadata;
        if (!array.attributes.empty()) {
            metadata.tiff_tags = {{.code = TIFFTAG_IMAGEDESCRIPTION,
                                   .type = TIFF_ASCII,
                                   .text = cat(zarr_attributes_label, array.attributes)}};
        }
        return array_image(
            path, ImageAxes(array.grid.shape, array.axis_names, options.volume),
            array.element->scalar, array.grid.chunk_shape,
            [reader](const Shape& start, const Array& values) { reader->read(start, values); },
            std::move(metadata));
    });
}

}  // namespace pumice::io
