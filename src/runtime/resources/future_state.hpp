#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "pumice/array.hpp"
#include "pumice/future.hpp"
#include "vulkan/memory/transfer.hpp"
#include "vulkan/stream/waiting_mutex.hpp"

namespace pumice::runtime {

class FutureState {
public:
    /// `finish` reads the snapshot into an array. It runs once, when the result is first wanted.
    using Finish = std::function<Array(const vulkan::Snapshot&)>;
    FutureState(vulkan::Snapshot snapshot, Finish finish);

    bool done();
    Array result();

private:
    std::shared_ptr<vulkan::Context> context_;
    vulkan::WaitingMutex mutex_{"Future"};
    std::optional<vulkan::Snapshot> snapshot_;
    Finish finish_;
    Array result_;
};

}  // namespace pumice::runtime
