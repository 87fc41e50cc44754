#include "vulkan/timing/profile_log.hpp"

#include "vulkan/device/context.hpp"
#include "vulkan/timing/timestamps.hpp"

namespace pumice::vulkan {
namespace {

struct ActiveLogs {
    std::mutex mutex;
    std::vector<std::shared_ptr<ProfileLog>> logs;
};

ActiveLogs& active_logs() {
    static auto* const active = new ActiveLogs;  // A Profile may be destroyed as the process exits.
    return *active;
}

}  // namespace

std::shared_ptr<ProfileLog> ProfileLog::start(const Context* context) {
    auto log = std::make_shared<ProfileLog>();
    log->context_ = context;
    ActiveLogs& active = active_logs();
    const std::scoped_lock lock(active.mutex);
    active.logs.push_back(log);
    active_count_ = active.logs.size();
    return log;
}

void ProfileLog::stop() {
    ActiveLogs& active = active_logs();
    const std::scoped_lock lock(active.mutex);
    std::erase_if(active.logs, [this](const auto& log) { return log.get() == this; });
    active_count_ = active.logs.size();
}

std::vector<std::shared_ptr<ProfileLog>> ProfileLog::active_for(const Context& context) {
    std::vector<std::shared_ptr<ProfileLog>> logs;
    if (!any_active()) return logs;
    ActiveLogs& active = active_logs();
    const std::scoped_lock lock(active.mutex);
    for (const std::shared_ptr<ProfileLog>& log : active.logs) {
        if (log->context_ == nullptr || log->context_ == &context) logs.push_back(log);
    }
    return logs;
}

void ProfileLog::add(Context& context, const CommandLabel& label, std::uint64_t begin,
                     std::uint64_t end) {
    const std::scoped_lock lock(mutex_);
    const PhysicalDevice& device = context.physical();
    auto& [totals, tracks, events] = results_;
    const auto [total, is_new_label] = total_by_label_.try_emplace(
        {std::string(label.name), label.is_kernel}, static_cast<std::uint32_t>(totals.size()));
    if (is_new_label) totals.push_back({std::string(label.name), label.is_kernel});
    const double seconds = seconds_between(begin, end, device);
    ++totals[total->second].calls;
    totals[total->second].seconds += seconds;
    if (events.size() == max_events) return;

    const auto [index, is_new_device] = track_by_stream_.try_emplace(
        context.stream().id(), static_cast<std::uint32_t>(tracks.size()));
    if (is_new_device) tracks.push_back({device.info.name, begin});
    // Adding up the steps keeps the timeline right when the device's counter wraps around.
    Track& track = tracks[index->second];
    track.latest_start += seconds_between(std::exchange(track.latest_tick, begin), begin, device);
    events.push_back({total->second, index->second, track.latest_start, seconds});
}

}  // namespace pumice::vulkan
