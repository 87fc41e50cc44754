#include "array/scheduler.hpp"

#include <algorithm>
#include <optional>
#include <string_view>
#include <utility>

#include "array/result_memory.hpp"
#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::array {
namespace {

using vulkan::MemoryPtr;
using vulkan::Recording;

/// A Node of more weight has its operands evaluated first. That bounds the time to compile a
/// kernel, and the memory of a loop that keeps building on its last result.
constexpr std::uint32_t heaviest_node = 160;
/// Each write looks through the pending results, so beyond this many the oldest are evaluated.
constexpr std::size_t most_pending = 64;
/// A launch of up to this many instructions is recorded whole, whatever signal arrives.
constexpr double most_cost_uninterrupted = 0x1p40;

NodePtr shared_node_in(vulkan::Memory& memory) {
    return std::static_pointer_cast<Node>(memory.recipe());
}

/// Returns whether an operand may change with no warning: another library may write to it at any
/// time, or it has no contents yet, so that recording a write to it would make it unreadable.
bool cannot_wait(const Node& node) {
    return std::ranges::any_of(node.operands, [](const Operand& operand) {
        const vulkan::Memory* memory = operand.stored();
        return memory != nullptr &&
               (memory->is_exported() || memory->contents() == vulkan::Contents::undefined);
    });
}

/// Returns the pending Node of which an operand of `node` is the whole result, in its own order.
Node* whole_result(const Node& node, const Operand& operand) {
    Node* source = operand.pending();
    if (source == nullptr || source->count() != node.count()) return nullptr;
    std::int64_t stride = operand.size;
    for (std::size_t axis = node.kept; axis-- > 0;) {
        if (operand.strides[axis] != stride) return nullptr;
        stride *= static_cast<std::int64_t>(node.lengths[axis]);
    }
    return source;
}

/// Gives an Output its memory. An error says what that is for, since it may come from any call.
void allocate(const Output& output) {
    constexpr std::string_view purpose =
        "\n  It is for the result of an earlier array operation, which is stored when it is used, "
        "before its operands change, or at a sync. Drop that result if it is not needed.";
    try {
        output.memory->allocate(result_holds_pointers(output.node->type));
    } catch (const LimitError& error) {
        throw LimitError(text::cat(error.what(), purpose));
    } catch (const DeviceError& error) {
        throw DeviceError(text::cat(error.what(), purpose));
    }
    Recording::note_new_resource(*output.memory);
}

/// A PlanScope empties a Plan when it ends, so that the Scheduler keeps no memory alive.
struct PlanScope {
    ~PlanScope() { plan.clear(); }
    Plan& plan;
};

}  // namespace

thread_local Scheduler* Scheduler::holder = nullptr;

Scheduler::Scheduler(const Device& device) : context_(device.context().get()), launcher_(device) {
    for (std::size_t i = 0; i < scalar_count; ++i) {
        if (supports(static_cast<Scalar>(i), device.info())) supported_ |= 1U << i;
    }
    context_->set_deferred_work(this);
}

Scheduler& Scheduler::of(const ContextPtr& context) {
    if (vulkan::DeferredWork* known = context->deferred_work())
        return static_cast<Scheduler&>(*known);
    return Device(context).attachment<Scheduler>();
}

void Scheduler::require_support(Scalar type) const {
    if ((supported_ >> static_cast<unsigned>(type) & 1U) == 0)
        array::require_support(type, context_->info());
}

void Scheduler::refer_to(const MemoryPtr& memory, Operand& operand, bool must_be_stored) {
    if (const Node* node = node_in(*memory)) {
        if (!must_be_stored && node->type == operand.type && node->graph == Recording::active() &&
            !node->abandoned) {
            operand.node = shared_node_in(*memory);
            return;
        }
        compute(*memory);
    }
    if (Recording::active() == nullptr && !must_be_stored) memory->require_readable();
    held_.note(memory);
    operand.memory = memory;
}

