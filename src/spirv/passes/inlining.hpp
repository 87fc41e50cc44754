#pragma once

#include <optional>
#include <span>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// The module with its calls inlined, even those marked DontInline, so that a pass can see where
/// each argument comes from. Nothing if that fails.
std::optional<Words> with_calls_inlined(std::span<const std::uint32_t> code);

}  // namespace pumice::spirv
