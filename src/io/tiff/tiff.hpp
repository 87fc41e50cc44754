#pragma once

// TIFF files, read and written a part at a time.
//
// A TIFF file is a chain of directories, each of which describes one picture. A picture is stored
// in strips or in tiles, both of which this folder calls blocks. A block holds either all samples
// of its pixels, or one plane of them, and is compressed on its own.
//
// Reading goes through these files in turn:
//
//   handle       opens the file with libtiff, and turns its messages into errors
//   pages        chooses the directories that are pages, and describes how each is stored
//   reader       cuts a part into one piece for each block, and reads the pieces on several threads
//   decoder      decompresses a block
//   block_cache  keeps the blocks of which a later part may need the rest
//   samples      turns packed samples into pixels of grey or RGB with straight alpha

#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

#include "pumice/image_files.hpp"

namespace pumice::io {

/// Returns whether a file that starts with these bytes is a TIFF or BigTIFF file.
bool is_tiff(std::string_view start);

/// Reads the directories of a file, and none of its pixels.
std::shared_ptr<ImageFile> open_tiff(const std::filesystem::path& path,
                                     const ReadImageOptions& options);

/// Writes an uncompressed file. `fill` may store its parts in any order, and none is kept in
/// memory.
void write_tiff(const std::filesystem::path& temporary, const ImageForm& form,
                const std::function<void(PixelStore&)>& fill);

}  // namespace pumice::io
