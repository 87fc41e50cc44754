#pragma once

#include <chrono>

namespace pumice {

/// A progress bar on standard error. It appears only on a terminal and once the work has taken a
/// while, and is erased by the destructor.
class ProgressBar {
public:
    explicit ProgressBar(bool wanted);
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar();

    /// Reports the fraction of the work that is done.
    void update(double done);
    /// Erases the bar, so that a line can be printed. The next `update` may draw it again.
    void hide();

private:
    using Clock = std::chrono::steady_clock;

    bool enabled_, shown_ = false;
    Clock::time_point start_, next_;
};

}  // namespace pumice
