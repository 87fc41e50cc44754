#pragma once

// The `load` and `encoder` functions of the file types that are decoded whole.

#include <filesystem>
#include <memory>
#include <string>

#include "io/images/file_type.hpp"

namespace pumice::io {

/// These two serve the types whose codecs are in rust/src/image_files, which knows them by name.
std::shared_ptr<ImageFile> load_in_rust(const FileType& type, const std::filesystem::path& path,
                                        std::string&& bytes, const ReadImageOptions& options);
std::unique_ptr<PageEncoder> encoder_in_rust(const FileType& type, const ImageForm& form);

/// These open libavif at their first use, and throw an Error if it is not installed.
std::shared_ptr<ImageFile> load_avif(const FileType& type, const std::filesystem::path& path,
                                     std::string&& bytes, const ReadImageOptions& options);
std::unique_ptr<PageEncoder> avif_encoder(const FileType& type, const ImageForm& form);

}  // namespace pumice::io
