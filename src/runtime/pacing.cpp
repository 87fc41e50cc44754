#include "runtime/pacing.hpp"

#include <utility>

#include "vulkan/device/context.hpp"

namespace pumice::runtime {

Pacer::Pacer(Device device) : device_(std::move(device)) {}

void Pacer::step() {
    vulkan::Stream& stream = device_.context()->stream();
    const vulkan::Ticket batch = stream.record([](vulkan::Encoder&) {});
    stream.flush();
    stream.wait(std::exchange(last_batch_, batch));
}

}  // namespace pumice::runtime
