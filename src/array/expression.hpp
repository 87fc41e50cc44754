#pragma once

// The graph of deferred operations.
//
// A Node stands for a value that never changes. It reads buffers, which is why it must be evaluated
// before anything writes to them, and other Nodes. A Buffer's deferred Memory refers to its Node,
// but later Nodes refer to the Node and not to that Memory. So the Memory lives only as long as the
// user can see the result, and a temporary that the user has dropped is never stored.

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "array/array.hpp"
#include "array/library.hpp"
#include "layout/types/strided.hpp"
#include "vulkan/memory/memory.hpp"

namespace pumice::vulkan {
class Recording;
}

namespace pumice::array {

/// The most axes of a Node. Axes of length 1 do not count.
constexpr std::size_t max_axes = 32;
/// The most operands of a routine.
constexpr std::size_t max_operands = 8;

struct Node;
using NodePtr = std::shared_ptr<Node>;

/// An Operand is one input of a Node, as a function of the Node's axes.
struct Operand {
    enum class Kind : std::uint8_t { array, constant, coordinate };

    Kind kind = Kind::array;
    Scalar type = Scalar::boolean;
    /// The bytes of one element. For a coordinate it is 1.
    std::uint32_t size = 1;
    /// An array is either in memory, or is the result of a Node as if that were stored packed.
    vulkan::MemoryPtr memory{};
    NodePtr node{};
    /// The element for index (i, j, ...) is at byte `offset + i * strides[0] + ...` of the array.
    /// For a coordinate, that sum is the value.
    std::int64_t offset = 0;
    Strides strides{};
    Constant constant{};

    /// Returns the memory that holds the array, or null if it has yet to be computed.
    vulkan::Memory* stored() const;
    /// Returns the Node whose result this is, or null unless that has yet to be computed.
    Node* pending() const { return stored() == nullptr ? node.get() : nullptr; }
};

/// An IndexedAxis is an axis that a gather or a scatter moves along by an array of indices.
struct IndexedAxis {
    std::uint64_t length = 0;
    std::int64_t stride = 0;
};

struct Node {
    enum class Kind : std::uint8_t {
        /// Passes the operands to `routine`.
        call,
        /// Converts the one operand to `type`.
        convert,
        /// Reads the first operand, moved along each of `indexed` by one of the next operands.
        gather,
        /// Reduces the first operand over the axes after the first `kept`. To find a position, the
        /// second operand gives each element's.
        reduce,
        /// Stores the last operand in the first. Only a statement's root has this kind or the next.
        assign,
        /// Is like `gather`, but stores the last operand. A boolean before that says where to.
        scatter,
    };

    Kind kind = Kind::convert;
    Scalar type = Scalar::boolean;
    Reducer reducer = Reducer::sum;
    Combine combine = Combine::replace;
    const Routine* routine = nullptr;
    /// The length of each axis, none of which is 1. Adjacent axes are merged where the operands
    /// allow, which lets any reshaping of the result be traced back to them.
    Shape lengths;
    /// The number of axes that the result has.
    std::size_t kept = 0;
    std::vector<Operand> operands;
    std::vector<IndexedAxis> indexed;

    /// The size of the kernel that would compute it, or more if operands have been evaluated since.
    std::uint32_t weight = 0;
    /// The number of kernels that have computed it on the way to something else.
    std::uint32_t times_fused = 0;
    /// The graph that it belongs to, or null for the stream.
    const vulkan::Recording* graph = nullptr;
    /// This is set if it can never be computed: because of `failure`, or else because its graph's
    /// recording was cancelled.
    bool abandoned = false;
    /// The message of the Error that an attempt to compute it has thrown, if any.
    std::string failure;
    /// The memory through which the user sees the result.
    std::weak_ptr<vulkan::Memory> visible;
    /// The result, once it has been computed. The operands are dropped then.
    vulkan::MemoryPtr value;

    /// Returns the number of elements of the result.
    std::uint64_t count() const;
    bool finds_position() const {
        return kind == Kind::reduce && (reducer == Reducer::argmin || reducer == Reducer::argmax);
    }
};

inline vulkan::Memory* Operand::stored() const { return node ? node->value.get() : memory.get(); }

/// Returns the Node that deferred memory stands for, or null if the memory holds its contents.
inline Node* node_in(vulkan::Memory& memory) { return static_cast<Node*>(memory.recipe().get()); }

/// Returns whether a Node costs no more to compute than its result would to load.
inline bool is_copy(const Node& node) {
    return node.kind == Node::Kind::convert && node.operands[0].pending() == nullptr;
}

/// Returns the bytes in which a Buffer stores this type.
inline std::uint32_t stored_size(Scalar type) {
    return type == Scalar::boolean ? 4 : size_of(type);
}

/// Drops a new Node's axes of length 1, and merges those that its operands allow.
void simplify_axes(Node& node);

/// Returns the bytes that an operand of `node` may touch in its array.
layout::Strided footprint(const Node& node, const Operand& operand);

/// A Region is the part of a buffer that is about to be written: all of it, if `view` is empty.
struct Region {
    const vulkan::TrackedResource* memory = nullptr;
    std::optional<layout::Strided> view{};
    std::uint32_t item_size = 0;
};
/// Returns whether computing `node` may read any of the region.
bool reads(const Node& node, const Region& region);

/// Sets the weight of a Node from those of its operands, and returns it. With `deep`, it first
/// brings theirs up to date.
std::uint32_t weigh(Node& node, bool deep);

}  // namespace pumice::array
