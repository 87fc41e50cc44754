#include "vulkan/timing/timestamps.hpp"

#include <array>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"

namespace pumice::vulkan {

void require_timestamps(const PhysicalDevice& device, std::string_view user) {
    if (device.queue.timestampValidBits == 0)
        throw FeatureError(
            text::cat(user, " needs timestamps, which ", device.info.name, " lacks."));
}

VkQueryPool make_timestamp_pool(const DeviceApi& api, std::uint32_t count,
                                std::string_view action) {
    VkQueryPoolCreateInfo info{VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO};
    info.queryType = VK_QUERY_TYPE_TIMESTAMP;
    info.queryCount = count;
    VkQueryPool pool = VK_NULL_HANDLE;
    check(api.CreateQueryPool(api.device, &info, nullptr, &pool), action);
    return pool;
}

void read_timestamps(const DeviceApi& api, VkQueryPool pool, std::span<std::uint64_t> ticks,
                     std::string_view action) {
    check(api.GetQueryPoolResults(api.device, pool, 0, static_cast<std::uint32_t>(ticks.size()),
                                  ticks.size_bytes(), ticks.data(), sizeof ticks[0],
                                  VK_QUERY_RESULT_64_BIT),
          action);
}

double seconds_between(std::uint64_t begin, std::uint64_t end, const PhysicalDevice& device) {
    const std::uint64_t mask = ~std::uint64_t{0} >> (64 - device.queue.timestampValidBits);
    const std::uint64_t ticks = (end - begin) & mask;
    // A counter of 64 bits never wraps around, so this is a timestamp that came slightly early.
    if (ticks >> 63 != 0) return 0;
    return static_cast<double>(ticks) * device.properties.limits.timestampPeriod * 1e-9;
}

Timestamps::Timestamps(std::shared_ptr<Context> context) : TrackedResource(std::move(context)) {
    require_vulkan();
    require_timestamps(this->context()->physical(), "A Timer");
    // NOLINTNEXTLINE(cppcoreguidelines-prefer-member-initializer): the checks come first.
    queries_ = make_timestamp_pool(this->context()->api(), 2, "make a Timer");
}

void Timestamps::destroy_objects() noexcept {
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
        read_timestamps(context()->api(), queries_, ticks, "read a Timer");
    });
    return seconds_between(ticks[0], ticks[1], context()->physical());
}

}  // namespace pumice::vulkan