void Scheduler::adopt(const ContextPtr& context, Node& node) {
    if (Recording* graph = Recording::active()) graph->encoder_for(*context);  // Checks the device.
    node.graph = Recording::active();
    if (weigh(node, false) > heaviest_node) shrink(context, node);
}

MemoryPtr Scheduler::defer(const ContextPtr& context, NodePtr node) {
    if (held_.has_grown()) {
        for (const MemoryPtr& result : held_.results_to_compute(pending_results())) settle(*result);
    }
    adopt(context, *node);
    Node& kept = *node;
    auto memory = std::make_shared<vulkan::Memory>(
        context, checked_multiply(kept.count(), stored_size(kept.type)), std::move(node));
    kept.visible = memory;
    if (cannot_wait(kept)) {
        compute(*memory);
        return memory;
    }
    if (pending_.size() >= next_pruning_) {
        const std::vector<MemoryPtr> results = pending_results();
        for (std::size_t i = 0; i + most_pending < results.size(); ++i) settle(*results[i]);
        next_pruning_ = pending_.size() + most_pending;
    }
    pending_.push_back(memory);
    has_pending_.store(true, std::memory_order_release);
    return memory;
}

bool Scheduler::redefine(const MemoryPtr& memory, NodePtr node) {
    const auto can_replace = [&] {
        const Node* old = node_in(*memory);
        return old != nullptr && old->graph == Recording::active() && !old->abandoned &&
               old->type == node->type;
    };
    if (!can_replace() || cannot_wait(*node)) return false;
    adopt(memory->context(), *node);
    if (!can_replace()) return false;
    node_in(*memory)->visible.reset();
    node->visible = memory;
    memory->recipe() = std::move(node);
    return true;
}

/// Cuts an expression at the results that the user has kept. Those are a loop's variables, so the
/// cuts fall in the same places every time, and the loop needs few kernels.
void Scheduler::shrink(const ContextPtr& context, Node& node) {
    if (weigh(node, true) > heaviest_node) evaluate_named_results(context, node, true);
    while (weigh(node, true) > heaviest_node) {
        const Operand& heaviest = *std::ranges::max_element(
            node.operands, {},
            [](const Operand& it) { return it.pending() != nullptr ? it.node->weight : 0; });
        if (heaviest.pending() == nullptr) return;
        evaluate(context, heaviest.node);
    }
}

void Scheduler::evaluate_named_results(const ContextPtr& context, const Node& node, bool is_root) {
    // Evaluating one result may store another on the way, which then drops its operands.
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
        if (node.operands[i].pending() == nullptr) continue;
        const NodePtr source = node.operands[i].node;
        evaluate_named_results(context, *source, false);
        // The root's own operands are visible even if they are temporaries.
        if (!is_root && !source->visible.expired() && source->weight > 2) evaluate(context, source);
    }
}

std::vector<MemoryPtr> Scheduler::pending_results() {
    std::vector<MemoryPtr> results;
    std::erase_if(pending_, [&](const std::weak_ptr<vulkan::Memory>& entry) {
        MemoryPtr memory = entry.lock();
        const Node* node = memory ? node_in(*memory) : nullptr;
        if (node == nullptr || node->abandoned) return true;
        if (node->graph == Recording::active()) results.push_back(std::move(memory));
        return false;
    });
    has_pending_.store(!pending_.empty(), std::memory_order_release);
    return results;
}

void Scheduler::produce(vulkan::Memory& result) {
    locked([&] { compute(result); });
}

MemoryPtr Scheduler::source_of_copy(vulkan::Memory& result, std::int64_t& offset) {
    MemoryPtr source;
    locked([&] {
        const Node* node = node_in(result);
        if (node == nullptr || node->abandoned || node->graph != nullptr || node->kept != 0 ||
            node->kind != Node::Kind::convert) {
            return;
        }
        const Operand& element = node->operands[0];
        if (element.type != node->type) return;
        source = element.node ? element.node->value : element.memory;
        offset = element.offset;
    });
    return source;
}

