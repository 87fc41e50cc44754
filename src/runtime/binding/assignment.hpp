#pragma once

// The first step of binding: each name that the caller gives is resolved to a parameter, and its
// value is checked and packed. Nothing here changes what a kernel has bound.

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "pumice/device.hpp"
#include "pumice/value.hpp"
#include "runtime/binding/binding.hpp"
#include "runtime/binding/host_block.hpp"
#include "runtime/binding/host_value.hpp"
#include "runtime/binding/signature.hpp"

namespace pumice::runtime {

/// A checked value that is ready to be bound. It is either a new binding for the whole parameter,
/// or host data for the parameter's block.
struct Assignment {
    std::size_t parameter = 0;
    BindingPtr binding;
    std::shared_ptr<HostValue> host_value;
};

/// Checks `value` for the path `name`, and appends its assignment; an array or a struct of
/// resources has one for each resource. A resource that `current` shows to be bound there already
/// keeps its binding, and is not checked again.
void add_assignments(const Signature& signature, const Device& device,
                     std::span<const BoundParameter> current, std::string_view name,
                     const Value& value, std::vector<Assignment>& assignments);

/// Throws a BindingError if parameters that share a descriptor are assigned different data, since
/// one value would silently replace the other.
void check_aliases_agree(const Signature& signature, std::span<const Assignment> assignments);

}  // namespace pumice::runtime
