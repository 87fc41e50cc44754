#pragma once

// Fusion: flattens a Node, and the pending Nodes below it, into the steps of one kernel.
//
// The kernel loops over the root's axes. Each operand is a linear function of those, so a slice, a
// transpose or a broadcast of a pending result becomes the same view of that result's own inputs.
//
// A kernel that reduces has *inner* axes, which all of its reductions run over. An index along the
// other axes is a *row*. Either the inner axes are added to the root's, and the root has one value
// for each row, as in `A @ x + b`; or they are some of the root's own, as in `x / x.sum(-1)`.

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "array/expression.hpp"

namespace pumice::array {

/// An Access is a linear function of the kernel's axes, which gives a byte offset or a coordinate.
struct Access {
    std::int64_t offset = 0;
    std::array<std::int64_t, max_axes> strides{};
};

/// A Reference is an array that the kernel reads or writes, or a coordinate if it has no memory.
struct Reference {
    vulkan::Memory* memory = nullptr;
    Scalar type = Scalar::boolean;
    std::uint32_t size = 1;
    bool writes = false;
    Access access{};
    /// The axes along which subscripts move on from `access`.
    std::span<const IndexedAxis> indexed{};
};

/// The position of a step in its Plan.
using StepId = std::uint16_t;
constexpr StepId no_step = 0xFFFF;

/// A Step is one statement of a kernel. It holds no shape, stride or value, and has no padding, so
/// that the bytes of the steps can identify the kernel.
struct Step {
    enum class Op : std::uint8_t {
        load,        ///< Reads reference `slot`.
        coordinate,  ///< Evaluates reference `slot`.
        constant,    ///< Gives constant `slot`.
        call,        ///< Passes the inputs to `routine`.
        convert,     ///< Converts the input to `type`.
        /// Checks an index along indexed axis `slot`, and turns it into an offset. The inputs are
        /// the index, the subscript before it if any, and a condition if any.
        subscript,
        gather,    ///< Reads reference `slot`, at the offset of a subscript.
        reduce,    ///< Reduces the input over the inner axes. A second input gives positions.
        position,  ///< Gives the position that a `reduce` step found.
        store,     ///< Writes the input to reference `slot`.
        scatter,   ///< Writes the second input to reference `slot`, at the offset of a subscript.
    };

    const Routine* routine = nullptr;
    Op op = Op::load;
    Scalar type = Scalar::boolean;
    /// The Reducer of a `reduce`, or the Combine of a `scatter`.
    std::uint8_t mode = 0;
    /// Whether it is evaluated for each index along the inner axes. The Grid sets this.
    bool varies = false;
    std::uint16_t slot = 0;
    std::uint16_t input_count = 0;
    std::array<StepId, max_operands> inputs{};

    std::span<const StepId> used() const { return {inputs.data(), input_count}; }
    bool writes() const { return op == Op::store || op == Op::scatter; }
    /// Returns whether `slot` is the position of a Reference.
    bool has_reference() const {
        return writes() || op == Op::load || op == Op::coordinate || op == Op::gather;
    }
};

/// An Output is a Node whose result the kernel stores, in deferred memory.
struct Output {
    NodePtr node;
    vulkan::MemoryPtr memory;
};

/// A Plan is what one kernel does, apart from how threads share the work.
struct Plan {
    std::size_t rank = 0;
    std::array<std::uint64_t, max_axes> lengths{};
    /// A bit for each inner axis.
    std::uint32_t inner = 0;
    std::vector<Step> steps;
    std::vector<Reference> references;
    std::vector<Constant> constants;
    /// The indexed axes of the subscripts, with strides in elements.
    std::vector<IndexedAxis> indexed;
    std::vector<Output> outputs;
    /// The Nodes that the steps compute. Any reduction comes after those that it needs.
    std::vector<const NodePtr*> fused;

    /// Empties the plan, but keeps the vectors' memory.
    void clear();
    bool is_inner(std::size_t axis) const { return (inner >> axis & 1U) != 0; }
    /// Returns the number of rows, or with `inner_axes` the number of elements in a row.
    std::uint64_t extent(bool inner_axes) const;
};

/// A Planner makes a Plan. Where a Node cannot be fused, or should not be, it stops and returns
/// that Node. The caller then evaluates it separately, and plans again.
class Planner {
public:
    explicit Planner(const std::shared_ptr<vulkan::Context>& context, Plan& plan);

    /// Plans to compute a Node, and to store it.
    NodePtr plan_value(const NodePtr& root);
    /// Plans an assignment or a scatter. `also`, if given, is a pending Node to store as well, if
    /// the statement computes all of it anyway. `replaced` is a Node that no one will need again.
    NodePtr plan_statement(const Node& statement, const Node* also, const Node* replaced);
    /// Plans to reduce as `root` does, but stores nothing. Returns the steps of the value and of
    /// the position, if there is one, in `results`.
    NodePtr plan_reduction(const NodePtr& root, std::array<StepId, 2>& results);
    /// Adds a step that stores a value in packed memory, whose axes are all but the inner ones.
    void store_rows(StepId value, vulkan::Memory& memory);

private:
    /// A Mapping gives a Node's index as a function of the kernel's: the kernel's axis `a` moves
    /// along the Node's `axis[a]` by `step[a]`.
    struct Mapping {
        std::array<std::int64_t, max_axes> start{}, step{};
        std::array<std::uint8_t, max_axes> axis{};
    };
    struct Visit {
        const Node* node;
        Access access;
        StepId step;
    };

    Mapping loop_over(const Node& root);
    Access packed_rows(std::uint32_t size) const;
    bool trace(const Node& node, std::size_t rank, std::int64_t size, const Access& access,
               Mapping& mapping) const;
    Access apply(const Mapping& mapping, const Operand& operand) const;
    bool same(const Access& a, const Access& b) const;
    bool covers(const Node& node, const Access& access) const;
    bool is_cheaper_alone(const NodePtr& node, bool seen_before) const;
    bool is_worth_storing(const Node& node, const Access& access) const;

    StepId add(const Step& step);
    StepId add_access(Step::Op op, const Reference& reference, std::span<const StepId> inputs = {});
    StepId converted(StepId value, Scalar type);
    StepId operand(const Operand& operand, const Mapping& mapping, bool shared);
    StepId result_of(const NodePtr& node, const Access& access, bool shared);
    StepId element(const Node& node, const Mapping& mapping, bool shared);
    StepId reduction(const NodePtr& node, Access access, bool shared);
    bool choose_inner_axes(const Node& node, const Access& access);
    StepId subscripts(const Node& node, const Mapping& mapping, StepId condition, bool shared);
    void store(const NodePtr& node, StepId value, const Access& access);
    StepId stop_at(const NodePtr& node);

    const std::shared_ptr<vulkan::Context>* context_;
    Plan* plan_;
    std::vector<Visit> visits_;
    const Node *also_ = nullptr, *replaced_ = nullptr;
    bool may_reduce_ = true, in_reduction_ = false;
    NodePtr obstacle_;
};

}  // namespace pumice::array
