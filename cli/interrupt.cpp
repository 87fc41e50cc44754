#include "interrupt.hpp"

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "pumice/device.hpp"

namespace pumice::cli {
namespace {

std::atomic<int> caught{0};

void catch_once(int signal, struct sigaction& previous) {
    sigaction(signal, nullptr, &previous);
    if (previous.sa_handler == SIG_IGN) return;
    struct sigaction action{};
    action.sa_handler = [](int number) { caught = number; };
    action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
    sigaction(signal, &action, nullptr);
}

}  // namespace

CleanStop::CleanStop() {
    set_interrupt_check(check_interrupt);
    catch_once(SIGINT, on_interrupt_);
    catch_once(SIGTERM, on_terminate_);
}

CleanStop::~CleanStop() {
    sigaction(SIGINT, &on_interrupt_, nullptr);
    sigaction(SIGTERM, &on_terminate_, nullptr);
}

void check_interrupt() {
    if (caught != 0) throw Interrupted{};
}

void stop_as_interrupted() {
    static_cast<void>(std::fflush(nullptr));
    static_cast<void>(std::raise(caught));
    std::_Exit(128 + caught);
}

}  // namespace pumice::cli
