#include "vulkan/tracked.hpp"

#include "vulkan/context.hpp"
#include "vulkan/process.hpp"

namespace pumice::vulkan {

void Tracked::retire(std::function<void(Context&)> destroy) const noexcept {
    if (!may_call_vulkan()) return;
    Stream& stream = context_->stream();
    stream.retire(stream.usage_of(*this).last_use, std::move(destroy));
}

}  // namespace pumice::vulkan
