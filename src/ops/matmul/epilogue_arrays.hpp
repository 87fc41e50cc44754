#pragma once

#include <string>

#include "pumice/buffer.hpp"
#include "pumice/value.hpp"

namespace pumice::ops {

/// Returns a packed Buffer, of a type that the device's shaders can read, for a value that is bound
/// to an epilogue. Host values become 32-bit numbers, and it is a BindingError if they do not fit.
Buffer epilogue_array(const std::string& name, const Value& value, const Device& device);

}  // namespace pumice::ops
