// The host never sees the counts of an indirect dispatch, and counts beyond the device's limit are
// undefined behaviour in Vulkan. So a small shader validates them first, and records a bad count in
// mapped memory, where the host looks for it after each wait.

#include "runtime/kernel/indirect.hpp"

#include <atomic>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "pumice/error.hpp"
#include "runtime/buffers/word_descriptor.hpp"
#include "runtime/kernel/builtin_kernel.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"
#include "vulkan/stream/fault_check.hpp"

namespace pumice::runtime {
namespace {

using Counts = std::array<std::uint32_t, 3>;

/// The push constants of check_counts.wgsl.
struct PushConstants {
    Counts limits;
    std::uint32_t first;
};

/// The validating kernel of one device, with the buffer in which it records rejected counts.
class CountValidator {
public:
    explicit CountValidator(const Device& device)
        : kernel_(builtin_kernel(
              Shader(embedded("runtime/check_counts.wgsl"), {.name = "check_counts.wgsl"}),
              {.device = device})),
          rejected_(vulkan::Memory::make(device.context(), vulkan::MemoryKind::snapshot,
                                         sizeof(Counts))) {
        std::memset(rejected_->mapped(), 0, sizeof(Counts));
        fault_check_.emplace(device.context()->stream(), [this] { throw_if_rejected(); });
    }

    vulkan::MemoryPtr validate(const vulkan::Region& source, const Counts& limits) const {
        vulkan::Memory& memory = *source.memory;
        const auto [words, first] = WordDescriptor({&memory, source.offset, sizeof(Counts)});
        const PushConstants constants{limits, first};
        auto validated =
            vulkan::Memory::make(memory.context(), vulkan::MemoryKind::device, sizeof(Counts));
        vulkan::Arguments arguments{.descriptors = {words, validated->descriptor(0, sizeof(Counts)),
                                                    rejected_->descriptor(0, sizeof(Counts))},
                                    .push_constants = std::vector<std::byte>(sizeof constants),
                                    .uses = {{&memory, vulkan::StageGroup::compute, false},
                                             {validated.get(), vulkan::StageGroup::compute, true},
                                             {rejected_.get(), vulkan::StageGroup::compute, true}},
                                    .pointers = {}};
        std::memcpy(arguments.push_constants.data(), &constants, sizeof constants);
        kernel_.state()->executable->dispatch(arguments, {1, 1, 1});
        return validated;
    }

private:
    void throw_if_rejected() const {
        auto* words = reinterpret_cast<std::uint32_t*>(rejected_->mapped());
        std::vector<std::string> faults;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const std::atomic_ref word(words[axis]);
            const std::uint32_t count = word.load() != 0 ? word.exchange(0) : 0;
            if (count != 0) faults.push_back(text::cat(count, " workgroups in ", "xyz"[axis]));
        }
        if (faults.empty()) return;
        const DeviceInfo& device = kernel_.device().info();
        const auto [x, y, z] = device.limits.max_workgroup_count;
        throw LimitError(text::cat(
            "An earlier indirect dispatch did not run: it asked for ", text::join(faults), ", but ",
            device.name, " allows ", x, "x", y, "x", z,
            " (maxComputeWorkGroupCount), with at most 2^32 threads on an axis.\n  Spread the "
            "work over more axes, or use dispatch, which splits a grid."));
    }

    Kernel kernel_;
    vulkan::MemoryPtr rejected_;
    std::optional<vulkan::FaultCheck> fault_check_;
};

}  // namespace

vulkan::MemoryPtr validated_counts(const vulkan::Region& source, const Counts& limits) {
    return Device(source.memory->context()).attachment<CountValidator>().validate(source, limits);
}

}  // namespace pumice::runtime
