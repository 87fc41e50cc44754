#pragma once

// Arrays on disk as image files: NumPy's .npy files, and Zarr's folders. Both are read and written
// a part at a time, in bounded memory. array_image.hpp says which axes of an array are the image's.

#include <filesystem>
#include <functional>
#include <memory>

#include "pumice/image_files.hpp"

namespace pumice::io {

std::shared_ptr<ImageFile> open_npy(const std::filesystem::path& path,
                                    const ReadImageOptions& options);
/// Opens a local Zarr array of format 2 or 3. A group is an Error that lists its arrays.
std::shared_ptr<ImageFile> open_zarr(const std::filesystem::path& path,
                                     const ReadImageOptions& options);

// These write to the temporary path of `replace_file`. `fill` may store its parts in any order.

void write_npy(const std::filesystem::path& temporary, const ImageForm& form,
               const std::function<void(PixelStore&)>& fill);
/// Puts a folder of format 3, compressed by Zstandard, in the place of the temporary file.
void write_zarr(const std::filesystem::path& temporary, const ImageForm& form,
                const std::function<void(PixelStore&)>& fill);

}  // namespace pumice::io
