#pragma once

// The values with which thread_indices.cpp interprets a shader for all invocations at once.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "spirv/ir/module.hpp"
#include "spirv/passes/threads/affine.hpp"

namespace pumice::spirv {

/// A graph that records which reads of arrays each value was computed from. A node stands for a set
/// of reads, and node 0 for the empty set. Joining two sets takes constant time.
class ReadGraph {
public:
    using Node = std::size_t;

    /// Returns a node for a single read, which the caller identifies by a number.
    Node leaf(std::size_t read);
    Node join(Node a, Node b);
    /// Returns the reads of a node, leaving out those that an earlier call has returned.
    std::vector<std::size_t> take(Node node);

private:
    struct Entry {
        std::optional<std::size_t> read{};
        Node left = 0, right = 0;
    };
    std::vector<Entry> entries_{1};
};

/// What is known about one value of the shader, in every invocation.
struct SymbolicValue {
    /// The value itself, if it is a scalar integer that is affine in the global id.
    std::optional<Affine> number{};
    /// The first components of a vector, or members of a struct. Any others are unknown.
    std::vector<SymbolicValue> parts{};
    /// The reads that the value certainly depends on, besides those of `parts`.
    ReadGraph::Node reads = 0;
    /// Whether a condition chose the value. It may then be a mask, which cancels what it is
    /// multiplied with in the invocations that are out of range.
    bool is_conditional = false;

    /// Returns a value that comes from code that some invocations may skip.
    static SymbolicValue conditional() { return {.is_conditional = true}; }
};

/// A sequence of indices into a composite. An index that is not a constant is `dynamic_index`.
using IndexPath = std::span<const std::uint64_t>;
constexpr std::uint64_t dynamic_index = UINT64_MAX;

/// Returns the value with no number and no parts, but with all of their reads.
SymbolicValue flattened(const SymbolicValue& value, ReadGraph& graph);
/// Returns the part of a composite that `path` leads to.
SymbolicValue part_of(const SymbolicValue& whole, IndexPath path, ReadGraph& graph);
/// Replaces the part of a composite that `path` leads to.
void set_part(SymbolicValue& whole, IndexPath path, SymbolicValue part, ReadGraph& graph);

/// Returns the result of an instruction that only computes. `operands` has the values of its id
/// operands, in order.
SymbolicValue evaluate(const Module& module, const Instruction& instruction,
                       std::span<const SymbolicValue> operands, ReadGraph& graph);

}  // namespace pumice::spirv
