// The host never sees the counts of an indirect dispatch, and Vulkan leaves it undefined what those
// beyond the device's limit do. So a shader checks them, and leaves word for the host.

#include "runtime/kernel/indirect.hpp"

#include <atomic>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "pumice/error.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "runtime/kernel/own_kernel.hpp"
#include "runtime/resources/bound_words.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"
#include "vulkan/stream/fault_check.hpp"

namespace pumice::runtime {
namespace {

using Counts = std::array<std::uint32_t, 3>;

/// The shader's push constants.
struct Request {
    Counts most;
    std::uint32_t first;
};

class CountChecker {
public:
    explicit CountChecker(const Device& device)
        : kernel_(own_kernel(
              Shader(embedded("runtime/check_counts.wgsl"), {.name = "check_counts.wgsl"}),
              {.device = device})),
          refused_(vulkan::Memory::make(device.context(), vulkan::MemoryKind::snapshot,
                                        sizeof(Counts))) {
        std::memset(refused_->mapped(), 0, sizeof(Counts));
        reporter_.emplace(device.context()->stream(), [this] { report(); });
    }

    vulkan::MemoryPtr check(const vulkan::Region& source, const Counts& most) const {
        vulkan::Memory& memory = *source.memory;
        const auto [words, first] = BoundWords({&memory, source.offset, sizeof(Counts)});
        const Request request{most, first};
        auto passed =
            vulkan::Memory::make(memory.context(), vulkan::MemoryKind::device, sizeof(Counts));
        vulkan::Arguments arguments{.descriptors = {words, passed->descriptor(0, sizeof(Counts)),
                                                    refused_->descriptor(0, sizeof(Counts))},
                                    .push_constants = std::vector<std::byte>(sizeof request),
                                    .uses = {{&memory, vulkan::Engine::compute, false},
                                             {passed.get(), vulkan::Engine::compute, true},
                                             {refused_.get(), vulkan::Engine::compute, true}},
                                    .pointers = {}};
        std::memcpy(arguments.push_constants.data(), &request, sizeof request);
        kernel_.state()->executable->dispatch(arguments, {1, 1, 1});
        return passed;
    }

private:
    void report() const {
        auto* words = reinterpret_cast<std::uint32_t*>(refused_->mapped());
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
    vulkan::MemoryPtr refused_;
    std::optional<vulkan::FaultCheck> reporter_;
};

}  // namespace

vulkan::MemoryPtr checked_counts(const vulkan::Region& source, const Counts& most) {
    return Device(source.memory->context()).attachment<CountChecker>().check(source, most);
}

}  // namespace pumice::runtime
