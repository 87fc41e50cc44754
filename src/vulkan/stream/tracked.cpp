#include "vulkan/stream/tracked.hpp"

#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::vulkan {

std::string Tracked::name() const {
    require_vulkan();
    std::string name;
    context_->stream().with_queue([&](VkQueue) { name = name_; });
    return name;
}

void Tracked::set_name(std::string_view name) {
    require_vulkan();
    context_->stream().with_queue([&](VkQueue) {
        name_ = name;
        named_ = !name.empty();
        label(name_);
    });
}

void Tracked::retire(std::function<void(Context&)> destroy, std::uint64_t bytes) const noexcept {
    if (!may_call_vulkan()) return;
    Stream& stream = context_->stream();
    stream.retire(stream.usage_of(*this).last_use, std::move(destroy), bytes);
}

}  // namespace pumice::vulkan
