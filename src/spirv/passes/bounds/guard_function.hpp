#pragma once

// Guards an access by moving it into a new function, which tests the indices, returns early if one
// is out of bounds, and otherwise rebuilds the pointer and performs the access. The access becomes
// a call, so the shader's own control flow needs no change.

#include <functional>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "spirv/passes/bounds/search.hpp"
#include "spirv/passes/pass_builder.hpp"

namespace pumice::spirv {

/// Returns the ids that are defined inside functions. A new function can use these only by taking
/// them as arguments.
std::unordered_set<Id> locals_of(const Module& module);

/// Returns whether the checked access goes through an array of descriptors.
bool is_in_descriptor_array(const Module& module, const IndexCheck& bound);

/// The function that guards one access, while it is being written. Construct it, emit the tests
/// with `skip_if`, and call `finish`.
class GuardFunction {
public:
    /// Starts the function, with a parameter for each local value that the access depends on.
    GuardFunction(Module& module, const std::unordered_set<Id>& locals, const GuardedAccess& guard);

    /// Returns the id of the function itself.
    Id id() const { return function_; }
    /// Translates an id of the calling function to its counterpart in this one.
    Id inside(Id id) const { return renamed_.contains(id) ? renamed_.at(id) : id; }
    /// Makes `inner` the counterpart of `outer` in all code that is emitted from here on.
    void rename(Id outer, Id inner);
    /// Emits the highest index that the access touches, as its low and high words.
    Words index_of(const IndexCheck& bound);
    /// Emits the test of whether a result of `index_of` is at or beyond `length`.
    Id is_out_of_bounds(const Words& index, Id length);
    /// Emits an early return for when `condition` is true, so that a write is dropped and a read
    /// gives zero. `write_block` emits code that runs just before that return.
    void skip_if(Id condition, const std::function<void()>& write_block = {});
    /// If `bound` checks an index into an array of descriptors, makes later code use 0 for one that
    /// is out of bounds, since SwiftShader fetches descriptors even for invocations that have
    /// returned. Returns the OpSelect that does so, or 0 if none is needed.
    Id clamp_descriptor_index(const IndexCheck& bound);
    /// Emits the access, ends the function, and replaces the original access with a call.
    void finish();

    PassBuilder code;

private:
    /// Makes a value available in the function, either as a parameter or by recomputing it.
    void need(Id id, const std::unordered_set<Id>& locals);
    Id copy(const Instruction& it);

    Position access_;
    Id function_, result_type_;
    Words arguments_;
    /// The instructions that derive the pointer or handle, which the function repeats.
    std::vector<const Instruction*> steps_;
    std::unordered_map<Id, Id> renamed_;
};

}  // namespace pumice::spirv
