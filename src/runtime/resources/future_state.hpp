#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "pumice/array.hpp"
#include "pumice/future.hpp"
#include "vulkan/memory/transfer.hpp"
#include "vulkan/stream/interruptible_mutex.hpp"

namespace pumice::runtime {

/// The object behind a Future: a download that has been recorded, and may not have finished.
class FutureState {
public:
    /// A function that unpacks the downloaded bytes. The first call of `result` runs it.
    using Finish = std::function<Array(const vulkan::Snapshot&)>;
    FutureState(vulkan::Snapshot snapshot, Finish finish);

    /// Returns whether `result` would return without waiting.
    bool done();
    /// Waits for the download, and returns the same array at every call.
    Array result();

private:
    std::shared_ptr<vulkan::Context> context_;
    vulkan::InterruptibleMutex mutex_{"Future"};
    std::optional<vulkan::Snapshot> snapshot_;
    Finish finish_;
    Array result_;
};

}  // namespace pumice::runtime
