#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "vulkan/memory/image.hpp"
#include "vulkan/pipeline/descriptors.hpp"
#include "vulkan/stream/batch_duration.hpp"

namespace pumice::vulkan {

class PipelineVariants;

/// A GraphicsSource is all that is needed to create a GraphicsPipeline.
struct GraphicsSource {
    struct Stage {
        std::span<const std::uint32_t> code;
        /// The entry point's name in the SPIR-V.
        std::string symbol;
    };
    Stage vertex, fragment;
    /// The name that error messages and profiles use.
    std::string name;
    std::span<const DescriptorSlot> slots;
    /// The name of each descriptor of `slots`, for error messages.
    std::span<const std::string> descriptor_names{};
    std::uint32_t push_constant_size = 0;
    /// This flips the viewport, for a vertex shader whose y axis points up, and not down as in
    /// Vulkan.
    bool y_up = false;
    /// The format, sample count and extent of every image that the pipeline draws into.
    std::string_view format;
    std::uint32_t samples = 1;
    Extent extent{};
};

/// A GraphicsPipeline draws a list of triangles, with no vertex buffer, depth test or blending.
class GraphicsPipeline final : public TrackedResource {
public:
    /// `is_variant` is set only for the pipelines that variants.hpp describes.
    GraphicsPipeline(const std::shared_ptr<Context>& context, const GraphicsSource& source,
                     bool is_variant = false);
    ~GraphicsPipeline() override;

    /// Records a draw into the first mip level and layer of `range`, which must match the format,
    /// sample count and extent of the GraphicsSource.
    void draw(Arguments arguments, Image& target, const Subresources& range,
              std::uint32_t vertices);

private:
    struct Handles {
        VkRenderPass pass = VK_NULL_HANDLE;
        VkPipeline pipeline = VK_NULL_HANDLE;

        void destroy(const DeviceApi& api) const;
    };

    void destroy_objects() noexcept override;
    void create_pass(const GraphicsSource& source);
    void create_pipeline(const GraphicsSource& source);

    std::string name_;
    VkRect2D area_{};
    std::shared_ptr<PipelineLayout> layout_;
    Handles handles_;
    std::shared_ptr<DispatchCost> cost_ = std::make_shared<DispatchCost>();
    /// This is null if the pipeline itself serves all arguments.
    std::unique_ptr<PipelineVariants> variants_;
};

}  // namespace pumice::vulkan
