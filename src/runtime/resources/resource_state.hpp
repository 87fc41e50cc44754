#pragma once

#include <memory>
#include <string_view>

#include "pumice/device.hpp"
#include "pumice/resource.hpp"

namespace pumice::runtime {

/// The object behind a public Resource handle. Buffers, textures, samplers and CUDA tensors each
/// have a subclass.
class ResourceState {
public:
    virtual ~ResourceState() = default;

    /// Returns the context of the device that owns the resource.
    virtual const std::shared_ptr<vulkan::Context>& context() const = 0;
    /// Returns what error messages call this kind of resource, such as "a Buffer".
    virtual std::string_view noun() const = 0;
};

/// Throws a BindingError unless `resource` belongs to `device`. The message calls it `name`.
void require_same_device(const ResourceState& resource, const Device& device,
                         std::string_view name);

}  // namespace pumice::runtime
