#include "interrupt.hpp"

#include "platform/terminal.hpp"
#include "pumice/device.hpp"

namespace pumice::cli {

InterruptGuard::InterruptGuard() {
    set_interrupt_check(check_interrupt);
    platform::defer_stop_requests();
}

InterruptGuard::~InterruptGuard() { platform::allow_stop_requests(); }

void check_interrupt() {
    if (platform::stop_requested()) throw Interrupted{};
}

}  // namespace pumice::cli
