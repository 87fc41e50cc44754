#pragma once

#include <memory>
#include <utility>

namespace pumice {

namespace runtime {
class ResourceState;
}

/// What Buffer, Texture and Sampler share: a handle to something on a device. Copies refer to the
/// same thing, which lives until the last handle is gone and the device has finished with it.
class Resource {
public:
    explicit Resource(std::shared_ptr<runtime::ResourceState> state) : state_(std::move(state)) {}

    /// For pumice's own layers.
    const std::shared_ptr<runtime::ResourceState>& state() const { return state_; }

    bool operator==(const Resource&) const = default;

private:
    std::shared_ptr<runtime::ResourceState> state_;
};

}  // namespace pumice
