#include "pumice/timer.hpp"

#include "vulkan/timing/timestamps.hpp"

namespace pumice {

Timer::Timer(const Device& device)
    : timestamps_(std::make_shared<vulkan::Timestamps>(device.context())) {
    start();
}

void Timer::start() const { timestamps_->start(); }
void Timer::stop() const { timestamps_->stop(); }
double Timer::seconds() const { return timestamps_->seconds(); }

}  // namespace pumice
