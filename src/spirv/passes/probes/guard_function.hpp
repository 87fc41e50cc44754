#pragma once

// Moves an access into a function of its own, which makes the pointer anew and can look at the
// indices first. So the shader's blocks stay as they are.

#include <functional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "spirv/passes/probes/bounds.hpp"

namespace pumice::spirv {

/// The results of a module's code, which a new function can reach only as its arguments.
std::unordered_set<Id> locals_of(const Module& module);

class GuardFunction {
public:
    /// Starts the function.
    GuardFunction(Module& module, const std::unordered_set<Id>& locals, const Guard& guard);

    /// A value of the caller, as the function knows it.
    Id inside(Id id) const { return renamed_.contains(id) ? renamed_.at(id) : id; }
    /// The low and the high word of the furthest index that the access touches.
    Words index_of(const Bound& bound);
    Id is_beyond(const Words& index, Id length);
    /// Leaves the access out if the condition holds, after what `write_block` writes. A read then
    /// gives zero.
    void skip_if(Id condition, const std::function<void()>& write_block = {});
    /// Writes the access, and puts a call in its place.
    void finish();

    WordCode code;

private:
    void need(Id id, const std::unordered_set<Id>& locals);
    Id copy(const Instruction& it);
    void rename(Id outer, Id inner);

    Position access_;
    Id function_, result_type_;
    Words arguments_;
    /// The instructions that lead to the access.
    std::vector<const Instruction*> steps_;
    std::unordered_map<Id, Id> renamed_;
};

}  // namespace pumice::spirv
