#pragma once

#include <chrono>

namespace pumice::platform {

/// A LocalTime is a moment as the calendar and the clock of this machine's time zone show it.
struct LocalTime {
    /// Months and days count from 1.
    int year = 0, month = 0, day = 0;
    /// The time of day, in seconds after 00:00.
    double seconds = 0;
};

LocalTime local_time(std::chrono::system_clock::time_point moment);

}  // namespace pumice::platform
