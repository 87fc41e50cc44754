#pragma once

// The small objects through which shaders read images and texel buffers.

#include <memory>
#include <string_view>

#include "pumice/texture.hpp"
#include "vulkan/memory/transfer.hpp"
#include "vulkan/pipeline/descriptors.hpp"
#include "vulkan/stream/tracked.hpp"

namespace pumice::vulkan {

class Sampler : public Tracked {
public:
    explicit Sampler(const SamplerOptions& options);
    ~Sampler() override;

    /// `image` with this sampler added; or by default, the sampler alone.
    Descriptor descriptor(Descriptor image = {}) const;

private:
    void label(const std::string& name) const override;

    VkSampler handle_ = VK_NULL_HANDLE;
};

/// A part of a buffer, seen as texels.
class TexelView : public Tracked {
public:
    /// A LimitError if the part is too long, and a BindingError if it is not aligned.
    TexelView(const Region& region, std::string_view format, std::uint32_t texel_size);
    ~TexelView() override;

    Descriptor descriptor() const;

private:
    VkBufferView handle_ = VK_NULL_HANDLE;
};

}  // namespace pumice::vulkan
