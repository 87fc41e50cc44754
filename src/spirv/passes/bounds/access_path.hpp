#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"
#include "spirv/passes/bounds/site.hpp"

namespace pumice::spirv {

/// One index of an access, with what is needed to compute the length that it must stay below.
struct IndexCheck {
    BoundsSite site;
    /// The variable or function parameter at which the access chain starts. It is 0 for an index
    /// into a vector value.
    Id root = 0;
    Id index = 0;
    /// The dynamic indices that come earlier in the chain, which fill the gaps in `site.path`.
    Words outer{};
    /// The length, unless this indexes a runtime array (`site.is_runtime_array`).
    std::uint32_t length = 0;
    /// For a runtime array: its byte offset and stride, and its buffer's position in
    /// `ProbeTables::measured`.
    std::uint32_t offset = 0, stride = 0, position = 0;
    /// The dynamic index that picks the buffer from an array of descriptors, or 0 if there is none.
    /// Its value is added to `position`.
    Id resource = 0;
    /// For a cooperative-matrix load or store, the block that starts at the index: `rows` rows of
    /// `row_length` elements, `row_stride` apart. `rows` is 0 for any other access.
    std::uint32_t rows = 0, row_length = 0;
    Id row_stride = 0;
};

/// Follows an access chain from its variable, one index at a time. It collects a check for each
/// array, matrix or vector index, and builds the name that an error message shows. Inside a buffer,
/// member names come from the reflected source type and are found by offset, because compilers wrap
/// and split a block's members.
class AccessPath {
public:
    /// Starts at the variable `root`. `elements` are its parameters: one for each element of an
    /// array of descriptors, and none if it is no resource. `position` is the first one's place in
    /// `ProbeTables::measured`.
    AccessPath(const Module& module, Id root, std::vector<const Parameter*> elements,
               std::uint32_t position);

    /// Applies the next index of the chain.
    void step(Id index);

    /// Returns the type that the indices so far lead to.
    const Instruction& type() const { return *type_; }

    /// A check for each index so far, including constant ones that are certain to pass.
    std::vector<IndexCheck> bounds;
    /// The number of array, matrix and vector indices so far, not counting an array of descriptors.
    std::uint32_t levels = 0;

private:
    std::string& name() { return here_.site.path.back(); }

    /// Leaves a gap in the name for a dynamic index.
    void add_dynamic_index(Id index);
    void add_member_name(const std::string& member);
    void enter(const Parameter& parameter);
    /// Steps into one element of an array of descriptors.
    void enter_resource(Id index, std::optional<std::uint64_t> known);
    void enter_member(std::uint32_t member);
    /// Adds to the name the source's members that lead to the current offset.
    void name_members();
    /// Fills in the length of what is being indexed. Returns false if it cannot be known.
    bool measure(IndexCheck& bound) const;

    const Module* module_;
    const Instruction* type_;
    std::vector<const Parameter*> elements_;
    bool among_resources_ = false, untyped_ = false;
    IndexCheck here_;
    /// The source type that the last index led to, and the byte offset that has been reached in it.
    const Type* source_ = nullptr;
    std::uint32_t offset_ = 0;
};

}  // namespace pumice::spirv
