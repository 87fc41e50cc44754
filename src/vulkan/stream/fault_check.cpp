#include "vulkan/stream/fault_check.hpp"

#include <cstdio>
#include <exception>
#include <mutex>
#include <utility>
#include <vector>

#include "platform/terminal.hpp"
#include "vulkan/device/open_contexts.hpp"

namespace pumice::vulkan {
namespace {

struct Checks {
    std::mutex mutex;
    std::vector<const FaultCheck*> all;
};

Checks& checks() {
    static auto* const checks = new Checks;  // Devices may close after the statics are gone.
    return *checks;
}

thread_local FaultCheck::Suppression* innermost_suppression = nullptr;

}  // namespace

FaultCheck::FaultCheck(const Stream& stream, std::function<void()> check)
    : stream_(&stream), check_(std::move(check)) {
    const std::scoped_lock lock(checks().mutex);
    checks().all.push_back(this);
}

FaultCheck::~FaultCheck() {
    const std::scoped_lock lock(checks().mutex);
    std::erase(checks().all, this);
}

void FaultCheck::run_all(const Stream& stream) {
    if (innermost_suppression != nullptr) {
        innermost_suppression->missed = true;
        return;
    }
    std::vector<const FaultCheck*> due;
    {
        const std::scoped_lock lock(checks().mutex);
        for (const FaultCheck* each : checks().all) {
            if (each->stream_ == &stream) due.push_back(each);
        }
    }
    for (const FaultCheck* each : due) each->check_();
}

void FaultCheck::finish_all() noexcept {
    for (const auto& context : open_contexts()) {
        try {
            if (!context->stream().lost()) run_all(context->stream());
        } catch (const std::exception& fault) {
            write_late_fault(fault.what());
        } catch (...) {
            return;  // The wait was interrupted.
        }
    }
}

FaultCheck::Suppression::Suppression() : outer_(std::exchange(innermost_suppression, this)) {}
FaultCheck::Suppression::~Suppression() { innermost_suppression = outer_; }

void write_late_fault(const char* message) noexcept {
    for (const char* part : {"pumice: ", message, "\n"}) platform::write_text(stderr, part);
}

}  // namespace pumice::vulkan
