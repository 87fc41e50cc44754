#include "platform/calendar.hpp"

#include <ctime>

namespace pumice::platform {

LocalTime local_time(std::chrono::system_clock::time_point moment) {
    const auto whole = std::chrono::floor<std::chrono::seconds>(moment);
    const std::time_t time = std::chrono::system_clock::to_time_t(whole);
    std::tm parts{};
#ifdef _WIN32
    localtime_s(&parts, &time);
#else
    localtime_r(&time, &parts);
#endif
    const double fraction = std::chrono::duration<double>(moment - whole).count();
    return {parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday,
            (parts.tm_hour * 60 + parts.tm_min) * 60 + parts.tm_sec + fraction};
}

}  // namespace pumice::platform
