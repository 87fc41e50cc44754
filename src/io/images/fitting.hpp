#pragma once

// Fits an image to a type of file: decides what is stored, what is lost, and what is refused.

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "io/images/file_type.hpp"

namespace pumice::io {

/// A Fit says how an image is stored in one type of file.
struct Fit {
    /// The form as it is stored. For a type with an encoder it has four axes, and its element is
    /// null if that depends on the values: see `element_for_integers`.
    ImageForm stored;
    /// For each stored channel, the image's channel that supplies it, or one of the two below.
    std::vector<int> sources{};
    static constexpr int zero = -1, opaque = -2;
    /// Whether the last channel is alpha that the type cannot hold, so that it must be opaque.
    bool drops_alpha = false;
    /// The phrases for `losses_of_writing`.
    std::vector<std::string> losses{};
};

/// Throws an error that names `path` if the form is not that of an image, or if the type cannot
/// hold its pages, channels or size.
Fit fit(const FileType& type, const std::filesystem::path& path, const ImageForm& form);

/// Integers other than uint8 and uint16 are plain numbers, and not fractions of their range. This
/// returns the smallest element that holds them, so that 0 to 255 makes an 8-bit picture. Throws a
/// BindingError if the type has none.
TypePtr element_for_integers(const FileType& type, const Array& pixels);

}  // namespace pumice::io