void Scheduler::compute(vulkan::Memory& result) {
    const NodePtr node = shared_node_in(result);
    if (!node) return;
    try {
        evaluate(result.context(), node);
    } catch (const Error& error) {
        if (!node->abandoned && node->graph == Recording::active()) node->failure = error.what();
        throw;
    }
}

/// A result that cannot be computed must not block the device for ever. Its first error goes to the
/// user, who may then free memory. If it fails again it is given up, and only using it is an error.
void Scheduler::settle(vulkan::Memory& result) {
    const NodePtr node = shared_node_in(result);
    if (!node || node->failure.empty()) return compute(result);
    try {
        compute(result);
    } catch (const Error&) {
        // Other results may still be able to fuse the Node, so it is only taken from this memory.
        const auto lost = std::make_shared<Node>();
        lost->abandoned = true;
        lost->failure = node->failure;
        node->visible.reset();
        result.recipe() = lost;
    }
}

void Scheduler::before_writes(std::span<const vulkan::ResourceUse> uses) {
    // The holder's own commands, and those under an ExclusiveAccess, have been provided for.
    if (!has_pending_.load(std::memory_order_acquire) || holder == this ||
        context_->stream().has_exclusive_access()) {
        return;
    }
    locked([&] {
        for (const MemoryPtr& result : pending_results()) {
            const auto conflicts = [&](const vulkan::ResourceUse& use) {
                return use.writes && reads(*node_in(*result), {use.resource});
            };
            if (result->is_deferred() && std::ranges::any_of(uses, conflicts)) settle(*result);
        }
    });
}

void Scheduler::finish() {
    if (!has_pending_.load(std::memory_order_acquire)) return;
    locked([&] {
        for (const MemoryPtr& result : pending_results()) settle(*result);
        pending_results();
    });
}

void Scheduler::abandon_graph() noexcept {
    if (!has_pending_.load(std::memory_order_acquire) || holder == this ||
        !vulkan::may_call_vulkan()) {
        return;
    }
    const vulkan::InterruptDeferral uninterrupted;
    locked([&] {
        for (const MemoryPtr& result : pending_results()) {
            Node& node = *node_in(*result);
            node.abandoned = true;
            node.failure.clear();
            node.operands.clear();
        }
    });
}

void Scheduler::evaluate(const ContextPtr& context, NodePtr node) {
    if (node->abandoned && !node->failure.empty()) {
        throw Error(text::cat("Cannot use the contents of a Buffer that could not be computed: ",
                              node->failure));
    }
    if (node->abandoned || (node->graph != nullptr && node->graph != Recording::active())) {
        throw Error(
            "Cannot use the contents of a Buffer that is a result of a graph whose "
            "recording has not been completed.");
    }
    std::optional<Recording::Pause> outside_graph;
    if (node->graph != Recording::active()) outside_graph.emplace();
    const PlanScope scope{plan_};
    while (!node->value) {
        if (NodePtr obstacle = Planner(context, plan_).plan_value(node)) {
            evaluate(context, std::move(obstacle));
        } else if (arrange(context, *node)) {
            launch();
        }
    }
}

/// Evaluates each Node below `node` with a kernel of its own, apart from mere copies.
void Scheduler::evaluate_one_by_one(const ContextPtr& context, const Node& node) {
    for (std::size_t i = 0; i < node.operands.size(); ++i) {
        if (node.operands[i].pending() == nullptr) continue;
        const NodePtr source = node.operands[i].node;
        if (is_copy(*source) || source->count() > KernelChurn::most_elements) continue;
        evaluate_one_by_one(context, *source);
        evaluate(context, source);
    }
}

