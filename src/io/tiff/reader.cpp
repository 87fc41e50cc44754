// Reads parts of a TIFF file. A part is cut into pieces that each lie in one block of each plane,
// and the pieces are read on the thread pool, each with a Decoder that its thread has borrowed.

#include <algorithm>
#include <mutex>
#include <thread>
#include <utility>

#include "io/images/reading.hpp"
#include "io/tiff/block_cache.hpp"
#include "io/tiff/decoder.hpp"
#include "io/tiff/metadata.hpp"
#include "io/tiff/samples.hpp"
#include "io/tiff/tiff.hpp"
#include "platform/filesystem.hpp"
#include "support/interrupt.hpp"
#include "support/parallel.hpp"

namespace pumice::io::tiff {
namespace {

/// A thread takes about this many bytes of work at a time, and reads as many with one call. They
/// stay in the processor's cache until they have been unpacked.
constexpr std::uint64_t bytes_per_step = 256 << 10;
/// Reading this many bytes that are not needed costs about as much as one more call.
constexpr std::uint64_t most_skipped_bytes = 4096;
/// Fewer threads decode at once if their blocks would take more memory than this.
constexpr std::uint64_t decoding_budget = 96 << 20;
/// A compressed strip of more bytes than this is no size to aim for in a part.
constexpr std::uint64_t most_chunk_bytes = 16 << 20;

/// A Piece is the rectangle of one slice of a part that lies in one block.
struct Piece {
    const Page* page = nullptr;
    std::uint64_t slice = 0;
    std::uint64_t x = 0, y = 0, width = 0, height = 0;
    /// Where its first pixel goes, and the bytes from there to the next row.
    std::byte* out = nullptr;
    std::uint64_t out_stride = 0;

    Block block(std::uint32_t plane) const {
        const std::uint64_t column = x / page->block_width, row = y / page->block_height;
        std::uint64_t layer = plane;
        if (page->slice_stride == 0)
            layer =
                (plane * divide_up(page->depth, page->block_depth)) + (slice / page->block_depth);
        const std::uint64_t top = row * page->block_height;
        return {static_cast<std::uint32_t>(
                    (((layer * page->blocks_down()) + row) * page->blocks_across()) + column),
                column * page->block_width, top,
                page->tiled ? page->block_height * page->block_depth
                            : std::min(page->block_height, page->height - top)};
    }

    /// Returns the row of the block at which the piece starts.
    std::uint64_t first_row() const {
        return (slice % page->block_depth * page->block_height) + (y % page->block_height);
    }

    /// Returns whether the block has no pixels other than the piece's.
    bool fills_block() const {
        const Block whole = block(0);
        return width == std::min(page->block_width, page->width - whole.x) &&
               height == std::min(page->block_height, page->height - whole.y);
    }
};

/// A PlaneReader unpacks one plane of a piece, from wherever the rows of its block are.
class PlaneReader {
public:
    /// The unpacked samples go to `out`, whose rows are `stride` bytes apart.
    PlaneReader(const Piece& piece, std::uint32_t plane, std::byte* out, std::uint64_t stride)
        : piece_(piece),
          page_(*piece.page),
          plane_(plane),
          pixel_bits_(std::uint64_t{page_.plane_samples} * page_.bits),
          first_bit_(piece.x % page_.block_width * pixel_bits_),
          end_byte_(divide_up(first_bit_ + (piece.width * pixel_bits_), 8)),
          first_row_(piece.first_row()),
          out_(out),
          stride_(stride) {}

    /// Returns the number of the block's rows, and of its bytes, up to the last that is needed.
    std::uint64_t end_row() const { return first_row_ + piece_.height; }
    std::uint64_t end_byte() const { return ((end_row() - 1) * page_.row_bytes()) + end_byte_; }

    /// Takes what it needs of whole rows, the first of which is the block's row `first`.
    void take_rows(std::uint64_t first, std::span<const std::byte> rows) const {
        const std::uint64_t row_bytes = page_.row_bytes();
        const std::uint64_t end = std::min(end_row(), first + (rows.size() / row_bytes));
        for (std::uint64_t row = std::max(first, first_row_); row < end; ++row)
            unpack(row, &rows[(row - first) * row_bytes], first_bit_);
    }

    /// Calls `read(at, bytes)` for the ranges of the block's bytes that it needs.
    template <class Read>
    void read_rows(std::vector<std::byte>& buffer, const Read& read) const {
        const std::uint64_t row_bytes = page_.row_bytes();
        const std::uint64_t first_byte = first_bit_ / 8;
        const std::uint64_t needed = end_byte_ - first_byte;
        const std::uint64_t step =
            row_bytes - needed > most_skipped_bytes ? 1 : divide_up(bytes_per_step, row_bytes);
        for (std::uint64_t row = first_row_; row < end_row(); row += step) {
            const std::uint64_t count = std::min(step, end_row() - row);
            const std::uint64_t size = ((count - 1) * row_bytes) + needed;
            if (buffer.size() < size) buffer.resize(size);
            read((row * row_bytes) + first_byte, std::span(buffer).first(size));
            for (std::uint64_t i = 0; i < count; ++i)
                unpack(row + i, &buffer[i * row_bytes], first_bit_ % 8);
        }
    }

