#pragma once

// Specialization constants. pumice writes their values into the module instead of passing them to
// the driver, because reflection needs the array lengths and workgroup sizes that depend on them.

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Returns the specialization constants that the module declares, with their defaults.
std::vector<Constant> constants_of(const Module& module);

/// Converts the user's values to bits, with one entry for each of `declared`, which is empty if
/// `given` has no value for it. A key of `given` is a constant's name or its decimal id. Throws
/// BindingError for an unknown key, or a value that the constant's type cannot hold.
std::vector<std::optional<std::uint64_t>> constant_bits(std::span<const Constant> declared,
                                                        const Record& given,
                                                        std::string_view shader);

/// Decodes the bits of a scalar of this type.
Value constant_value(Scalar type, std::uint64_t bits);

/// Replaces every specialization constant with an ordinary constant that has the given value or its
/// default, and folds the expressions that use them. `declared` is matched to the module by SpecId,
/// and may include constants that the compiler has optimized away.
/// Throws BindingError if the values leave an array with no elements.
void specialize_constants(Module& module, std::span<const Constant> declared, const Record& given,
                          std::string_view shader);

/// Does the same with the defaults, for reflection. A kernel may yet be given other values, so an
/// array that the defaults leave empty is no error, and gets one element.
void specialize_constants(Module& module);

}  // namespace pumice::spirv
