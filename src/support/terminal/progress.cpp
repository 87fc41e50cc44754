#include "support/terminal/progress.hpp"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>
#include <utility>

#include "platform/terminal.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

constexpr auto first_delay = std::chrono::milliseconds(500);
constexpr auto interval = std::chrono::milliseconds(100);
constexpr std::size_t bar_width = 30;

void redraw(const std::string& line) {
    static_cast<void>(std::fputs(text::cat("\r", line, "\033[K").c_str(), stderr));
}

}  // namespace

ProgressBar::ProgressBar(bool wanted)
    : enabled_(wanted && platform::stderr_is_terminal()),
      start_(Clock::now()),
      next_(start_ + first_delay) {}

ProgressBar::~ProgressBar() { hide(); }

void ProgressBar::hide() {
    if (std::exchange(shown_, false)) redraw("");
}

void ProgressBar::update(double done) {
    const Clock::time_point now = Clock::now();
    const double share = std::min(done, 1.0);
    if (!enabled_ || now < next_ || share <= 0) return;
    next_ = now + interval;
    shown_ = true;
    std::string bar(static_cast<std::size_t>(share * bar_width), '#');
    bar.resize(bar_width, '-');
    const double left = std::chrono::duration<double>(now - start_).count() * (1 - share) / share;
    redraw(text::cat("[", bar, "] ", static_cast<int>(share * 100), "%, ", std::lround(left),
                     " s left"));
}

}  // namespace pumice
