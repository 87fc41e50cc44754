#pragma once

// Specialization constants. They are fixed in the code, so the driver never sees one.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Those that the module declares, with their defaults.
std::vector<Constant> constants_of(const Module& module);

/// For each declared constant, the bits of the value that `given` has for its name or its id in
/// decimal, converted as data is. An unknown name or an unfit value is a BindingError.
std::vector<std::optional<std::uint64_t>> constant_bits(std::span<const Constant> declared,
                                                        const Record& given,
                                                        std::string_view shader);

/// The number that these bits stand for.
Value constant_value(Scalar type, std::uint64_t bits);

/// Makes every specialization constant a plain one, with the given value or its default, and works
/// out the integer expressions that are made of them. `declared` is tied to the module by id, and
/// may hold constants that the module has lost.
void fix_constants(Module& module, std::span<const Constant> declared = {},
                   const Record& given = {}, std::string_view shader = {});

}  // namespace pumice::spirv
