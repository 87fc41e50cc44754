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
#include <vector>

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

/// The error messages that tags stand for, on all devices.
class Messages {
public:
    static Messages& shared() {
        // It is never destroyed, since a device may report at exit.
        static auto* const messages = new Messages;
        return *messages;
    }

    /// Returns a message's tag. That is a hash, since a counter would make the code differ between
    /// runs, and so miss caches.
    std::uint32_t tag_of(const std::string& message) {
        const std::uint32_t tag =
            static_cast<std::uint32_t>(std::hash<std::string>()(message)) | 1U;
        const std::scoped_lock lock(mutex_);
        messages_.try_emplace(tag, message);
        return tag;
    }

    std::string message_of(std::uint32_t tag) {
        const std::scoped_lock lock(mutex_);
        return messages_[tag];
    }

private:
    std::mutex mutex_;
    std::map<std::uint32_t, std::string> messages_;
};

/// The LoopReport of one device, which lies in mapped memory and is looked at after each wait.
class LoopMonitor {
public:
    explicit LoopMonitor(const Device& device)
        : memory_(vulkan::Memory::make(device.context(), vulkan::MemoryKind::snapshot,
                                       sizeof(spirv::LoopReport))),
          report_(std::construct_at(reinterpret_cast<spirv::LoopReport*>(memory_->mapped()))) {
        fault_check_.emplace(device.context()->stream(), [this] { throw_if_reported(); });
    }

    /// Returns the buffer to which shaders write tags.
    vulkan::Memory& buffer() const { return *memory_; }

private:
    void throw_if_reported() const {
        const std::uint32_t tag = std::atomic_ref(report_->tag).exchange(0);
        if (tag != 0) throw LimitError(Messages::shared().message_of(tag));
    }

    vulkan::MemoryPtr memory_;
    spirv::LoopReport* report_;
    std::optional<vulkan::FaultCheck> fault_check_;
};

/// Returns the tag with which a shader reports that the driver has cut a loop short, or 0 if this
/// driver does not.
std::uint32_t driver_tag(const DeviceInfo& device, const std::string& shader) {
    if (!limits_loops(device)) return 0;
    return Messages::shared().tag_of(text::cat(
        "The results of ", shader, " are not to be trusted: ", device.driver,
        " ends a thread's loops after 65,535 iterations in all, and it reached that limit.\n"
        "  Update to Mesa 25.0 or later, choose another device, or spread the work over more "
        "threads or dispatches."));
}

}  // namespace

bool LoopCheck::is_needed(const spirv::Program& program, const DeviceInfo& device) {
    return (limits_loops(device) && spirv::has_loops(program)) ||
           !spirv::overrun_flags(program).empty();
}

LoopCheck::LoopCheck(Device device, const std::string& shader)
    : device_(std::move(device)), tag_(driver_tag(device_.info(), shader)) {}

spirv::Program LoopCheck::instrument(spirv::Program program) const {
    std::vector<spirv::OverrunFlag> flags = spirv::overrun_flags(program);
    for (spirv::OverrunFlag& flag : flags) flag.tag = Messages::shared().tag_of(flag.message);
    return spirv::with_loop_check(std::move(program), tag_, flags);
}

void LoopCheck::add_to(vulkan::Arguments& arguments, vulkan::StageGroup stages) const {
    // The monitor is not fetched sooner, since pipelines are built while other attachments are.
    vulkan::Memory& memory = device_.attachment<LoopMonitor>().buffer();
    arguments.descriptors.push_back(memory.descriptor(0, sizeof(spirv::LoopReport)));
    arguments.uses.push_back({&memory, stages, true});
}

}  // namespace pumice::runtime
