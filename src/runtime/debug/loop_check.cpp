#include "runtime/debug/loop_check.hpp"

#include <atomic>
#include <charconv>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <utility>

#include "pumice/error.hpp"
#include "spirv/passes/loop_check.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/memory/memory.hpp"
#include "vulkan/stream/fault_check.hpp"

namespace pumice::runtime {
namespace {

/// Returns whether the driver is a lavapipe with a limit on loops. It calls itself, for example,
/// "llvmpipe Mesa 22.3.6 (LLVM 15.0.6)".
bool limits_loops(const DeviceInfo& device) {
    constexpr std::string_view prefix = "llvmpipe Mesa ";
    constexpr int first_unlimited = 25;
    const std::string& driver = device.driver;
    if (!driver.starts_with(prefix)) return false;
    int major = 0;
    std::from_chars(driver.data() + prefix.size(), driver.data() + driver.size(), major);
    return major < first_unlimited;
}

/// The LoopReport of one device, which lies in mapped memory and is looked at after each wait.
class LoopMonitor {
public:
    explicit LoopMonitor(const Device& device)
        : driver_(device.info().driver),
          memory_(vulkan::Memory::make(device.context(), vulkan::MemoryKind::snapshot,
                                       sizeof(spirv::LoopReport))),
          report_(std::construct_at(reinterpret_cast<spirv::LoopReport*>(memory_->mapped()))) {
        fault_check_.emplace(device.context()->stream(), [this] { throw_if_cut_short(); });
    }

    /// Notes the name that a tag stands for, and returns the buffer to which shaders write tags.
    vulkan::Memory& buffer_for(std::uint32_t tag, const std::string& shader) {
        const std::scoped_lock lock(mutex_);
        shaders_.try_emplace(tag, shader);
        return *memory_;
    }

private:
    void throw_if_cut_short() {
        const std::uint32_t tag = std::atomic_ref(report_->tag).exchange(0);
        if (tag == 0) return;
        const std::scoped_lock lock(mutex_);
        throw LimitError(text::cat(
            "The results of ", shaders_[tag], " are not to be trusted: ", driver_,
            " ends a thread's loops after 65,535 iterations in all, and it reached that limit.\n"
            "  Update to Mesa 25.0 or later, choose another device, or spread the work over more "
            "threads or dispatches."));
    }

    std::string driver_;
    vulkan::MemoryPtr memory_;
    spirv::LoopReport* report_;
    std::mutex mutex_;
    std::map<std::uint32_t, std::string> shaders_;
    std::optional<vulkan::FaultCheck> fault_check_;
};

}  // namespace

bool LoopCheck::is_needed(const spirv::Program& program, const DeviceInfo& device) {
    return limits_loops(device) && spirv::has_loops(program);
}

LoopCheck::LoopCheck(Device device, std::string shader)
    : device_(std::move(device)),
      shader_(std::move(shader)),
      tag_(static_cast<std::uint32_t>(std::hash<std::string>()(shader_)) | 1U) {}

spirv::Program LoopCheck::instrument(spirv::Program program) const {
    return spirv::with_loop_check(std::move(program), tag_);
}

void LoopCheck::add_to(vulkan::Arguments& arguments, vulkan::StageGroup stages) const {
    // The monitor is not fetched sooner, since pipelines are built while other attachments are.
    vulkan::Memory& memory = device_.attachment<LoopMonitor>().buffer_for(tag_, shader_);
    arguments.descriptors.push_back(memory.descriptor(0, sizeof(spirv::LoopReport)));
    arguments.uses.push_back({&memory, stages, true});
}

}  // namespace pumice::runtime
