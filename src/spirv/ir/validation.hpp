#pragma once

// Checks SPIR-V that comes from a file, a compiler or a pass, before anything else relies on it.

#include <cstdint>
#include <span>
#include <string_view>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

constexpr std::uint64_t max_module_bytes = std::uint64_t{64} << 20;

/// Checks a module against the rules of SPIR-V and Vulkan, and returns whether it is valid only
/// with scalar block layout. Throws a CompileError that starts with `name` if it is invalid, and a
/// LimitError if it is too large.
bool validate(std::span<const std::uint32_t> words, std::string_view name);

/// Returns the validator's version, for the keys of the disk cache.
std::string_view validator_version();

/// Returns whether the bytes start with SPIR-V's magic number, in either byte order.
bool is_module(std::string_view bytes);
/// Converts a file's bytes to words in the host's byte order. Throws CompileError if they are not a
/// SPIR-V header followed by whole words.
Words words_of(std::string_view bytes, std::string_view name);

/// Validates and parses a module.
Module load(std::span<const std::uint32_t> words, std::string_view name);

}  // namespace pumice::spirv
