#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "vulkan/memory/image.hpp"
#include "vulkan/pipeline/descriptors.hpp"
#include "vulkan/stream/pace.hpp"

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
    /// Of the targets.
    std::string_view format;
    std::uint32_t samples = 1;
    Extent extent{};
};

/// A pipeline that draws a list of triangles, with no vertex buffer, depth test or blending.
class GraphicsPipeline : public Tracked {
public:
    GraphicsPipeline(const std::shared_ptr<Context>& context, const GraphicsSource& source);
    ~GraphicsPipeline() override;

    /// Into the first level of the first layer of `range`, which is as the source says.
    void draw(Arguments arguments, Image& target, const Subresources& range,
              std::uint32_t vertices);

private:
    struct Handles {
        VkRenderPass pass = VK_NULL_HANDLE;
        VkPipeline pipeline = VK_NULL_HANDLE;

        void destroy(const DeviceApi& api) const;
    };

    void create_pass(const GraphicsSource& source);
    void create_pipeline(const GraphicsSource& source);

    VkRect2D area_{};
    std::shared_ptr<PipelineLayout> layout_;
    Handles handles_;
    std::shared_ptr<Pace> pace_ = std::make_shared<Pace>();
};

}  // namespace pumice::vulkan
