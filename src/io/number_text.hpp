#pragma once

// How floats are spelled in files of text.

#include <string>
#include <string_view>

namespace pumice::io {

/// Returns the fewest digits that read back as exactly this float. A whole number ends in ".0".
std::string exact_digits(double value);
std::string exact_digits(float value);

/// Puts quotes around bare NaN, Infinity and -Infinity in JSON, which Python writes but a strict
/// parser rejects.
std::string quote_nonfinite_numbers(std::string_view text);

}  // namespace pumice::io
