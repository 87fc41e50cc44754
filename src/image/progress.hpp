#pragma once

#include <chrono>

namespace pumice::image {

/// A progress bar on standard error. It appears only on a terminal and once the work has taken a
/// while, and is erased by the destructor.
class ProgressBar {
public:
    explicit ProgressBar(bool wanted);
    ProgressBar(const ProgressBar&) = delete;
    ProgressBar& operator=(const ProgressBar&) = delete;
    ~ProgressBar();

    /// Maps the following calls of `update` to this part of the bar, whose whole runs from 0 to 1.
    void set_range(double begin, double end);
    /// Reports the fraction of the current range that is done.
    void update(double done);

private:
    using Clock = std::chrono::steady_clock;

    bool enabled_, shown_ = false;
    double begin_ = 0, end_ = 1;
    Clock::time_point start_, next_;
};

}  // namespace pumice::image
