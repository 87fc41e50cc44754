#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

constexpr std::uint64_t max_module_bytes = std::uint64_t{64} << 20;

/// Checks a module against the rules of SPIR-V and Vulkan, and returns whether its blocks need
/// scalar layout. A fault is a CompileError that starts with `name`.
bool validate(std::span<const std::uint32_t> words, std::string_view name);

/// Text that changes whenever the validator does.
std::string_view validator_identity();

/// Whether the bytes start as a module does.
bool is_module(std::string_view bytes);
/// The words of a file's bytes, in either byte order. A CompileError if they are no module.
Words words_of(std::string_view bytes, std::string_view name);

/// Validates, then parses.
Module load(std::span<const std::uint32_t> words, std::string_view name);

}  // namespace pumice::spirv
