#pragma once

// From a compiler's SPIR-V to an Interface or a Program. A front end goes through these steps:
//
//     Module module = load(words, name);                      // validation.hpp
//     fix_constants(module, constants, values, name);         // constants.hpp
//     std::vector<Declaration> declared = declarations_of(module);
//
// It then corrects or replaces `declared` with what it knows of its source, and ends with
// `make_program` for one entry point, or with `mark_uses` and `parameters_of` for an Interface.

#include <cstdint>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"
#include "spirv/link/program.hpp"

namespace pumice::spirv {

/// How many elements an array of resources gets if it declares no length.
constexpr std::uint32_t unsized_array_length = 64;
/// The most that a shader may have, counting each element of an array of resources.
constexpr std::uint32_t max_parameters = 4096;

/// A parameter, and the global variable that stands for it: 0 if the compiler has dropped it. The
/// elements of an array of resources share a variable, and are listed in order.
struct Declaration {
    Parameter parameter;
    Id variable = 0;
};

/// SPIR-V calls a boolean in a block an integer.
struct BooleanMember {
    /// The struct is a `uniform` block, whose name a `buffer` block may have too.
    bool uniform = false;
    std::string owner, name;

    auto operator<=>(const BooleanMember&) const = default;
};
using BooleanMembers = std::set<BooleanMember>;

/// The resources and push constants of a module whose constants are fixed, with the names and
/// layouts of the SPIR-V, and types spelled as in GLSL.
std::vector<Declaration> declarations_of(const Module& module, const BooleanMembers& booleans = {});

/// Appends one declaration for each element of an array of resources.
void declare_elements(std::vector<Declaration>& declarations, const Declaration& array,
                      std::optional<std::uint64_t> length);

/// The compute, vertex and fragment entry points of a module whose constants are fixed.
std::vector<EntryPoint> entry_points_of(const Module& module);

/// Adds to each parameter's uses what any entry point of the module does. Sets `image.depth` of
/// the samplers and textures that serve for depth comparisons.
void mark_uses(const Module& module, std::span<Declaration> declarations);

std::vector<Parameter> parameters_of(std::vector<Declaration> declarations);

/// The entry point of this name, or the only one of this stage if `name` is empty. Otherwise a
/// BindingError that lists those there are.
const EntryPoint& choose_entry(std::span<const EntryPoint> entries, std::string_view name,
                               std::optional<Stage> stage, std::string_view shader);

/// Drops the other entry points, and the code, variables and capabilities that only they need.
void keep_entry(Module& module, std::string_view symbol, Stage stage);

/// The entry point called `symbol` in a module whose constants are fixed, as SPIR-V no newer than
/// `version`. `entry.name` is `symbol`, for the front end to correct.
Program make_program(Module module, std::string_view symbol, Stage stage,
                     std::vector<Declaration> declarations, std::uint32_t version,
                     std::string_view shader);

}  // namespace pumice::spirv