bool Scheduler::arrange(const ContextPtr& context, const Node& root) {
    grid_.arrange(plan_, launcher_.tuning());
    // A graph keeps its kernels, so it always gets the fused ones.
    if (Recording::active() == nullptr && churn_.declines(plan_, grid_, launcher_)) {
        evaluate_one_by_one(context, root);
        return false;
    }
    const std::uint64_t parts = grid_.splits(launcher_.tuning());
    if (parts == 1 || grid_.cut_into_parts(parts, launcher_.tuning())) return true;
    const NodePtr first = **std::ranges::find_if(
        plan_.fused, [](const NodePtr* node) { return (*node)->kind == Node::Kind::reduce; });
    if (grid_.reads_rows_once || first.get() == &root) {
        split(context, first, parts);
    } else {
        evaluate(context, first);
    }
    return false;
}

/// Reduces chunks of each row, and turns the Node into the reduction of their results.
void Scheduler::split(const ContextPtr& context, const NodePtr& reduction, std::uint64_t parts) {
    std::array<StepId, 2> results{};
    Planner planner(context, plan_);
    if (NodePtr obstacle = planner.plan_reduction(reduction, results))
        return evaluate(context, std::move(obstacle));
    // A chunk of another reduction would not give that one's result.
    for (const NodePtr* fused : plan_.fused) {
        if ((*fused)->kind == Node::Kind::reduce && *fused != reduction)
            return evaluate(context, *fused);
    }

    const std::uint64_t rows = reduction->count(), chunk = grid_.piece_length(parts);
    parts = divide_up(plan_.extent(true), chunk);
    const auto insert_first = [](auto& items, auto item) {
        std::shift_right(items.begin(), items.end(), 1);
        items[0] = item;
    };
    insert_first(plan_.lengths, parts);
    for (Reference& reference : plan_.references) insert_first(reference.access.strides, 0);
    ++plan_.rank;
    plan_.inner <<= 1U;

    std::vector<Operand> partials;
    for (const StepId result : results) {
        if (result == no_step) continue;
        const Scalar type = plan_.steps[result].type;
        const std::uint32_t size = stored_size(type);
        Operand& partial = partials.emplace_back(Operand{.type = type, .size = size});
        partial.memory =
            vulkan::Memory::make(context, vulkan::MemoryKind::device,
                                 checked_multiply(parts * size, rows), vulkan::HoldsPointers::no);
        partial.strides = {size, static_cast<std::int64_t>(rows * size)};
        planner.store_rows(result, *partial.memory);
    }
    grid_.arrange(plan_, launcher_.tuning(), chunk);
    launch();
    reduction->operands = std::move(partials);
    reduction->lengths = {rows, parts};
    reduction->kept = 1;
    reduction->times_fused = 0;
    simplify_axes(*reduction);
}

bool Scheduler::takes_long() const {
    return grid_.workgroup_cost * static_cast<double>(grid_.workgroups) > most_cost_uninterrupted;
}

void Scheduler::launch() {
    for (const Output& output : plan_.outputs) allocate(output);
    // Once a statement has been recorded, the Nodes that read its target must be updated too.
    std::optional<vulkan::InterruptDeferral> uninterrupted;
    if (!takes_long()) uninterrupted.emplace();
    const std::size_t kernels = launcher_.kernel_count();
    launcher_.launch(plan_, grid_);
    churn_.note_launch(plan_, launcher_.kernel_count() != kernels);
    ++launches_;
    for (const NodePtr* node : plan_.fused) ++(*node)->times_fused;
    for (const Output& output : plan_.outputs) {
        output.node->value = output.memory;
        output.node->operands.clear();
        held_.note(output.memory);
        output.memory->mark_produced();
    }
    plan_.clear();
}

