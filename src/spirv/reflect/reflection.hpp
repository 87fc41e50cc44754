#pragma once

// Reflection: finds what a SPIR-V module declares, and describes it with the public types Parameter
// and EntryPoint. A front end in src/compile takes its compiler's output through these steps:
//
//     Module module = load(words, name);                          // ir/validation.hpp
//     specialize_constants(module, constants, values, name);      // link/constants.hpp
//     std::vector<Declaration> declared = declarations_of(module);
//
// SPIR-V loses some of what the source says, such as type names, booleans and unused resources, so
// the front end may correct or replace `declared`. It then either calls `mark_uses` (usage.hpp) and
// `parameters_of` to fill in the Interface of the whole shader, or `make_program`
// (link/linking.hpp) to get the Program for one entry point.

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// The length given to an array of descriptors that is declared without one, unless the device has
/// too few descriptors (link/unsized_arrays.hpp).
constexpr std::uint32_t unsized_array_length = 64;
/// The most resources that a shader may have, counting each element of an array of descriptors.
constexpr std::uint32_t max_parameters = 4096;

/// A parameter paired with its global variable in a module. `variable` is 0 if the compiler has
/// removed it. Each element of an array of descriptors has its own Declaration, in order, and they
/// share the variable.
struct Declaration {
    Parameter parameter;
    Id variable = 0;
};

/// Names a struct member that is a boolean in the source. SPIR-V stores those as integers in
/// buffers, so only the front end can tell.
struct BooleanMember {
    /// Whether the struct is a `uniform` block. A `buffer` block may have the same name.
    bool uniform = false;
    /// The names of the struct and of the member.
    std::string owner, name;

    auto operator<=>(const BooleanMember&) const = default;
};
using BooleanMembers = std::set<BooleanMember>;

/// Returns the resources and push constants of a specialized module, sorted by set and binding.
/// Names and layouts are those of the SPIR-V, and type names are spelled as in GLSL.
std::vector<Declaration> declarations_of(const Module& module, const BooleanMembers& booleans = {});

/// Appends one declaration for each element of an array of descriptors. If it has no `length`, it
/// gets `unsized_array_length` elements, which the user may leave unbound.
void declare_elements(std::vector<Declaration>& declarations, const Declaration& array,
                      std::optional<std::uint64_t> length);

/// Returns the compute, vertex and fragment entry points of a specialized module.
std::vector<EntryPoint> entry_points_of(const Module& module);

std::vector<Parameter> parameters_of(std::vector<Declaration> declarations);

/// Returns the entry point with this name, or the only one of this stage if `name` is empty. Throws
/// a BindingError that lists the entry points if there is no single match.
const EntryPoint& choose_entry(std::span<const EntryPoint> entries, std::string_view name,
                               std::optional<Stage> stage, std::string_view shader);

}  // namespace pumice::spirv
