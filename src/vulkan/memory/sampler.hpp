#pragma once

// The small objects through which shaders read images and texel buffers.

#include <memory>
#include <string>
#include <string_view>

#include "pumice/texture.hpp"
#include "vulkan/memory/transfer.hpp"
#include "vulkan/pipeline/descriptors.hpp"
#include "vulkan/stream/tracked_resource.hpp"

namespace pumice::vulkan {

/// A Sampler owns a VkSampler.
class Sampler final : public TrackedResource {
public:
    explicit Sampler(const SamplerOptions& options);
    ~Sampler() override { destroy_objects(); }

    /// Returns a descriptor for the sampler alone, or, given an image's descriptor, for a combined
    /// image sampler.
    Descriptor descriptor(Descriptor image = {}) const;

private:
    void destroy_objects() noexcept override;
    void set_debug_name(const std::string& name) const override;

    VkSampler handle_ = VK_NULL_HANDLE;
};

/// A TexelView owns a VkBufferView, through which shaders see a range of a buffer as texels.
class TexelView final : public TrackedResource {
public:
    /// Returns minTexelBufferOffsetAlignment.
    static std::uint64_t alignment(const Context& context);
    /// Throws a LimitError if a view of `size` bytes would be empty or too long.
    static void check_size(const Context& context, std::uint64_t size, std::string_view format,
                           std::uint32_t texel_size);

    /// The region must start at a multiple of `alignment`. This calls `check_size`.
    TexelView(const Region& region, std::string_view format, std::uint32_t texel_size);
    ~TexelView() override { destroy_objects(); }

    Descriptor descriptor() const;
    const std::string& format() const { return format_; }

private:
    void destroy_objects() noexcept override;

    std::string format_;
    VkBufferView handle_ = VK_NULL_HANDLE;
};

}  // namespace pumice::vulkan
