#pragma once

// Decides when deferred work runs: when its result is needed, when something is about to write to
// what it reads, and when it has grown too large.

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "array/budgets/held_memory.hpp"
#include "array/budgets/kernel_churn.hpp"
#include "array/launcher.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"
#include "vulkan/stream/interruptible_mutex.hpp"

namespace pumice::array {

/// The Scheduler holds all of one device's deferred work. One lock guards it and every Node. It
/// refers to results only weakly, so dropping a Buffer takes no lock, and drops its work.
class Scheduler final : public vulkan::DeferredWork {
public:
    using ContextPtr = std::shared_ptr<vulkan::Context>;

    explicit Scheduler(const Device& device);
    static Scheduler& of(const ContextPtr& context);

    /// Calls `work` with the lock held. The functions below need that, unless they are overrides.
    /// Launches do not wait for the device to catch up. That happens here, once the lock has been
    /// released, so that Ctrl-C and signal handlers find every Node in order.
    template <class Work>
    void locked(const Work& work) {
        vulkan::require_vulkan();
        bool is_ahead = false;
        mutex_.during(context_->stream(), [&] {
            const auto restore = [outer = holder](Scheduler* /*self*/) { holder = outer; };
            const std::unique_ptr<Scheduler, decltype(restore)> holding(this, restore);
            holder = this;
            work();
            is_ahead = launches_ >= launches_between_waits && !vulkan::Recording::active();
            if (is_ahead) launches_ = 0;
        });
        if (is_ahead) context_->stream().wait_for_room();
    }

    /// Throws a FeatureError unless the device `supports` the type.
    void require_support(Scalar type) const;

    /// Points an operand at the array in `memory`, or at its Node if that can be fused.
    void refer_to(const vulkan::MemoryPtr& memory, Operand& operand, bool must_be_stored = false);
    /// Returns deferred memory for the result of a new Node.
    vulkan::MemoryPtr defer(const ContextPtr& context, NodePtr node);
    /// Makes a new Node the contents of `memory`, if that is deferred and so holds nothing yet.
    bool redefine(const vulkan::MemoryPtr& memory, NodePtr node);
    /// Records an assignment or a scatter.
    void execute(const ContextPtr& context, Node& statement);

    void produce(vulkan::Memory& result) override;
    vulkan::MemoryPtr source_of_copy(vulkan::Memory& result, std::int64_t& offset) override;
    void before_writes(std::span<const vulkan::ResourceUse> uses) override;
    void finish() override;
    void abandon_graph() noexcept override;

private:
    static constexpr std::uint32_t launches_between_waits = 8;

    void adopt(const ContextPtr& context, Node& node);
    void shrink(const ContextPtr& context, Node& node);
    void evaluate_named_results(const ContextPtr& context, const Node& node, bool is_root);
    /// Returns the pending results of this thread's graph, or of the stream, oldest first.
    std::vector<vulkan::MemoryPtr> pending_results();

    /// Computes a result, unless that has been done.
    void compute(vulkan::Memory& result);
    /// Is like `compute`, for a result that the caller does not need.
    void settle(vulkan::Memory& result);

    void evaluate(const ContextPtr& context, NodePtr node);
    void evaluate_one_by_one(const ContextPtr& context, const Node& node);
    /// Arranges the Grid for the plan of `root`. Returns false if it has done a part of the work
    /// instead, as by splitting a reduction, so that the rest must be planned again.
    bool arrange(const ContextPtr& context, const Node& root);
    void split(const ContextPtr& context, const NodePtr& reduction, std::uint64_t parts);
    /// Returns whether the arranged plan runs for so long that Ctrl-C must be able to end it.
    bool takes_long() const;
    void launch();
    bool overwrites_own_input(const Region& written) const;
    void separate(const ContextPtr& context, const Node& statement, Operand& operand,
                  const Region& written);

    /// The Scheduler whose lock this thread holds.
    static thread_local Scheduler* holder;

    vulkan::Context* context_;
    vulkan::InterruptibleMutex mutex_{"device's array work"};
    std::vector<std::weak_ptr<vulkan::Memory>> pending_;
    std::size_t next_pruning_ = 0;
    /// This is false if `pending_` is empty, so that other commands can skip the lock.
    std::atomic<bool> has_pending_ = false;
    /// A bit for each Scalar that the device supports.
    std::uint32_t supported_ = 0;
    /// The number of launches since `locked` last let the device catch up.
    std::uint32_t launches_ = 0;
    HeldMemory held_;
    KernelChurn churn_;

    Plan plan_;
    Grid grid_;
    Launcher launcher_;
};

}  // namespace pumice::array
