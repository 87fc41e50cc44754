#pragma once

#include <memory>

#include "pumice/array.hpp"
#include "pumice/export.hpp"

namespace pumice {

namespace runtime {
class FutureState;
}

/// A Future is a read from the device that is under way. Later work does not change its result.
class PUMICE_API Future {
public:
    explicit Future(std::shared_ptr<runtime::FutureState> state) : state_(std::move(state)) {}

    /// Returns whether `result` would return without waiting for the device.
    bool done() const;
    /// Waits for the read to finish, and returns the data.
    Array result() const;

private:
    std::shared_ptr<runtime::FutureState> state_;
};

}  // namespace pumice
