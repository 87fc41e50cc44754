#pragma once

// What a linked Slang program declares, taken from Slang's reflection into plain data.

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

struct SlangParameter {
    /// A block's type has the offsets of the reflection, and still holds its handles. It is null
    /// where the reflection gives none.
    Parameter parameter;
    /// What the SPIR-V calls its variable.
    std::string symbol{};
    bool writable = false;

    /// Where a descriptor handle lies: a block, by its position, and a path in it.
    struct Place {
        std::size_t block = 0;
        std::string path;
    };
    std::optional<Place> handle{};
};

struct SlangLayout {
    EntryPoint entry;
    std::vector<SlangParameter> parameters;
    std::vector<Constant> constants;
    std::vector<std::string> declaration_order;
    /// The descriptor set of the heap that handles lead into.
    std::uint32_t heap_set = 0;
    /// A buffer with a counter on which Slang would crash or make invalid code, if there is one:
    /// one that is no global of its own, or that a `register` leaves room for one descriptor.
    std::string unplaceable;
};

/// The parameters of a program: the global ones, then those of its entry point, if it has one. A
/// resource of a kind that pumice cannot bind is listed only in `declaration_order`.
SlangLayout layout_of(slang::ShaderReflection* program);

/// The interfaces that a program's parameters hold values of.
std::vector<slang::TypeReflection*> interfaces_in(slang::ShaderReflection* program);

}  // namespace pumice::compile
