#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Removes the buffer of ints called `stand_in`, each of whose indices is the length of another
/// buffer, and redirects each access to the first element of a new buffer: that one's counter. An
/// array of buffers gets an array of counters. Returns the new variables, which have a set but no
/// binding yet, by the names of their buffers. Returns nothing if a length leads to no variable.
std::optional<std::map<std::string, Id>> separate_counters(Module& module,
                                                           std::string_view stand_in);

}  // namespace pumice::spirv
