#pragma once

// The checks that concern a kernel's bindings as a whole, or the contents of its host arrays, and
// that must therefore wait until a dispatch or a draw.

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "pumice/device.hpp"
#include "runtime/binding/host_block.hpp"
#include "runtime/binding/signature.hpp"

namespace pumice::runtime {

/// Returns the parameter whose binding fills this descriptor: of those that share it, the one that
/// is bound, or else one that has to be. Returns nothing for an element of a descriptor array that
/// is unbound and may stay so.
std::optional<std::size_t> parameter_for_descriptor(const Signature& signature,
                                                    std::span<const BoundParameter> parameters,
                                                    std::size_t descriptor);

/// Throws a BindingError that lists what the shader uses and the caller has not bound.
void check_all_bound(const Signature& signature, const Device& device,
                     std::span<const BoundParameter> parameters);

/// Throws unless every staged binding can be uploaded and written back: no array or written
/// container is used in a graph, the contents can be converted, and no two results would go to the
/// same memory.
void check_staged_bindings(const Signature& signature, std::span<const BoundParameter> parameters);

/// Throws a BindingError if two results would go to the same memory. They are those of `outputs`,
/// of the arrays that are bound directly, and of the Buffers that the shader writes.
void check_outputs(const Signature& signature, std::span<const BoundParameter> parameters,
                   std::vector<OutputArray> outputs = {});

/// Throws a BindingError if all that a compute shader writes is bound to initial values, and it
/// makes no reports, so that nothing of its work could reach the caller.
void check_any_result_returns(const Signature& signature,
                              std::span<const BoundParameter> parameters);

}  // namespace pumice::runtime
