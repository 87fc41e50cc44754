#include "runtime/buffers/small_transfers.hpp"

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "runtime/buffers/word_descriptor.hpp"
#include "runtime/kernel/builtin_kernel.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "support/checked.hpp"
#include "support/embedded.hpp"

namespace pumice::runtime {
namespace {

using vulkan::Region;

constexpr std::uint64_t max_shader_copy_bytes = 65536;
/// Building the shader takes milliseconds, which a program with few transfers never wins back.
constexpr std::uint64_t copies_before_building = 32;

/// A CopyKernel is a device's pipeline for copy_words.wgsl, which is built once enough small
/// transfers have been made.
class CopyKernel {
public:
    explicit CopyKernel(Device device) : device_(std::move(device)) {}

    /// Counts one transfer, and returns whether `copy` may be called. It never waits for another
    /// thread that is building the pipeline, since the caller may hold a lock which that one needs.
    bool is_ready() {
        if (is_built_.load(std::memory_order_acquire)) return true;
        if (transfers_++ != copies_before_building) return false;
        try {
            // Profiles list the shader under the name of the command that it stands in for.
            const Shader shader(embedded("runtime/copy_words.wgsl"), {.name = "copy buffer.wgsl"});
            kernel_ = transfer_kernel(shader, {.device = device_});
        } catch (...) {
            transfers_ = 0;
            throw;
        }
        is_built_.store(true, std::memory_order_release);
        return true;
    }

    /// Records a copy of `source`, rounded up to whole words, to `target` from `offset` on.
    void copy(const Region& source, vulkan::Memory& target, std::uint64_t offset) const {
        const std::uint64_t size = round_up(source.size, 4);
        const WordDescriptor from({source.memory, source.offset, size}),
            to({&target, offset, size});
        const std::array starts{from.first, to.first};
        vulkan::Arguments arguments{.descriptors = {from.descriptor, to.descriptor},
                                    .push_constants = std::vector<std::byte>(sizeof starts),
                                    .uses = {{source.memory, vulkan::StageGroup::compute, false},
                                             {&target, vulkan::StageGroup::compute, true}}};
        std::memcpy(arguments.push_constants.data(), starts.data(), sizeof starts);
        Executable& executable = *kernel_->state()->executable;
        executable.dispatch(
            arguments, {divide_up(size / 4, executable.program.entry.workgroup_size[0]), 1, 1});
    }

private:
    Device device_;
    std::atomic<std::uint64_t> transfers_ = 0;
    std::atomic<bool> is_built_ = false;
    std::optional<Kernel> kernel_;
};

/// Returns the kernel that is to copy this region of device memory, or null if a command should.
const CopyKernel* copy_kernel_for(const Region& region) {
    const vulkan::Memory& memory = *region.memory;
    if (memory.mapped() != nullptr || region.size == 0 || region.size > max_shader_copy_bytes ||
        region.offset % 4 != 0 || !memory.allows_transfer_shaders() ||
        vulkan::Recording::active() != nullptr ||
        memory.context()->stream().has_exclusive_access()) {
        return nullptr;
    }
    auto& kernel = Device(memory.context()).attachment<CopyKernel>();
    return kernel.is_ready() ? &kernel : nullptr;
}

}  // namespace

void read_back(const Region& source, const vulkan::Consumer& consumer) {
    const vulkan::Consumer consume = vulkan::noting_addresses(source, consumer);
    const CopyKernel* kernel = copy_kernel_for(source);
    if (kernel == nullptr) return vulkan::download(source, consume);
    vulkan::download_by_shader(
        source.memory->context(), source.size,
        [&](vulkan::Memory& staging) { kernel->copy(source, staging, 0); }, consume);
}

void write_region(const Region& target, const vulkan::Producer& produce) {
    // Only a command can replace contents that a graph or a failed write has left unreadable.
    const vulkan::Contents contents = target.memory->contents();
    const bool is_readable =
        contents == vulkan::Contents::defined || contents == vulkan::Contents::undefined;
    const CopyKernel* kernel =
        is_readable && target.size % 4 == 0 ? copy_kernel_for(target) : nullptr;
    if (kernel == nullptr) return vulkan::upload(target, produce);
    const auto& context = target.memory->context();
    const auto staging = vulkan::Memory::make(context, vulkan::MemoryKind::staging, target.size);
    produce(0, {staging->mapped(), target.size});
    kernel->copy({staging.get(), 0, target.size}, *target.memory, target.offset);
    context->count_upload(target.size);
}

}  // namespace pumice::runtime
