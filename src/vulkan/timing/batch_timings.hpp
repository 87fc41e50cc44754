#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "vulkan/device/api.hpp"
#include "vulkan/timing/profile_log.hpp"

namespace pumice::vulkan {

/// A BatchTimings holds a pair of timestamp queries for each command of one batch that a profile
/// times. The stream's lock guards it.
class BatchTimings {
public:
    /// Throws a FeatureError if the device has no timestamps.
    explicit BatchTimings(Context& context);
    BatchTimings(const BatchTimings&) = delete;
    BatchTimings& operator=(const BatchTimings&) = delete;
    ~BatchTimings();

    /// Makes the queries for this many more commands.
    void reserve(std::size_t commands);
    /// These two go before and after a command, whose time will be added to `logs`. The command
    /// waits for all earlier ones, so that no time is counted twice.
    void begin(VkCommandBuffer commands, const CommandLabel& label,
               std::vector<std::shared_ptr<ProfileLog>> logs);
    void end(VkCommandBuffer commands) const;

    bool empty() const { return timed_.empty(); }
    /// Passes the times to their logs, and forgets them. The batch must have finished.
    void deliver();

private:
    struct TimedCommand {
        /// This is a copy, since the pipeline may be destroyed before the times are read.
        std::string name;
        bool is_kernel = false;
        std::vector<std::shared_ptr<ProfileLog>> logs;
    };

    void write_timestamp(VkCommandBuffer commands, std::size_t query) const;

    Context* context_;
    std::vector<VkQueryPool> pools_;
    std::vector<TimedCommand> timed_;
};

}  // namespace pumice::vulkan
