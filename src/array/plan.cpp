#include "array/plan.hpp"

#include <algorithm>
#include <cstdlib>
#include <type_traits>
#include <utility>

#include "support/checked.hpp"

namespace pumice::array {
namespace {

using Op = Step::Op;
static_assert(std::has_unique_object_representations_v<Step>);

/// Up to this many elements, a dispatch takes longer than computing anything twice.
constexpr std::uint64_t few_elements = std::uint64_t{1} << 16;
/// A Node of more weight than this is slower to compute than to load.
constexpr std::uint32_t light_weight = 4;
/// A Node of more weight than this is not computed twice in a large kernel.
constexpr std::uint32_t heavy_weight = 24;
/// A Node is computed by at most this many kernels before it is stored.
constexpr std::uint32_t most_times_fused = 2;

Step step_of(Op op, Scalar type, std::span<const StepId> inputs = {}, std::size_t slot = 0) {
    Step step{.op = op,
              .type = type,
              .slot = static_cast<std::uint16_t>(slot),
              .input_count = static_cast<std::uint16_t>(inputs.size())};
    std::ranges::copy(inputs, step.inputs.begin());
    return step;
}

bool has_reduction(const Node& node) {
    return node.kind == Node::Kind::reduce ||
           std::ranges::any_of(node.operands, [](const Operand& operand) {
               return operand.pending() != nullptr && has_reduction(*operand.node);
           });
}

}  // namespace

void Plan::clear() {
    rank = inner = 0;
    steps.clear();
    references.clear();
    constants.clear();
    indexed.clear();
    outputs.clear();
    fused.clear();
}

std::uint64_t Plan::extent(bool inner_axes) const {
    std::uint64_t count = 1;
    for (std::size_t axis = 0; axis < rank; ++axis) {
        if (is_inner(axis) == inner_axes) count = checked_multiply(count, lengths[axis]);
    }
    return count;
}

Planner::Planner(const std::shared_ptr<vulkan::Context>& context, Plan& plan)
    : context_(&context), plan_(&plan) {
    plan.clear();
}

NodePtr Planner::plan_value(const NodePtr& root) {
    const Mapping mapping = loop_over(*root);
    const Access whole = packed_rows(stored_size(root->type));
    const StepId value = root->kind == Node::Kind::reduce ? reduction(root, whole, false)
                                                          : element(*root, mapping, false);
    if (!obstacle_) store(root, value, whole);
    return obstacle_;
}

NodePtr Planner::plan_reduction(const NodePtr& root, std::array<StepId, 2>& results) {
    loop_over(*root);
    const StepId result = reduction(root, packed_rows(stored_size(root->type)), false);
    if (obstacle_) return obstacle_;
    // Any later step only picks the position, or narrows the value.
    const Step& last = plan_->steps[result];
    results = {last.op == Op::reduce ? result : last.inputs[0],
               last.op == Op::position ? result : no_step};
    return nullptr;
}

NodePtr Planner::plan_statement(const Node& statement, const Node* also, const Node* replaced) {
    also_ = also;
    replaced_ = replaced;
    // A scatter's strides do not tell whether it repeats along the inner axes.
    may_reduce_ = statement.kind == Node::Kind::assign;
    const Mapping mapping = loop_over(statement);
    const Operand& target = statement.operands.front();
    const Reference written{target.stored(),        target.type,      target.size, true,
                            apply(mapping, target), statement.indexed};
    const StepId value = operand(statement.operands.back(), mapping, false);
    if (statement.kind == Node::Kind::assign) {
        add_access(Op::store, written, {&value, 1});
        return obstacle_;
    }
    const std::size_t after_subscripts = 1 + statement.indexed.size();
    const StepId condition = after_subscripts + 1 < statement.operands.size()
                                 ? operand(statement.operands[after_subscripts], mapping, false)
                                 : no_step;
    const std::array inputs{subscripts(statement, mapping, condition, false), value};
    plan_->steps[add_access(Op::scatter, written, inputs)].mode =
        static_cast<std::uint8_t>(statement.combine);
    return obstacle_;
}

void Planner::store_rows(StepId value, vulkan::Memory& memory) {
    const Scalar type = plan_->steps[value].type;
    const std::uint32_t size = stored_size(type);
    add_access(Op::store, {&memory, type, size, true, packed_rows(size)}, {&value, 1});
}

Planner::Mapping Planner::loop_over(const Node& root) {
    Mapping mapping;
    plan_->rank = root.kept;
    for (std::size_t axis = 0; axis < root.kept; ++axis) {
        plan_->lengths[axis] = root.lengths[axis];
        mapping.axis[axis] = static_cast<std::uint8_t>(axis);
        mapping.step[axis] = 1;
    }
    return mapping;
}

Access Planner::packed_rows(std::uint32_t size) const {
    Access access;
    std::int64_t stride = size;
    for (std::size_t axis = plan_->rank; axis-- > 0;) {
        if (plan_->is_inner(axis)) continue;
        access.strides[axis] = stride;
        stride *= static_cast<std::int64_t>(plan_->lengths[axis]);
    }
    return access;
}

/// Finds the Mapping onto the Node's first `rank` axes that gives `access`, for packed elements of
/// `size` bytes. There is none if an axis of the kernel runs across several of the Node's.
bool Planner::trace(const Node& node, std::size_t rank, std::int64_t size, const Access& access,
                    Mapping& mapping) const {
    std::array<std::int64_t, max_axes> packed, low, high;
    for (std::size_t axis = rank; axis-- > 0;) {
        const auto length = static_cast<std::int64_t>(node.lengths[axis]);
        packed[axis] = size;
        mapping.start[axis] = access.offset == 0 ? 0 : access.offset / size % length;
        low[axis] = high[axis] = mapping.start[axis];
        size *= length;
    }
    for (std::size_t own = 0; own < plan_->rank; ++own) {
        const std::int64_t stride = access.strides[own];
        if (stride == 0) continue;
        std::size_t axis = 0;
        while (axis < rank && packed[axis] > std::abs(stride)) ++axis;
        if (axis == rank || stride % packed[axis] != 0) return false;
        const std::int64_t step = stride / packed[axis];
        (step < 0 ? low : high)[axis] += step * static_cast<std::int64_t>(plan_->lengths[own] - 1);
        if (low[axis] < 0 || std::cmp_greater_equal(high[axis], node.lengths[axis])) return false;
        mapping.axis[own] = static_cast<std::uint8_t>(axis);
        mapping.step[own] = step;
    }
    return true;
}

Access Planner::apply(const Mapping& mapping, const Operand& operand) const {
    Access access{.offset = operand.offset};
    for (std::size_t axis = 0; axis < operand.strides.size(); ++axis)
        access.offset += mapping.start[axis] * operand.strides[axis];
    for (std::size_t own = 0; own < plan_->rank; ++own) {
        if (mapping.step[own] != 0)
            access.strides[own] = mapping.step[own] * operand.strides[mapping.axis[own]];
    }
    return access;
}

bool Planner::same(const Access& a, const Access& b) const {
    return a.offset == b.offset &&
           std::equal(a.strides.begin(), a.strides.begin() + plan_->rank, b.strides.begin());
}

/// Returns whether the axes along which `access` moves visit each element of the result once.
bool Planner::covers(const Node& node, const Access& access) const {
    const auto strides = std::span(access.strides).first(plan_->rank);
    const std::uint64_t size = stored_size(node.type);
    std::uint64_t covered = 1;
    for (auto moving = strides.size() - std::ranges::count(strides, 0); moving > 0; --moving) {
        const auto next = std::ranges::find_if(strides, [&](std::int64_t stride) {
            return std::cmp_equal(std::abs(stride), covered * size);
        });
        if (next == strides.end()) return false;
        covered *= plan_->lengths[next - strides.begin()];
    }
    return covered == node.count();
}

/// Returns whether storing a Node first would take less time than computing it in this kernel.
bool Planner::is_cheaper_alone(const NodePtr& node, bool seen_before) const {
    if (is_copy(*node)) return false;
    if (node->times_fused >= most_times_fused) return true;
    const double elements =
        static_cast<double>(plan_->extent(false)) * static_cast<double>(plan_->extent(true));
    if (elements <= few_elements) return false;
    if (seen_before) return weigh(*node, true) > heavy_weight;
    // The work that follows a reduction is done once for each row, however it is broadcast.
    return elements >= 4 * static_cast<double>(node->count()) && !has_reduction(*node) &&
           weigh(*node, true) > light_weight;
}

/// Returns whether to store a result on the way, because it is small and the user has kept it. That
/// is likely to save a dispatch later.
bool Planner::is_worth_storing(const Node& node, const Access& access) const {
    if (node.visible.expired() || in_reduction_ || &node == replaced_ || is_copy(node) ||
        node.count() > few_elements) {
        return false;
    }
    // The operands of `x += t` are visible even if they are temporaries.
    const auto is_node = [&](const Operand& operand) { return operand.node.get() == &node; };
    if (replaced_ != nullptr && std::ranges::any_of(replaced_->operands, is_node)) return false;
    for (std::size_t axis = 0; axis < plan_->rank; ++axis) {
        if (access.strides[axis] == 0 && !plan_->is_inner(axis)) return false;
    }
    return covers(node, access);
}

StepId Planner::add(const Step& step) {
    plan_->steps.push_back(step);
    return static_cast<StepId>(plan_->steps.size() - 1);
}

StepId Planner::add_access(Op op, const Reference& reference, std::span<const StepId> inputs) {
    if (inputs.empty()) {
        for (std::size_t id = 0; id < plan_->steps.size(); ++id) {
            const Step& step = plan_->steps[id];
            if (step.op != op || step.type != reference.type) continue;
            const Reference& known = plan_->references[step.slot];
            if (known.memory == reference.memory && known.size == reference.size &&
                same(known.access, reference.access)) {
                return static_cast<StepId>(id);
            }
        }
    }
    plan_->references.push_back(reference);
    return add(step_of(op, reference.type, inputs, plan_->references.size() - 1));
}

StepId Planner::converted(StepId value, Scalar type) {
    if (obstacle_ || plan_->steps[value].type == type) return value;
    return add(step_of(Op::convert, type, {&value, 1}));
}

StepId Planner::stop_at(const NodePtr& node) {
    if (!obstacle_) obstacle_ = node;
    return no_step;
}

/// `shared` says whether anything else may need the Node to which the operand belongs.
StepId Planner::operand(const Operand& operand, const Mapping& mapping, bool shared) {
    if (obstacle_) return no_step;
    if (operand.kind == Operand::Kind::constant) {
        plan_->constants.push_back(operand.constant);
        return add(step_of(Op::constant, operand.type, {}, plan_->constants.size() - 1));
    }
    const Access access = apply(mapping, operand);
    if (operand.pending() != nullptr) return result_of(operand.node, access, shared);
    return add_access(operand.kind == Operand::Kind::array ? Op::load : Op::coordinate,
                      {operand.stored(), operand.type, operand.size, false, access});
}

StepId Planner::result_of(const NodePtr& node, const Access& access, bool shared) {
    bool seen_before = false;
    if (node.use_count() > 1) {
        for (const Visit& visit : visits_) {
            if (visit.node != node.get()) continue;
            if (same(visit.access, access)) return visit.step;
            seen_before = true;
        }
        shared = shared || node.get() != replaced_;
    }
    const bool reduces = node->kind == Node::Kind::reduce;
    // A reduction that others need is stored on the way, so that it is never done twice.
    const bool keeps = reduces ? shared : node.get() == also_;
    if (is_cheaper_alone(node, seen_before) || (keeps && (seen_before || !covers(*node, access))))
        return stop_at(node);

    StepId value = no_step;
    if (reduces) {
        value = reduction(node, access, false);
    } else {
        Mapping mapping;
        if (!trace(*node, node->kept, stored_size(node->type), access, mapping))
            return stop_at(node);
        value = element(*node, mapping, shared);
        plan_->fused.push_back(&node);
    }
    if (obstacle_) return no_step;
    if (keeps || (!seen_before && is_worth_storing(*node, access))) store(node, value, access);
    if (node.use_count() > 1) visits_.push_back({node.get(), access, value});
    return value;
}

StepId Planner::element(const Node& node, const Mapping& mapping, bool shared) {
    if (node.kind == Node::Kind::convert)
        return converted(operand(node.operands[0], mapping, shared), node.type);
    if (node.kind == Node::Kind::gather) {
        const Operand& source = node.operands[0];
        const StepId offset = subscripts(node, mapping, no_step, shared);
        return add_access(Op::gather,
                          {source.stored(), source.type, source.size, false, apply(mapping, source),
                           node.indexed},
                          {&offset, 1});
    }
    Step call{.routine = node.routine, .op = Op::call, .type = node.type};
    for (const Operand& each : node.operands)
        call.inputs[call.input_count++] = operand(each, mapping, shared);
    return add(call);
}

StepId Planner::subscripts(const Node& node, const Mapping& mapping, StepId condition,
                           bool shared) {
    StepId offset = no_step;
    for (std::size_t i = 0; i < node.indexed.size(); ++i) {
        const std::array inputs{operand(node.operands[1 + i], mapping, shared), offset,
                                std::exchange(condition, no_step)};
        const auto [length, stride] = node.indexed[i];
        plan_->indexed.push_back({length, stride / std::int64_t{node.operands[0].size}});
        offset = add(step_of(Op::subscript, Scalar::u32, inputs, plan_->indexed.size() - 1));
    }
    return offset;
}

/// Makes the axes along which a reduction's result is broadcast the inner ones, or else adds inner
/// axes. Returns false if the kernel has other inner axes, or would repeat the reduction.
bool Planner::choose_inner_axes(const Node& node, const Access& access) {
    std::uint32_t broadcast = 0;
    for (std::size_t axis = 0; axis < plan_->rank; ++axis) {
        if (access.strides[axis] == 0) broadcast |= 1U << axis;
    }
    if (plan_->inner != 0 && plan_->inner != broadcast) return false;
    const auto reduced = std::span(node.lengths).subspan(node.kept);
    if (broadcast == 0) {
        if (plan_->rank + reduced.size() >= max_axes) return false;
        for (const std::uint64_t length : reduced) {
            broadcast |= 1U << plan_->rank;
            plan_->lengths[plan_->rank++] = length;
        }
    }
    plan_->inner = broadcast;
    std::uint64_t count = 1;
    for (const std::uint64_t length : reduced) count = checked_multiply(count, length);
    return plan_->extent(true) == count;
}

StepId Planner::reduction(const NodePtr& node, Access access, bool shared) {
    if (!may_reduce_ || !choose_inner_axes(*node, access)) return stop_at(node);
    // Count in elements of all the Node's axes, the reduced ones included.
    const std::int64_t size = stored_size(node->type);
    const auto row = static_cast<std::int64_t>(plan_->extent(true));
    access.offset = access.offset / size * row;
    std::int64_t inner_stride = 1;
    for (std::size_t axis = plan_->rank; axis-- > 0;) {
        const bool inner = plan_->is_inner(axis);
        access.strides[axis] = inner ? inner_stride : access.strides[axis] / size * row;
        if (inner) inner_stride *= static_cast<std::int64_t>(plan_->lengths[axis]);
    }
    Mapping mapping;
    if (!trace(*node, node->lengths.size(), 1, access, mapping)) return stop_at(node);

    const bool finds = node->finds_position(),
               was_in_reduction = std::exchange(in_reduction_, true);
    Step step{.op = Op::reduce,
              .type = computed_as(finds ? node->operands[0].type : node->type),
              .mode = static_cast<std::uint8_t>(node->reducer)};
    step.inputs[step.input_count++] =
        converted(operand(node->operands[0], mapping, shared), step.type);
    if (finds) step.inputs[step.input_count++] = operand(node->operands[1], mapping, shared);
    in_reduction_ = was_in_reduction;
    plan_->fused.push_back(&node);
    const StepId value = add(step);
    return finds ? add(step_of(Op::position, node->type, {&value, 1}))
                 : converted(value, node->type);
}

void Planner::store(const NodePtr& node, StepId value, const Access& access) {
    const std::uint32_t size = stored_size(node->type);
    vulkan::MemoryPtr memory = node->visible.lock();
    if (!memory)
        memory = std::make_shared<vulkan::Memory>(*context_, node->count() * size, nullptr);
    add_access(Op::store, {memory.get(), node->type, size, true, access}, {&value, 1});
    plan_->outputs.push_back({node, std::move(memory)});
}

}  // namespace pumice::array
