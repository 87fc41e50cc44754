#pragma once

// Matches the parameters in Slang's reflection, which has the source's names and types, with the
// variables in its SPIR-V, which has the true layouts and uses.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "compile/slang/parameters.hpp"
#include "spirv/ir/module.hpp"
#include "spirv/link/program.hpp"
#include "spirv/reflect/reflection.hpp"

namespace pumice::compile {

/// Gives each resource its own binding, in both the module and the layout. Slang silently gives
/// HLSL's `register(t0)` and `register(u0)` the same one.
void separate_bindings(spirv::Module& module, SlangLayout& layout, std::string_view shader);

/// The mapping between the parameters of one entry point and its SPIR-V variables. A parameter can
/// have several variables, since Slang makes one for each type that a byte-address buffer or the
/// descriptor heap is read as. Reflection gets a Declaration for each, and `merge` then combines
/// the results.
class SlangMatching {
public:
    /// `module` must be specialized. It is edited, to split its descriptor heap by kind of
    /// descriptor. `heap_length` is how many elements of each kind the user can bind by index.
    SlangMatching(spirv::Module& module, const SlangLayout& layout,
                  std::uint32_t heap_length = spirv::unsized_array_length);

    /// Returns one Declaration for each pair of a parameter and a variable.
    std::vector<spirv::Declaration> declarations() const;
    /// Combines analysed parameters, given in the order of `declarations()`, into one for each
    /// parameter of the source.
    std::vector<Parameter> merge(const std::vector<Parameter>& found) const;
    /// Does the same for the parameters and slots of a program made from `declarations()`.
    void merge(spirv::Program& program) const;

private:
    /// A variable (0 if the code has none), and the index of its parameter in `parameters_`.
    struct Link {
        spirv::Id variable = 0;
        std::size_t parameter = 0;
    };

    void link(const spirv::Declaration& variable, std::size_t index);
    void link_descriptor(const std::vector<spirv::Declaration>& variables, std::size_t index);
    void link_push_constants(const spirv::Module& module, const spirv::Declaration& variable);
    void link_heap(spirv::Module& module, const std::vector<spirv::Declaration>& heap,
                   std::uint32_t length);
    /// Presets each descriptor handle in its block to its heap index, and hides it from the block's
    /// type.
    void fill_handles();

    std::vector<SlangParameter> parameters_;
    std::vector<Link> links_;
    /// For each parameter that is a descriptor handle, its byte offset in its block.
    std::vector<std::uint64_t> handle_offsets_;
};

}  // namespace pumice::compile
