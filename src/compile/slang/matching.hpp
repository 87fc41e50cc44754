#pragma once

// Ties the parameters that Slang reflects to the variables of its SPIR-V.

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "compile/slang/parameters.hpp"
#include "spirv/ir/module.hpp"
#include "spirv/link/program.hpp"
#include "spirv/reflect/reflection.hpp"

namespace pumice::compile {

/// Gives each resource a binding of its own, in both. Slang puts HLSL's `register(t0)` and
/// `register(u0)` at the same one, without a word.
void separate_bindings(spirv::Module& module, SlangLayout& layout, std::string_view shader);

/// A parameter can have several variables: Slang makes one for each type that a byte-address buffer
/// or the descriptor heap is read as. The steps of reflection see a declaration for each, and
/// `merge` then joins what they found.
class SlangMatching {
public:
    /// The module's constants are fixed. Its descriptor heap is split by sort of descriptor.
    SlangMatching(spirv::Module& module, const SlangLayout& layout);

    std::vector<spirv::Declaration> declarations() const;
    /// `found` corresponds to `declarations()`.
    std::vector<Parameter> merge(const std::vector<Parameter>& found) const;
    void merge(spirv::Program& program) const;

private:
    struct Link {
        spirv::Id variable = 0;
        std::size_t parameter = 0;
    };

    void link(const spirv::Declaration& variable, std::size_t index);
    void link_descriptor(const std::vector<spirv::Declaration>& variables, std::size_t index);
    void link_push_constants(const spirv::Module& module, const spirv::Declaration& variable);
    void link_heap(spirv::Module& module, const std::vector<spirv::Declaration>& heap);
    void fill_handles();

    std::vector<SlangParameter> parameters_;
    std::vector<Link> links_;
    /// For each parameter that is a handle, its offset in its block.
    std::vector<std::uint64_t> handle_offsets_;
};

}  // namespace pumice::compile
