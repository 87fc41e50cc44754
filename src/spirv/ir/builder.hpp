#pragma once

#include <cstdint>
#include <vector>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// A Builder is an insertion point in a module's function code. Each call emits instructions just
/// before that point and returns the id of the result, adding the types and constants that it
/// needs. A Builder at `module.code.end()` appends new functions.
class Builder {
public:
    Builder(Module& module, Position before) : module_(&module), before_(before) {}
    /// Returns a Builder at the start of the first entry point, after its local variables.
    static Builder at_entry(Module& module);

    /// Emits any instruction, and returns its new result id, or 0 if `op` has no result. Pass 0 for
    /// `type` if `op` has no result type.
    Id emit(spv::Op op, Id type = 0, Words operands = {});
    /// Starts a block. Its id comes from `Module::new_id`, so that branches can name it beforehand.
    void label(Id id);
    /// Emits an OpAccessChain from the pointer `base`, with constant indices.
    Id access(Id base, const std::vector<std::uint32_t>& indices);
    Id load(Id pointer);
    /// Emits an OpBitcast, unless `value` already has the type `type`.
    Id bitcast(Id type, Id value);
    /// Emits a binary operation, such as OpIAdd, whose result has the type of `a`.
    Id calculate(spv::Op op, Id a, Id b);
    /// Emits a comparison, whose result has one boolean for each component of `a`.
    Id compare(spv::Op op, Id a, Id b);
    /// Emits an OpSelect. `condition` is one boolean, or a vector with one for each component.
    Id select(Id condition, Id a, Id b);

    Module& module() const { return *module_; }

private:
    Module* module_;
    Position before_;
};

}  // namespace pumice::spirv
