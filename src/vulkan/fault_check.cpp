#include "vulkan/fault_check.hpp"

#include <mutex>
#include <utility>
#include <vector>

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
    const std::scoped_lock lock(checks().mutex);
    for (const FaultCheck* each : checks().all) {
        if (each->stream_ == &stream) each->check_();
    }
}

}  // namespace pumice::vulkan
