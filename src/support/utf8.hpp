#pragma once

#include <string>
#include <string_view>

namespace pumice::text {

/// The text, with '?' for each byte that is no part of a UTF-8 character.
std::string valid_utf8(std::string_view bytes);

}  // namespace pumice::text
