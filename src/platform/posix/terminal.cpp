#include "platform/terminal.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace pumice::platform {
namespace {

/// A signal that asks the process to stop, and what it did before it was deferred.
struct StopSignal {
    int number;
    struct sigaction previous{};
};

std::array<StopSignal, 2> stop_signals{{{SIGINT}, {SIGTERM}}};
/// How many calls of `defer_stop_requests` are in force.
int deferrals = 0;
std::atomic<int> caught{0};

}  // namespace

bool stderr_is_terminal() { return isatty(STDERR_FILENO) != 0; }

bool write_text(std::FILE* stream, std::string_view text) {
    return std::fwrite(text.data(), 1, text.size(), stream) == text.size();
}

void defer_stop_requests() {
    if (deferrals++ != 0) return;
    for (StopSignal& signal : stop_signals) {
        sigaction(signal.number, nullptr, &signal.previous);
        if (signal.previous.sa_handler == SIG_IGN) continue;
        struct sigaction action{};
        action.sa_handler = [](int number) { caught = number; };
        action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
        sigaction(signal.number, &action, nullptr);
    }
}

void allow_stop_requests() {
    if (--deferrals != 0) return;
    for (const StopSignal& signal : stop_signals)
        sigaction(signal.number, &signal.previous, nullptr);
}

bool stop_requested() { return caught != 0; }

void obey_stop_request() {
    static_cast<void>(std::fflush(nullptr));
    static_cast<void>(std::raise(caught));
    std::_Exit(128 + caught);
}

}  // namespace pumice::platform
