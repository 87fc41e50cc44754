#include "support/interrupt.hpp"

#include <atomic>
#include <chrono>

#include "pumice/device.hpp"

namespace pumice {
namespace {

using Clock = std::chrono::steady_clock;

/// The check may have to take an interpreter's lock, which is too slow to do at every call.
constexpr auto check_interval = std::chrono::milliseconds(50);

std::atomic<void (*)()> interrupt_check;

}  // namespace

void set_interrupt_check(void (*check)()) { interrupt_check = check; }

void check_interrupt() {
    thread_local Clock::time_point last;
    const auto check = interrupt_check.load();
    if (check == nullptr || Clock::now() - last < check_interval) return;
    last = Clock::now();
    check();
}

}  // namespace pumice
