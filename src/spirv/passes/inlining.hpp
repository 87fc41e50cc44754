#pragma once

#include <optional>
#include <span>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Inlines all function calls, even those marked DontInline, so that a pass can trace each pointer
/// or handle to its variable. Returns nothing if SPIRV-Tools' optimizer fails.
std::optional<Words> with_calls_inlined(std::span<const std::uint32_t> code);

}  // namespace pumice::spirv