/// Returns whether one thread of the planned statement may read what another one writes.
bool Scheduler::overwrites_own_input(const Region& written) const {
    const Reference& target = plan_.references.back();
    // A single element is stored after everything has been read.
    if (written.view->shape.empty()) return false;
    return std::ranges::any_of(plan_.references, [&](const Reference& source) {
        if (source.writes || source.memory != target.memory) return false;
        const auto strides = std::span(source.access.strides).first(plan_.rank);
        if (source.indexed.empty() && target.indexed.empty() && source.size == target.size &&
            source.access.offset == target.access.offset &&
            std::equal(strides.begin(), strides.end(), target.access.strides.begin())) {
            return false;
        }
        layout::Strided view{{plan_.lengths.begin(), plan_.lengths.begin() + plan_.rank},
                             {strides.begin(), strides.end()},
                             source.access.offset};
        for (const IndexedAxis& axis : source.indexed) {
            view.shape.push_back(axis.length);
            view.strides.push_back(axis.stride);
        }
        return layout::may_overlap(view, source.size, *written.view, written.item_size);
    });
}

void Scheduler::execute(const ContextPtr& context, Node& statement) {
    adopt(context, statement);
    const Operand& target = statement.operands.front();
    const Region written{target.stored(), footprint(statement, target), target.size};

    // Python still holds the right-hand side, though it is usually about to drop it. So that it
    // need not be stored, it becomes a copy of the target afterwards. The same goes for `t` in
    // `x += t`, which cannot be recovered like that, and so is stored by the same kernel.
    const bool assigns = statement.kind == Node::Kind::assign && !target.stored()->is_exported();
    Node* value = assigns ? whole_result(statement, statement.operands.back()) : nullptr;
    const Node* also = nullptr;
    MemoryPtr also_memory;
    for (const MemoryPtr& result : pending_results()) {
        const Node* reader = node_in(*result);
        if (reader == nullptr || reader == value || !reads(*reader, written)) continue;
        const auto is_reader = [&](const Operand& it) {
            return whole_result(*value, it) == reader;
        };
        if (also == nullptr && value != nullptr && value->kind == Node::Kind::call &&
            std::ranges::any_of(value->operands, is_reader)) {
            also = reader;
            also_memory = result;
        } else {
            settle(*result);
        }
    }

    const PlanScope scope{plan_};
    while (true) {
        if (NodePtr obstacle = Planner(context, plan_).plan_statement(statement, also, value)) {
            evaluate(context, std::move(obstacle));
        } else if (also_memory && also_memory->is_deferred() &&
                   std::ranges::find(plan_.outputs, also_memory, &Output::memory) ==
                       plan_.outputs.end()) {
            compute(*also_memory);
        } else if (overwrites_own_input(written)) {
            for (Operand& operand : std::span(statement.operands).subspan(1))
                separate(context, statement, operand, written);
        } else if (arrange(context, statement)) {
            // Ctrl-C must not leave the target half written.
            const Operand& source = statement.operands.back();
            if (!takes_long() || source.pending() == nullptr) break;
            evaluate(context, source.node);
        }
    }
    launch();

    if (value == nullptr || value->value || statement.operands.back().node.get() != value) return;
    const bool is_constant = value->weight <= 2 && value->operands[0].kind != Operand::Kind::array;
    if (is_constant) return;
    value->kind = Node::Kind::convert;
    value->routine = nullptr;
    value->indexed.clear();
    value->lengths = std::move(statement.lengths);
    value->kept = statement.kept;
    value->operands.resize(1);
    value->operands[0] = std::move(statement.operands.front());
    value->weight = 2;
}

/// Makes an operand of a statement independent of the region that the statement writes.
void Scheduler::separate(const ContextPtr& context, const Node& statement, Operand& operand,
                         const Region& written) {
    if (operand.pending() != nullptr) return evaluate(context, operand.node);
    if (operand.stored() != written.memory) return;
    const auto copy = std::make_shared<Node>();
    copy->type = operand.type;
    copy->lengths = statement.lengths;
    copy->kept = statement.kept;
    copy->graph = statement.graph;
    copy->operands = {operand};
    evaluate(context, copy);
    const std::uint32_t size = stored_size(operand.type);
    operand = {.type = operand.type,
               .size = size,
               .memory = copy->value,
               .strides = layout::packed_view(statement.lengths, size).strides};
}

}  // namespace pumice::array
