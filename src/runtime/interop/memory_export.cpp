#include "runtime/interop/memory_export.hpp"

#include <functional>
#include <map>
#include <mutex>
#include <utility>

#include "cuda/interop.hpp"
#include "pumice/error.hpp"
#include "vulkan/device/process.hpp"
#include "vulkan/stream/recording.hpp"

namespace pumice::runtime {
namespace {

struct ExportTable {
    std::mutex mutex;
    /// The order is descending, so that `lower_bound` finds the export at or below an address.
    std::map<std::uintptr_t, std::weak_ptr<MemoryExport>, std::greater<>> by_address;
};

ExportTable& exports() {
    static auto* const all = new ExportTable;  // Tensors may be dropped after the statics are gone.
    return *all;
}

}  // namespace

ExportTarget export_target_of(const vulkan::Memory& memory) {
    if (memory.mapped() != nullptr) return ExportTarget::host;
    if (memory.is_wrapped()) return ExportTarget::none;
    try {
        cuda::Interop::of(*memory.context());
        return ExportTarget::cuda;
    } catch (const FeatureError&) {
        return ExportTarget::none;
    }
}

std::uint64_t cuda_address_of(const vulkan::Memory& memory) {
    return cuda::Interop::of(*memory.context()).address_of(memory);
}

std::shared_ptr<MemoryExport> MemoryExport::make(const vulkan::MemoryPtr& memory) {
    vulkan::require_vulkan();
    const std::uintptr_t address = memory->mapped() != nullptr
                                       ? reinterpret_cast<std::uintptr_t>(memory->mapped())
                                       : cuda_address_of(*memory);
    std::shared_ptr<MemoryExport> exported;
    {
        const std::scoped_lock lock(exports().mutex);
        std::weak_ptr<MemoryExport>& known = exports().by_address[address];
        exported = known.lock();
        if (!exported) known = exported = std::make_shared<MemoryExport>(memory, address);
    }
    memory->before_write();
    // The other library writes at once, even if this thread is recording a graph.
    const vulkan::Recording::Pause outside_graph;
    memory->before_write();
    memory->wait_until_unused();
    return exported;
}

std::shared_ptr<MemoryExport> MemoryExport::find(std::uintptr_t address) {
    if (!vulkan::may_call_vulkan()) return nullptr;
    std::unique_lock lock(exports().mutex);
    const auto below = exports().by_address.lower_bound(address);
    std::shared_ptr<MemoryExport> exported =
        below != exports().by_address.end() ? below->second.lock() : nullptr;
    lock.unlock();
    return exported && address - exported->address_ < exported->memory_->size() ? exported
                                                                                : nullptr;
}

MemoryExport::MemoryExport(vulkan::MemoryPtr memory, std::uintptr_t address)
    : memory_(std::move(memory)), address_(address) {
    memory_->begin_sharing();
}

MemoryExport::~MemoryExport() {
    if (!vulkan::may_call_vulkan()) return;
    memory_->end_sharing();
    const std::scoped_lock lock(exports().mutex);
    const auto entry = exports().by_address.find(address_);
    if (entry != exports().by_address.end() && entry->second.expired())
        exports().by_address.erase(entry);
}

}  // namespace pumice::runtime
