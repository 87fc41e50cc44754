#pragma once

// Tensors in CUDA's memory, which Vulkan cannot import. CUDA copies them to and from a Buffer.

#include <memory>
#include <string_view>

#include "pumice/array.hpp"
#include "runtime/binding/binding.hpp"
#include "runtime/resources/buffer_state.hpp"

namespace pumice::runtime {

class CudaTensor final : public ResourceState {
public:
    CudaTensor(Array array, int ordinal) : array(std::move(array)), ordinal(ordinal) {}

    /// The tensor that a value is, or null.
    static const CudaTensor* in(const Value& value);

    /// Null: it belongs to no Device.
    const std::shared_ptr<vulkan::Context>& context() const override;
    std::string_view noun() const override { return "a CUDA tensor"; }

    /// Replaces the contents of a Buffer of the same shape and element type.
    void copy_to(const BufferState& target) const;

    /// Of scalars, at an address of CUDA's that the host must not follow.
    const Array array;
    /// CUDA's number for its device.
    const int ordinal;
};

/// Binds a value that is a CudaTensor to a uniform or storage block.
BindingPtr bind_cuda_tensor(const Parameter& parameter, std::string_view name, const Value& value,
                            const Device& device);

}  // namespace pumice::runtime
