#pragma once

#include <cstdint>
#include <string>

#include "pumice/shader.hpp"
#include "spirv/passes/probes/probes.hpp"

namespace pumice::runtime {

/// Returns the message of the BoundsError for `fault`, which happened at `site` in `shader`.
/// `invocations` is the number of invocations of that dispatch that went out of bounds.
std::string bounds_error_message(const Shader& shader, const spirv::BoundsSite& site,
                                 const spirv::BoundsFault& fault, std::uint32_t invocations);

}  // namespace pumice::runtime