    void fill(double value) const {
        for (std::uint64_t row = 0; row < piece_.height; ++row)
            fill_samples(page_, plane_, value, piece_.width, out_ + (row * stride_));
    }

private:
    void unpack(std::uint64_t row, const std::byte* bytes, std::uint64_t first_bit) const {
        unpack_samples(page_, plane_, bytes, first_bit, piece_.width,
                       out_ + ((row - first_row_) * stride_));
    }

    const Piece& piece_;
    const Page& page_;
    std::uint32_t plane_;
    /// The bits of one pixel in the plane, and the piece's range in a row of the block.
    std::uint64_t pixel_bits_, first_bit_, end_byte_;
    std::uint64_t first_row_;
    std::byte* out_;
    std::uint64_t stride_;
};

/// A Worker is what one thread needs to read pieces.
struct Worker {
    explicit Worker(const Source& source) : decoder(source) {}

    Decoder decoder;
    std::vector<std::byte> buffer;
};

/// A TiffFile gives the pixels in the orientation in which they are stored.
class TiffFile final : public ImageFile {
public:
    TiffFile(const fs::path& path, const ReadImageOptions& options) : source_(path, options) {
        std::error_code ignored;
        identity_ = fs::canonical(path, ignored).string();
        Handle handle(source_);
        stack_ = find_pages(handle);
        metadata_ = read_metadata(source_, page());
        if (stack_.has_mask) metadata_.unread_channels.emplace_back("transparency mask");
    }

    std::uint32_t orientation() const { return page().orientation; }

    Shape shape() const override { return shape_of(stack_.count, page().height, page().width); }
    TypePtr dtype() const override { return scalar_type(page().channel_type); }
    const ImageMetadata& metadata() const override { return metadata_; }
    std::string identity() const override { return identity_; }

    Shape chunks() const override {
        Shape size{page().block_height, page().block_width};
        if (!page().tiled && page().block_bytes() > most_chunk_bytes) size[0] = 1;
        if (!page().tiled && page().coding == Coding::raw) size = {1, 1};
        if (stack_.count > 1) size.insert(size.begin(), page().block_depth);
        return size;
    }

    Array read(const Rect& part) override {
        Array pixels = Array::empty(dtype(), shape_of(part.depth, part.height, part.width));
        const std::vector<Piece> pieces = cut(part, pixels.data);
        plan_cache(pieces, pixels.count() * pixels.element->size);
        reading_thread_ = std::this_thread::get_id();
        parallel_for(pieces.size(), pieces_per_step(pieces), [&](auto begin, auto end) {
            // A worker that meets an error is not given back, as its codec may be left broken.
            std::unique_ptr<Worker> worker = borrow_worker();
            for (const Piece& piece : std::span(pieces).subspan(begin, end - begin))
                read_piece(piece, *worker);
            const std::scoped_lock lock(idle_mutex_);
            idle_.push_back(std::move(worker));
        });
        return pixels;
    }

private:
    const Page& page() const { return stack_.pages.front(); }

    Shape shape_of(std::uint64_t depth, std::uint64_t height, std::uint64_t width) const {
        if (stack_.count == 1) return {height, width, page().channels};
        return {depth, height, width, page().channels};
    }

    std::vector<Piece> cut(const Rect& part, std::byte* out) const {
        const std::uint64_t pixel_bytes = page().channels * size_of(page().channel_type);
        const std::uint64_t stride = part.width * pixel_bytes;
        const std::uint64_t right = part.x + part.width, bottom = part.y + part.height;
        std::vector<Piece> pieces;
        for (std::int64_t z = 0; z < part.depth; ++z, out += part.height * stride) {
            const std::uint64_t slice = stack_.first + part.z + z;
            const Page& its = stack_.pages.at(slice / page().depth);
            for (std::uint64_t y = part.y, height = 0; y < bottom; y += height) {
                height = std::min(bottom - y, its.block_height - (y % its.block_height));
                // Several threads can share a raw block.
                const std::uint64_t row_bytes = std::min(stride, its.block_width * pixel_bytes);
                if (its.coding == Coding::raw)
                    height = std::min(height, divide_up(4 * bytes_per_step, row_bytes));
                for (std::uint64_t x = part.x, width = 0; x < right; x += width) {
                    width = std::min(right - x, its.block_width - (x % its.block_width));
                    pieces.push_back({&its, slice % its.depth, x, y, width, height,
                                      out + ((y - part.y) * stride) + ((x - part.x) * pixel_bytes),
                                      stride});
                }
            }
        }
        return pieces;
    }

