#include "io/arrays/chunk_grid.hpp"

#include <algorithm>
#include <utility>

#include "layout/pixels/pixels.hpp"
#include "support/interrupt.hpp"
#include "support/parallel.hpp"
#include "support/shapes.hpp"

namespace pumice::io {
namespace {

/// Chunks are visited in batches of at most so many bytes and chunks, but at least one chunk.
constexpr std::uint64_t batch_size = 128 << 20;
constexpr std::uint64_t most_in_batch = 1024;

}  // namespace

Array ChunkPart::within(Array whole_chunk) const {
    for (std::size_t axis = 0; axis < start.size(); ++axis)
        whole_chunk =
            layout::cropped(std::move(whole_chunk), axis, start[axis], values.shape[axis]);
    return whole_chunk;
}

void ChunkGrid::for_each_part(const Shape& start, const Array& values, std::uint64_t chunk_size,
                              const std::function<void(const ChunkPart&)>& visit) const {
    Shape first_chunk, counts;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        first_chunk.push_back(start[axis] / chunk_shape[axis]);
        counts.push_back(divide_up(start[axis] + values.shape[axis], chunk_shape[axis]) -
                         first_chunk[axis]);
    }
    const auto part_at = [&](std::uint64_t index) {
        ChunkPart part{first_chunk, start, values};
        for (std::size_t axis = shape.size(); axis-- > 0; index /= counts[axis]) {
            part.chunk[axis] += index % counts[axis];
            const std::uint64_t corner = part.chunk[axis] * chunk_shape[axis];
            const std::uint64_t length = std::min(chunk_shape[axis], shape[axis] - corner);
            const std::uint64_t begin = std::max(corner, start[axis]);
            const std::uint64_t end = std::min(corner + length, start[axis] + values.shape[axis]);
            part.start[axis] = begin - corner;
            part.values =
                layout::cropped(std::move(part.values), axis, begin - start[axis], end - begin);
            part.chunk_count *= length;
        }
        return part;
    };
    const std::uint64_t total = product(counts);
    const auto batch = std::clamp<std::uint64_t>(batch_size / chunk_size, 1, most_in_batch);
    for (std::uint64_t done = 0; done < total; done += batch) {
        check_interrupt();
        parallel_for(std::min(batch, total - done), 1,
                     [&](std::uint64_t i, std::uint64_t /*end*/) { visit(part_at(done + i)); });
    }
}

}  // namespace pumice::io
