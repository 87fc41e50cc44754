#pragma once

// Copies what a linked Slang program declares from Slang's reflection objects into plain data.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pumice/interface.hpp"

namespace slang {
struct ShaderReflection;
struct TypeReflection;
}  // namespace slang

namespace pumice::compile {

/// One resource or block of a Slang program.
struct SlangParameter {
    /// A block's type has the offsets from Slang's reflection, and still includes its descriptor
    /// handles. The type is null if the reflection gives none.
    Parameter parameter;
    /// The name of its variable in the SPIR-V.
    std::string symbol{};
    bool writable = false;
    /// For a texture or a texel buffer, the format that its type of element suggests, if any.
    std::string usual_format{};

    /// A location inside a block: the block's index among the parameters, and a member path.
    struct Place {
        std::size_t block = 0;
        std::string path;
    };
    /// Where the handle is stored, if this parameter is a DescriptorHandle<T>.
    std::optional<Place> handle{};
};

/// The buffer in which shaders/counters.slang counts.
inline constexpr const char* counter_stand_in = "pumice_counters";

/// The reflection of one linked entry point.
struct SlangLayout {
    EntryPoint entry;
    std::vector<SlangParameter> parameters;
    std::vector<Constant> constants;
    std::vector<std::string> declaration_order;
    /// The descriptor set of the bindless heap that descriptor handles index.
    std::uint32_t heap_set = 0;
    /// The name of a buffer whose counter would make Slang crash or emit invalid code, if there is
    /// one. That happens if the buffer is inside a struct or an array, or if its `register` leaves
    /// room for only one descriptor.
    std::string unbindable_counter;
    /// Whether the program has the buffer `counter_stand_in`, which `parameters` leaves out.
    bool has_counter_stand_in = false;
};

/// Reflects a program's global parameters, then those of its entry point if it has one. A resource
/// of a kind that pumice cannot bind is listed only in `declaration_order`.
SlangLayout layout_of(slang::ShaderReflection* program);

/// Returns the interface types that occur in a program's parameters.
std::vector<slang::TypeReflection*> interfaces_in(slang::ShaderReflection* program);

}  // namespace pumice::compile
