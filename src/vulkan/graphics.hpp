#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "vulkan/descriptors.hpp"
#include "vulkan/image.hpp"

namespace pumice::vulkan {

struct GraphicsSource {
    struct Stage {
        std::span<const std::uint32_t> code;
        std::string symbol;
    };
    Stage vertex, fragment;
    /// For messages.
    std::string name;
    std::span<const DescriptorSlot> slots;
    std::uint32_t push_constant_size = 0;
    /// The vertex shader takes y as pointing up, and not down as Vulkan does.
    bool y_up = false;
};

/// A pipeline that draws a list of triangles into one level of one layer of an image, with no
/// vertex buffer, depth test or blending.
class GraphicsPass : public Tracked {
public:
    GraphicsPass(const GraphicsSource& source, ImagePtr target, const Subresources& range);
    ~GraphicsPass() override;

    void draw(Arguments arguments, std::uint32_t vertices);

private:
    struct Handles {
        VkRenderPass pass = VK_NULL_HANDLE;
        VkFramebuffer framebuffer = VK_NULL_HANDLE;
        VkPipeline pipeline = VK_NULL_HANDLE;

        void destroy(const DeviceApi& api) const;
    };

    void create_pass(const Subresources& range);
    void create_pipeline(const GraphicsSource& source);

    ImagePtr target_;
    VkRect2D area_{};
    std::shared_ptr<PipelineLayout> layout_;
    Handles handles_;
};

}  // namespace pumice::vulkan