    void plan_cache(const std::vector<Piece>& pieces, std::uint64_t part_bytes) {
        std::map<BlockKey, std::uint64_t> sizes;
        for (const Piece& piece : pieces) {
            const Page& its = *piece.page;
            if (its.coding == Coding::raw || piece.fills_block()) continue;
            for (std::uint32_t plane = 0; plane < its.planes; ++plane) {
                const Block block = piece.block(plane);
                sizes[{its.directory, block.index}] = block.rows * its.row_bytes();
            }
        }
        cache_.plan(std::move(sizes), part_bytes);
    }

    static std::uint64_t pieces_per_step(const std::vector<Piece>& pieces) {
        std::uint64_t memory = 1, work = 0;
        for (const Piece& piece : pieces) {
            const Page& its = *piece.page;
            memory = std::max(memory, decoding_memory(its));
            work += its.coding == Coding::raw ? piece.width * piece.height * its.samples()
                                              : std::min(its.block_bytes(), bytes_per_step);
        }
        const std::uint64_t steps = divide_up(work, bytes_per_step);
        const std::uint64_t threads = divide_up(decoding_budget, memory);
        // The pool has no more threads than this, and with small blocks all of them may work.
        constexpr std::uint64_t many_threads = 16;
        return divide_up(pieces.size(), threads < many_threads ? std::min(steps, threads) : steps);
    }

    std::unique_ptr<Worker> borrow_worker() {
        std::unique_lock lock(idle_mutex_);
        if (idle_.empty()) {
            lock.unlock();
            return std::make_unique<Worker>(source_);
        }
        std::unique_ptr<Worker> worker = std::move(idle_.back());
        idle_.pop_back();
        return worker;
    }

    void allow_interrupt() const {
        if (std::this_thread::get_id() == reading_thread_) check_interrupt();
    }

    void read_piece(const Piece& piece, Worker& worker) {
        allow_interrupt();
        const Page& its = *piece.page;
        worker.decoder.select(its);
        const bool converts = needs_conversion(its);
        Array samples;
        std::byte* out = piece.out;
        std::uint64_t stride = piece.out_stride;
        if (converts) {
            samples = Array::empty(scalar_type(its.sample_type),
                                   {piece.height, piece.width, its.samples()});
            out = samples.data;
            stride = samples.strides[0];
        }
        for (std::uint32_t plane = 0; plane < its.planes; ++plane)
            read_plane(piece, piece.block(plane), {piece, plane, out, stride}, worker);
        if (!converts) return;
        Converter converter(its, worker.decoder.palette());
        for (std::uint64_t row = 0; row < piece.height; ++row)
            converter.convert(out + (row * stride), piece.width,
                              piece.out + (row * piece.out_stride));
    }

    void read_plane(const Piece& piece, const Block& block, const PlaneReader& reader,
                    Worker& worker) {
        const Page& its = *piece.page;
        const std::optional<ByteRange> range = worker.decoder.locate(block);
        if (!range) return reader.fill(no_data_value(metadata_).value_or(0));
        if (its.coding == Coding::raw) {
            if (range->size < reader.end_byte())
                source_.throw_damaged("a strip or tile is too short for its pixels");
            const std::uint64_t start = range->offset + (piece.slice * its.slice_stride);
            return reader.read_rows(worker.buffer, [&](std::uint64_t at, auto bytes) {
                source_.read(start + at, bytes);
                worker.decoder.to_native_order(bytes);
            });
        }

        const BlockKey key{its.directory, block.index};
        if (const auto kept = cache_.find(key)) {
            if (!kept->file) return reader.take_rows(0, kept->bytes);
            return reader.read_rows(worker.buffer, [&](std::uint64_t at, auto bytes) {
                kept->read_from_file(at, bytes);
            });
        }
        const std::shared_ptr<KeptBlock> room = cache_.make_room(key);
        worker.decoder.decode(block, room ? block.rows : reader.end_row(),
                              [&](std::uint64_t first, std::span<const std::byte> rows) {
                                  reader.take_rows(first, rows);
                                  if (room) room->write(first * its.row_bytes(), rows);
                                  allow_interrupt();
                              });
        if (room) cache_.insert(key, room);
    }

    Source source_;
    std::string identity_;
    Stack stack_;
    ImageMetadata metadata_;

    /// The thread that has called `read`, and that the pool's threads are helping.
    std::thread::id reading_thread_;
    BlockCache cache_;
    std::mutex idle_mutex_;
    std::vector<std::unique_ptr<Worker>> idle_;
};

}  // namespace
}  // namespace pumice::io::tiff

namespace pumice::io {

bool is_tiff(std::string_view start) {
    using namespace std::string_view_literals;
    const std::string_view magic = start.substr(0, 4);
    return magic == "II*\0"sv || magic == "MM\0*"sv || magic == "II+\0"sv || magic == "MM\0+"sv;
}

std::shared_ptr<ImageFile> open_tiff(const fs::path& path, const ReadImageOptions& options) {
    const auto file = std::make_shared<tiff::TiffFile>(path, options);
    return upright(file, file->orientation());
}

}  // namespace pumice::io
