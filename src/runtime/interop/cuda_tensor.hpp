#pragma once

// Tensors in CUDA's memory, which Vulkan cannot import. CUDA copies them to and from a Buffer.

#include <memory>
#include <string_view>

#include "pumice/array.hpp"
#include "runtime/binding/binding.hpp"
#include "runtime/buffers/buffer_state.hpp"

namespace pumice::runtime {

/// A CudaTensor is the Resource that `from_dlpack` makes of a tensor in CUDA's memory.
class CudaTensor final : public ResourceState {
public:
    CudaTensor(Array array, int ordinal) : array(std::move(array)), ordinal(ordinal) {}

    /// Returns the CudaTensor that a value holds, or null if it holds something else.
    static const CudaTensor* in(const Value& value);

    /// Returns null, since the tensor belongs to no Device.
    const std::shared_ptr<vulkan::Context>& context() const override;
    std::string_view noun() const override { return "a CUDA tensor"; }

    /// Copies the tensor into a Buffer of the same shape and element type.
    void copy_to(const BufferState& target) const;
    /// Throws a BindingError, which calls the tensor `name`, unless `copy_from` can fill it.
    void check_receives(const BufferState& source, std::string_view name) const;
    /// Copies a packed Buffer of the same shape and element type into the tensor, and waits.
    void copy_from(const BufferState& source) const;

    /// The tensor's shape, strides and scalar type. Its `data` is a CUDA address, which the host
    /// must not dereference.
    const Array array;
    /// CUDA's index of the device that holds the tensor.
    const int ordinal;
};

/// Binds a value that is a CudaTensor to a uniform or storage block.
BindingPtr bind_cuda_tensor(const Parameter& parameter, std::string_view name, const Value& value,
                            const Device& device);

}  // namespace pumice::runtime
