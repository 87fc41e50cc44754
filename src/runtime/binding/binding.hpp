#pragma once

// A Binding is a value that has been checked against one shader parameter, and that can produce the
// parameter's descriptor. It is resident or staged:
//
// - A resident binding, such as that of a Buffer or a Texture, is asked for its descriptor once.
//   The exception is a view that the device must gather: see buffers/buffer_binding.hpp.
// - A staged binding refers to data that the shader cannot reach, such as a host array or a CUDA
//   tensor. It copies the data to new device memory for each dispatch, and afterwards copies back
//   what the shader wrote.
//
// Bindings (bindings.hpp) drives every kind through this interface. To make a new kind of value
// bindable, derive from Binding, and make the object in assignment.cpp or in `bind_image`.

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "pumice/buffer.hpp"
#include "pumice/device.hpp"
#include "pumice/interface.hpp"
#include "pumice/value.hpp"
#include "runtime/resources/resource_state.hpp"
#include "vulkan/pipeline/descriptors.hpp"

namespace pumice::runtime {

class BufferBinding;

/// An array that receives a shader's results, with the name under which it was bound.
struct OutputArray {
    std::string_view name;
    const Array* array = nullptr;
};

/// The checked value of one shader parameter. Bindings are immutable, so that clones of a kernel
/// can share them. HostBlock is the exception, and clones copy it.
class Binding {
public:
    /// A descriptor, with the objects that must stay alive for it to be valid.
    struct Argument {
        vulkan::Descriptor descriptor{};
        std::shared_ptr<vulkan::TrackedResource> resource{};
        /// The sampler of a combined image sampler, or the view of a texel buffer.
        std::shared_ptr<vulkan::TrackedResource> sampler{};
    };

    explicit Binding(Value value, std::uint64_t size = 0) : value_(std::move(value)), size_(size) {}
    virtual ~Binding() = default;

    /// Returns the value that was bound. A HostBlock has several, and returns an empty Record.
    const Value& value() const { return value_; }
    /// Returns the descriptor's range in bytes, if a resource is bound to a block, and otherwise 0.
    std::uint64_t size() const { return size_; }

    /// Returns this object if it is the binding of a Buffer, and otherwise null.
    virtual const BufferBinding* as_buffer() const { return nullptr; }

    /// Returns whether the binding is staged. If so, each dispatch calls `check_contents` and
    /// `argument` before it is recorded, and `write_back` afterwards.
    virtual bool is_staged() const { return false; }
    /// Returns whether a staged binding can do without `write_back`, and so be used in a graph.
    virtual bool can_be_recorded() const { return false; }
    /// Throws a BindingError if the host data has changed so that it cannot be converted.
    virtual void check_contents() const {}
    /// Returns the descriptor, after uploading any data that is not on the device.
    virtual Argument argument() const = 0;
    /// Appends the arrays inside Lists and Records that the dispatch which used `argument` has
    /// changed. It is called on every staged binding before any `write_back`.
    virtual void find_changes(const Argument& /*argument*/,
                              std::vector<OutputArray>& /*changed*/) const {}
    /// Waits for the dispatch that used `argument`, and copies its results to the output arrays.
    virtual void write_back(const Argument& /*argument*/) const {}

    /// Returns the array that `write_back` stores into, or null.
    virtual const Array* output() const { return nullptr; }
    /// Appends every array that `write_back` always stores into. `name` is the parameter's.
    virtual void list_outputs(std::string_view name, std::vector<OutputArray>& outputs) const {
        if (const Array* array = output()) outputs.push_back({name, array});
    }
    /// Appends names and values that would make this binding again. `name` is the parameter's.
    virtual void list_values(std::string_view name, Record& values) const {
        values.emplace_back(name, value_);
    }
    /// Returns a member of the block that the shader uses and that has no value yet, if any.
    virtual std::optional<Layout> first_unbound_member() const { return {}; }
    /// Appends a copy of `use` for each buffer that pointers in the bound host data lead to.
    virtual void list_pointees(vulkan::ResourceUse /*use*/,
                               std::vector<vulkan::ResourceUse>& /*uses*/) const {}

private:
    Value value_;
    std::uint64_t size_;
};

using BindingPtr = std::shared_ptr<const Binding>;

/// The binding of a Texture or a Sampler, whose descriptor never changes.
class ResidentBinding final : public Binding {
public:
    ResidentBinding(Value value, Argument argument)
        : Binding(std::move(value)), argument_(std::move(argument)) {}

    Argument argument() const override { return argument_; }

private:
    Argument argument_;
};

/// Binds `value` to a parameter that is a texture, a sampler or a texel buffer.
BindingPtr bind_image(const Parameter& parameter, const Value& value, const Device& device);

/// Binds a Buffer to a uniform or storage block. Messages call the block `name`.
BindingPtr bind_buffer(const Parameter& parameter, std::string_view name, const Buffer& buffer,
                       const Device& device);

/// A description of the device memory that is about to be bound to a block.
struct BlockMemory {
    TypePtr type;
    /// Whether it holds plain bytes, which may be bound to any block that they are enough for.
    bool untyped = false;
    /// Whether it ends where its allocation does, so that the range may be rounded up to a word.
    bool ends_allocation = false;
};

/// Returns the descriptor range with which to bind `memory` to the block. Throws a BindingError if
/// their layouts differ, or a LimitError if the device cannot bind that much.
std::uint64_t descriptor_range(const Parameter& parameter, std::string_view name,
                               const BlockMemory& memory, const DeviceInfo& device);

/// Returns the alignment that the device demands of a descriptor's offset for this block.
std::uint64_t binding_alignment(const Parameter& parameter, const DeviceInfo& device);

/// Throws a LimitError if the device cannot bind `size` bytes to this block.
void check_binding_size(const Parameter& parameter, std::string_view name, std::uint64_t size,
                        const DeviceInfo& device);

}  // namespace pumice::runtime
