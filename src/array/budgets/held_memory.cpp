#include "array/budgets/held_memory.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace pumice::array {
namespace {

using vulkan::MemoryPtr;

/// Deferred work may hold this many bytes, or else one buffer of any size.
constexpr std::uint64_t most_bytes_held = 64 * vulkan::mebibyte;

/// An Inputs lists, for each buffer that some Nodes read, the pointers by which they own it.
using Inputs = std::map<const vulkan::Memory*, std::set<const MemoryPtr*>>;

void list_inputs(const Node& node, Inputs& inputs) {
    for (const Operand& operand : node.operands) {
        if (const Node* source = operand.pending()) {
            list_inputs(*source, inputs);
        } else if (const vulkan::Memory* memory = operand.stored()) {
            inputs[memory].insert(operand.node ? &operand.node->value : &operand.memory);
        }
    }
}

}  // namespace

void HeldMemory::note_large(const MemoryPtr& memory) {
    const auto is_same = [&](const std::weak_ptr<vulkan::Memory>& known) {
        return !known.owner_before(memory) && !memory.owner_before(known);
    };
    if (std::ranges::any_of(recent_, is_same)) return;
    recent_[next_++ % recent_.size()] = memory;
    new_bytes_ += memory->size();
}

std::vector<MemoryPtr> HeldMemory::results_to_compute(std::span<const MemoryPtr> results) {
    new_bytes_ = 0;
    Inputs held;
    for (const MemoryPtr& result : results) list_inputs(*node_in(*result), held);
    std::erase_if(held, [](const auto& input) {
        return (*input.second.begin())->use_count() > std::ssize(input.second);
    });
    const auto bytes_held_of = [&](const Inputs& inputs) {
        std::uint64_t bytes = 0;
        for (const auto& input : inputs)
            bytes += held.contains(input.first) ? input.first->size() : 0;
        return bytes;
    };
    std::vector<MemoryPtr> chosen;
    if (held.size() < 2 || bytes_held_of(held) <= most_bytes_held) return chosen;
    for (const MemoryPtr& result : results) {
        Inputs own;
        list_inputs(*node_in(*result), own);
        if (bytes_held_of(own) >= result->size()) chosen.push_back(result);
    }
    return chosen;
}

}  // namespace pumice::array
