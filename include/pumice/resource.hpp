#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "pumice/export.hpp"

namespace pumice {

namespace runtime {
class ResourceState;
}

/// Resource is the base of Buffer, Texture and Sampler: a handle to an object on a device. Copies
/// refer to the same object, which lives until the last handle is gone and the device has finished
/// with it.
class PUMICE_API Resource {
public:
    explicit Resource(std::shared_ptr<runtime::ResourceState> state) : state_(std::move(state)) {}

    /// Returns the name that debuggers and profilers show. A resource that was given no name takes
    /// the name of the first parameter that it is bound to. The parts of a Buffer share one name.
    std::string name() const;
    void set_name(std::string_view name) const;

    /// For pumice's internal use.
    const std::shared_ptr<runtime::ResourceState>& state() const { return state_; }

    bool operator==(const Resource&) const = default;

private:
    std::shared_ptr<runtime::ResourceState> state_;
};

}  // namespace pumice
