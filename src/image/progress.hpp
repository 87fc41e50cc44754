#pragma once

#include <chrono>

namespace pumice::image {

/// A progress bar on standard error, if that is a terminal and the work turns out to be long. It is
/// wiped away at the end.
class Progress {
public:
    explicit Progress(bool wanted);
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress();

    /// Says which share of the whole, from 0 to 1, later calls of `update` count through.
    void set_stage(double begin, double end);
    void update(double done);

private:
    using Clock = std::chrono::steady_clock;

    bool enabled_, shown_ = false;
    double begin_ = 0, end_ = 1;
    Clock::time_point start_, next_;
};

}  // namespace pumice::image
