// A GPU runs copy commands on its copy engine, and switching to that engine and back takes longer
// than a small dispatch. So small reads are copied to host-visible memory by a compute shader.

#include "runtime/buffers/readback.hpp"

#include <atomic>
#include <cstring>
#include <mutex>
#include <optional>

#include "runtime/buffers/word_descriptor.hpp"
#include "runtime/kernel/builtin_kernel.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "support/checked.hpp"
#include "support/embedded.hpp"

namespace pumice::runtime {
namespace {

constexpr std::uint64_t max_shader_read_bytes = 16384;
/// Building the shader takes milliseconds, which a program that reads a few times never wins back.
constexpr std::uint64_t reads_before_building = 32;

/// A device's pipeline for copy_words.wgsl, which is built once enough small reads have been made.
class CopyKernel {
public:
    explicit CopyKernel(Device device) : device_(std::move(device)) {}

    /// Counts one read, and returns the pipeline, or null while there have been too few reads.
    Executable* executable() {
        if (++reads_ <= reads_before_building) return nullptr;
        std::call_once(building_, [&] {
            const Shader shader(embedded("runtime/copy_words.wgsl"), {.name = "copy_words.wgsl"});
            kernel_ = transfer_kernel(shader, {.device = device_});
        });
        return kernel_->state()->executable.get();
    }

private:
    Device device_;
    std::atomic<std::uint64_t> reads_ = 0;
    std::once_flag building_;
    std::optional<Kernel> kernel_;
};

}  // namespace

void read_back(const vulkan::Region& source, const vulkan::Consumer& consumer) {
    const vulkan::Consumer consume = vulkan::noting_addresses(source, consumer);
    vulkan::Memory& memory = *source.memory;
    const Device device(memory.context());
    const bool use_shader = memory.mapped() == nullptr && source.size > 0 &&
                            source.size <= max_shader_read_bytes && source.offset % 4 == 0 &&
                            vulkan::Recording::active() == nullptr &&
                            !memory.context()->stream().has_exclusive_access();
    Executable* copier = use_shader ? device.attachment<CopyKernel>().executable() : nullptr;
    if (copier == nullptr) return vulkan::download(source, consume);

    const std::uint64_t size = round_up(source.size, 4);
    const auto [words, first] = WordDescriptor({&memory, source.offset, size});
    const auto kind = device.context()->pool().kind_for_reading(vulkan::MemoryKind::staging);
    const auto staging = vulkan::Memory::make(device.context(), kind, size);
    vulkan::Arguments arguments{.descriptors = {words, staging->descriptor(0, size)},
                                .push_constants = std::vector<std::byte>(sizeof first),
                                .uses = {{&memory, vulkan::StageGroup::compute, false},
                                         {staging.get(), vulkan::StageGroup::compute, true}}};
    std::memcpy(arguments.push_constants.data(), &first, sizeof first);
    copier->dispatch(arguments,
                     {divide_up(size / 4, copier->program.entry.workgroup_size[0]), 1, 1});
    vulkan::download({staging.get(), 0, source.size}, consume);
}

}  // namespace pumice::runtime
