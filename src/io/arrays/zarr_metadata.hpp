#pragma once

// The description of a Zarr array: its zarr.json in format 3, or its .zarray in format 2. The
// message of an Error from these functions gives only the reason.

#include <array>
#include <cstddef>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/arrays/chunk_grid.hpp"
#include "io/arrays/codecs.hpp"

namespace pumice::io {

/// An array's attributes follow this in the ImageDescription tag of its ImageMetadata.
inline constexpr std::string_view zarr_attributes_label = "Zarr attributes: ";

/// Sharding describes files that each hold a block of chunks, and an index with the offset and the
/// size of each of them.
struct Sharding {
    /// The number of chunks in a file, along each axis.
    Shape chunks;
    bool index_at_start = false;
    /// The type of the index's numbers, and the checksums that follow them.
    TypePtr index_element{};
    std::vector<Codec> index_codecs{};
};

struct ZarrMetadata {
    ChunkGrid grid;
    /// The type of the elements, in the byte order of the chunks.
    TypePtr element;
    /// The value of the elements of a chunk that is not stored, in the same byte order.
    std::array<std::byte, 8> fill_value{};
    /// The array's axes in the order in which a chunk has them, the outermost first.
    std::vector<std::size_t> order{};
    std::vector<Codec> codecs{};
    std::optional<Sharding> sharding{};
    /// These make the name of a file from its position in the grid: "c/1/2", or "1.2".
    bool prefixed_names = true;
    char separator = '/';
    /// The name of each axis, or nothing.
    std::vector<std::string> axis_names{};
    /// The user's attributes as a JSON object in ASCII, or nothing.
    std::string attributes{};

    /// Returns the name of the file for the chunk, or the shard, at this position.
    std::string file_name(const Shape& position) const;
};

/// Parses the text of a zarr.json or a .zarray.
ZarrMetadata parse_zarr_metadata(std::string_view text);

/// Reads the description of the array in a folder, with any names that xarray or OME-Zarr give to
/// its axes. For a group, the Error lists the arrays inside.
ZarrMetadata read_zarr_metadata(const std::filesystem::path& folder);

}  // namespace pumice::io
