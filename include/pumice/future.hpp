#pragma once

#include <memory>

#include "pumice/array.hpp"
#include "pumice/export.hpp"

namespace pumice {

namespace runtime {
class FutureState;
}

/// A read that is under way. Later work does not change what it gives.
class PUMICE_API Future {
public:
    explicit Future(std::shared_ptr<runtime::FutureState> state) : state_(std::move(state)) {}

    /// Whether `result` would return without waiting for the device.
    bool done() const;
    Array result() const;

private:
    std::shared_ptr<runtime::FutureState> state_;
};

}  // namespace pumice
