#include "vulkan/timing/batch_timings.hpp"

#include <algorithm>
#include <utility>

#include "vulkan/device/context.hpp"
#include "vulkan/timing/timestamps.hpp"

namespace pumice::vulkan {
namespace {

constexpr std::uint32_t queries_per_pool = 256;

}  // namespace

BatchTimings::BatchTimings(Context& context) : context_(&context) {
    require_timestamps(context.physical(), "A profile");
}

BatchTimings::~BatchTimings() {
    const DeviceApi& api = context_->api();
    for (VkQueryPool pool : pools_) api.DestroyQueryPool(api.device, pool, nullptr);
}

void BatchTimings::reserve(std::size_t commands) {
    while (pools_.size() * queries_per_pool < 2 * (timed_.size() + commands))
        pools_.push_back(make_timestamp_pool(context_->api(), queries_per_pool, "profile work"));
}

void BatchTimings::begin(VkCommandBuffer commands, const CommandLabel& label,
                         std::vector<std::shared_ptr<ProfileLog>> logs) {
    reserve(1);
    const DeviceApi& api = context_->api();
    const std::size_t query = 2 * timed_.size();
    timed_.push_back({std::string(label.name), label.is_kernel, std::move(logs)});
    if (query % queries_per_pool == 0)
        api.CmdResetQueryPool(commands, pools_[query / queries_per_pool], 0, queries_per_pool);
    api.CmdPipelineBarrier(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                           VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, 0, 0, nullptr, 0, nullptr, 0,
                           nullptr);
    write_timestamp(commands, query);
}

void BatchTimings::end(VkCommandBuffer commands) const {
    write_timestamp(commands, (2 * timed_.size()) - 1);
}

void BatchTimings::write_timestamp(VkCommandBuffer commands, std::size_t query) const {
    context_->api().CmdWriteTimestamp(commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT,
                                      pools_[query / queries_per_pool],
                                      static_cast<std::uint32_t>(query % queries_per_pool));
}

void BatchTimings::deliver() {
    std::vector<std::uint64_t> ticks(2 * timed_.size());
    for (std::size_t first = 0; first < ticks.size(); first += queries_per_pool) {
        const std::size_t count = std::min<std::size_t>(queries_per_pool, ticks.size() - first);
        read_timestamps(context_->api(), pools_[first / queries_per_pool], {&ticks[first], count},
                        "read a profile");
    }
    const std::uint64_t* pair = ticks.data();
    for (const TimedCommand& command : std::exchange(timed_, {})) {
        for (const std::shared_ptr<ProfileLog>& log : command.logs)
            log->add(*context_, {command.name, command.is_kernel}, pair[0], pair[1]);
        pair += 2;
    }
}

}  // namespace pumice::vulkan
