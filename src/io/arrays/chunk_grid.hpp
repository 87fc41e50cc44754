#pragma once

// The geometry of an array that is stored in chunks of one shape.

#include <cstdint>
#include <functional>

#include "pumice/array.hpp"

namespace pumice::io {

/// A ChunkPart is what a box has in common with one chunk.
struct ChunkPart {
    /// The chunk's position in the grid of chunks.
    Shape chunk;
    /// The index in the chunk at which the part begins.
    Shape start;
    /// A view of the box's values in the part.
    Array values;
    /// The number of the chunk's elements that lie inside the array. A chunk at the edge has more.
    std::uint64_t chunk_count = 1;

    bool covers_chunk() const { return values.count() == chunk_count; }
    /// Returns a view of the part in an array that holds the whole chunk.
    Array within(Array whole_chunk) const;
};

struct ChunkGrid {
    Shape shape, chunk_shape;

    /// Calls `visit` for each chunk that the box of `values` at the index `start` reaches. Several
    /// threads call it at once, as far as chunks of `chunk_size` bytes leave memory bounded.
    void for_each_part(const Shape& start, const Array& values, std::uint64_t chunk_size,
                       const std::function<void(const ChunkPart&)>& visit) const;
};

}  // namespace pumice::io
