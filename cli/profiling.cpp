#include "profiling.hpp"

#include <utility>

#include "collector.hpp"
#include "interrupt.hpp"
#include "output.hpp"

namespace pumice::cli {

void ProfileArgument::declare(Arguments& arguments) {
    arguments.push_back({"--profile", "[FILE.json]", &trace_,
                         "Show device time by kernel, and save a Chrome trace if named"});
}

void ProfileArgument::prepare(const OutputArguments& outputs) const {
    if (!trace_ || trace_->empty()) return;
    outputs.prepare(*trace_);
    check_writable(*trace_);
}

void ProfileArgument::start(const Device& device) {
    if (trace_) profile_.emplace(device);
}

void ProfileArgument::report() {
    const std::optional<Profile> profile = std::exchange(profile_, {});
    if (!profile || !trace_) return;
    profile->stop();
    print_error(profile->table());
    if (trace_->empty()) return;
    const InterruptGuard interrupt_guard;
    profile->save(*trace_);
}

}  // namespace pumice::cli
