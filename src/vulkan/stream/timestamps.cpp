#include "vulkan/stream/timestamps.hpp"

#include <array>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::vulkan {

Timestamps::Timestamps(std::shared_ptr<Context> context) : TrackedResource(std::move(context)) {
    require_vulkan();
    const PhysicalDevice& device = this->context()->physical();
    if (device.queue.timestampValidBits == 0) {
        throw FeatureError(
            text::cat("A Timer needs timestamps, which ", device.info.name, " lacks."));
    }
    const DeviceApi& api = this->context()->api();
    VkQueryPoolCreateInfo info{VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO};
    info.queryType = VK_QUERY_TYPE_TIMESTAMP;
    info.queryCount = 2;
    check(api.CreateQueryPool(api.device, &info, nullptr, &queries_), "make a Timer");
}

Timestamps::~Timestamps() {
    destroy_when_unused([queries = queries_](Context& context) {
        context.api().DestroyQueryPool(context.api().device, queries, nullptr);
    });
}

void Timestamps::start() {
    Recording::forbid("start a Timer");
    const std::scoped_lock lock(mutex_);
    stop_ticket_ = 0;
    context()->finish_deferred_work();
    context()->stream().record([&](Encoder& encoder) {
        encoder.keep_alive(*this);
        encoder.api().CmdResetQueryPool(encoder.commands(), queries_, 0, 2);
        // Otherwise the work to be timed could overlap earlier work, and start before the
        // timestamp.
        encoder.full_barrier();
        encoder.api().CmdWriteTimestamp(encoder.commands(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                        queries_, 0);
    });
}

void Timestamps::stop() {
    const std::scoped_lock lock(mutex_);
    if (stop_ticket_ != 0) return;
    Recording::forbid("stop a Timer");
    context()->finish_deferred_work();
    stop_ticket_ = context()->stream().record([&](Encoder& encoder) {
        encoder.keep_alive(*this);
        // Vulkan orders the timestamp after this stage of all earlier commands. With the barrier,
        // that does not depend on how a driver maps the stage to its hardware.
        encoder.full_barrier();
        encoder.api().CmdWriteTimestamp(encoder.commands(), VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                        queries_, 1);
    });
    // If it stayed in the open batch, the timestamp would include whatever the host does next.
    context()->stream().flush();
}

double Timestamps::seconds() {
    stop();
    std::array<std::uint64_t, 2> ticks{};
    mutex_.during(context()->stream(), [&] {
        context()->stream().wait(stop_ticket_);
        const DeviceApi& api = context()->api();
        check(api.GetQueryPoolResults(api.device, queries_, 0, 2, sizeof ticks, ticks.data(),
                                      sizeof ticks[0], VK_QUERY_RESULT_64_BIT),
              "read a Timer");
    });
    const PhysicalDevice& device = context()->physical();
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - device.queue.timestampValidBits);
    return static_cast<double>((ticks[1] - ticks[0]) & mask) *
           device.properties.limits.timestampPeriod * 1e-9;
}

}  // namespace pumice::vulkan
