#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "pumice/device.hpp"
#include "pumice/interface.hpp"
#include "pumice/value.hpp"
#include "vulkan/pipeline/descriptors.hpp"

namespace pumice::runtime {

/// The base of what a Resource handle refers to.
class ResourceState {
public:
    virtual ~ResourceState() = default;

    virtual const std::shared_ptr<vulkan::Context>& context() const = 0;
    /// For messages: "a Buffer", "a Texture".
    virtual std::string_view noun() const = 0;
};

/// A BindingError unless `resource`, which is given for `name`, is on this device.
void require_same_device(const ResourceState& resource, const Device& device,
                         std::string_view name);

/// What one descriptor is bound to. Making one checks the value against the parameter. It stands
/// for that value for good, so that kernels can share it.
class Binding {
public:
    /// A descriptor, and the objects that it names.
    struct Argument {
        vulkan::Descriptor descriptor{};
        std::shared_ptr<vulkan::Tracked> resource{};
        /// The sampler of a combined texture.
        std::shared_ptr<vulkan::Tracked> sampler{};
    };

    explicit Binding(Value value, std::uint64_t size = 0) : value_(std::move(value)), size_(size) {}
    virtual ~Binding() = default;

    /// The value that was bound.
    const Value& value() const { return value_; }
    /// The bytes that the shader sees, if it is of a block.
    std::uint64_t size() const { return size_; }

    /// Whether it stands for an array that is not on the device. Then `argument` is called for each
    /// dispatch, to copy it there, and `write_back` after each one.
    virtual bool live() const { return false; }
    /// What `write_back` stores into, if two of them must not share memory.
    virtual const Array* output() const { return nullptr; }
    virtual Argument argument() const = 0;
    virtual void write_back(const Argument& /*argument*/) const {}

private:
    Value value_;
    std::uint64_t size_;
};

/// To something that stays on the device.
class FixedBinding final : public Binding {
public:
    FixedBinding(Value value, Argument argument, std::uint64_t size = 0)
        : Binding(std::move(value), size), argument_(std::move(argument)) {}

    Argument argument() const override { return argument_; }

private:
    Argument argument_;
};

using BindingPtr = std::shared_ptr<const Binding>;

/// Binds `value` to a texture, a sampler or a texel buffer.
BindingPtr bind_image(const Parameter& parameter, const Value& value, const Device& device);

}  // namespace pumice::runtime
