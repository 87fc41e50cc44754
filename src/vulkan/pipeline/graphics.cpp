#include "vulkan/pipeline/graphics.hpp"

#include <array>
#include <optional>
#include <utility>

#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"
#include "vulkan/pipeline/pipeline.hpp"
#include "vulkan/pipeline/variants.hpp"

namespace pumice::vulkan {
namespace {

class Framebuffer final : public TrackedResource {
public:
    Framebuffer(Image& target, const Subresources& range, VkRenderPass pass, VkExtent2D size)
        : TrackedResource(target.context()) {
        const DeviceApi& api = context()->api();
        VkImageView view = target.view({{range.mip, 1, range.layer, 1}, FormatUse::attachment});
        const VkFramebufferCreateInfo info{.sType = VK_STRUCTURE_TYPE_FRAMEBUFFER_CREATE_INFO,
                                           .renderPass = pass,
                                           .attachmentCount = 1,
                                           .pAttachments = &view,
                                           .width = size.width,
                                           .height = size.height,
                                           .layers = 1};
        check(api.CreateFramebuffer(api.device, &info, nullptr, &handle_), "make a framebuffer");
    }

    ~Framebuffer() override { destroy_objects(); }

    VkFramebuffer handle() const { return handle_; }

private:
    void destroy_objects() noexcept override {
        destroy_when_unused([handle = handle_](Context& context) {
            context.api().DestroyFramebuffer(context.api().device, handle, nullptr);
        });
    }

    VkFramebuffer handle_ = VK_NULL_HANDLE;
};

}  // namespace

void GraphicsPipeline::Handles::destroy(const DeviceApi& api) const {
    api.DestroyPipeline(api.device, pipeline, nullptr);
    api.DestroyRenderPass(api.device, pass, nullptr);
}

GraphicsPipeline::GraphicsPipeline(const std::shared_ptr<Context>& context,
                                   const GraphicsSource& source, bool is_variant)
    : TrackedResource(context),
      name_(source.name),
      area_{{}, {source.extent[0], source.extent[1]}} {
    require_vulkan();
    require_graphics(*context, "draw");
    layout_ = std::make_shared<PipelineLayout>(context, StageGroup::graphics, source.slots,
                                               source.push_constant_size);
    if (!is_variant) {
        variants_ = PipelineVariants::make_if_needed(
            *context, {source.vertex.code, source.fragment.code}, source.slots,
            {source.name, {source.descriptor_names.begin(), source.descriptor_names.end()}}, true,
            [this, source, format = std::string(source.format)](const VariantSource& variant) {
                GraphicsSource changed = source;
                changed.vertex.code = variant.stages[0];
                changed.fragment.code = variant.stages[1];
                changed.slots = variant.slots;
                changed.format = format;
                return std::make_shared<GraphicsPipeline>(this->context(), changed, true);
            });
    }
    if (variants_ && variants_->replaces_original()) return;
    try {
        create_pass(source);
        create_pipeline(source);
    } catch (...) {
        handles_.destroy(context->api());
        throw;
    }
}

GraphicsPipeline::~GraphicsPipeline() { destroy_objects(); }

void GraphicsPipeline::destroy_objects() noexcept {
    destroy_when_unused([handles = handles_](Context& context) { handles.destroy(context.api()); });
}

void GraphicsPipeline::create_pass(const GraphicsSource& source) {
    const DeviceApi& api = context()->api();
    const VkAttachmentDescription attachment{
        .format = format_named(source.format),
        .samples = static_cast<VkSampleCountFlagBits>(source.samples),
        .loadOp = VK_ATTACHMENT_LOAD_OP_LOAD,
        .storeOp = VK_ATTACHMENT_STORE_OP_STORE,
        .initialLayout = VK_IMAGE_LAYOUT_GENERAL,
        .finalLayout = VK_IMAGE_LAYOUT_GENERAL};
    const VkAttachmentReference reference{0, VK_IMAGE_LAYOUT_GENERAL};
    const VkSubpassDescription subpass{.colorAttachmentCount = 1, .pColorAttachments = &reference};
    const VkRenderPassCreateInfo pass{.sType = VK_STRUCTURE_TYPE_RENDER_PASS_CREATE_INFO,
                                      .attachmentCount = 1,
                                      .pAttachments = &attachment,
                                      .subpassCount = 1,
                                      .pSubpasses = &subpass};
    check(api.CreateRenderPass(api.device, &pass, nullptr, &handles_.pass), "make a render pass");
}

void GraphicsPipeline::create_pipeline(const GraphicsSource& source) {
    const DeviceApi& api = context()->api();
    const ShaderModule vertex(api, source.vertex.code);
    const ShaderModule fragment(api, source.fragment.code);
    const std::array<VkPipelineShaderStageCreateInfo, 2> stages{{
        {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
         .stage = VK_SHADER_STAGE_VERTEX_BIT,
         .module = vertex.handle(),
         .pName = source.vertex.symbol.c_str()},
        {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
         .stage = VK_SHADER_STAGE_FRAGMENT_BIT,
         .module = fragment.handle(),
         .pName = source.fragment.symbol.c_str()},
    }};
    const VkPipelineVertexInputStateCreateInfo input{
        VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO};
    const VkPipelineInputAssemblyStateCreateInfo assembly{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO,
        .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST};
    const auto width = static_cast<float>(area_.extent.width);
    const auto height = static_cast<float>(area_.extent.height);
    const VkViewport viewport{0, source.y_up ? height : 0, width, source.y_up ? -height : height, 0,
                              1};
    const VkPipelineViewportStateCreateInfo viewports{
        VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, nullptr, 0, 1, &viewport, 1, &area_};
    const VkPipelineRasterizationStateCreateInfo raster{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1};
    const VkPipelineMultisampleStateCreateInfo samples{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO,
        .rasterizationSamples = static_cast<VkSampleCountFlagBits>(source.samples)};
    const VkPipelineColorBlendAttachmentState replace{
        .colorWriteMask = VK_COLOR_COMPONENT_R_BIT | VK_COLOR_COMPONENT_G_BIT |
                          VK_COLOR_COMPONENT_B_BIT | VK_COLOR_COMPONENT_A_BIT};
    const VkPipelineColorBlendStateCreateInfo blend{
        .sType = VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO,
        .attachmentCount = 1,
        .pAttachments = &replace};
    const VkGraphicsPipelineCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO,
        .stageCount = stages.size(),
        .pStages = stages.data(),
        .pVertexInputState = &input,
        .pInputAssemblyState = &assembly,
        .pViewportState = &viewports,
        .pRasterizationState = &raster,
        .pMultisampleState = &samples,
        .pColorBlendState = &blend,
        .layout = layout_->handle(),
        .renderPass = handles_.pass};
    check(api.CreateGraphicsPipelines(api.device, VK_NULL_HANDLE, 1, &info, nullptr,
                                      &handles_.pipeline),
          text::cat("build ", source.name, " for ", context()->info().name));
}

void GraphicsPipeline::draw(Arguments arguments, Image& target, const Subresources& range,
                            std::uint32_t vertices) {
    require_vulkan();
    if (auto variant = variants_ ? variants_->select(arguments) : std::nullopt) {
        return variant->as<GraphicsPipeline>().draw(std::move(variant->arguments), target, range,
                                                    vertices);
    }
    const auto framebuffer =
        std::make_shared<Framebuffer>(target, range, handles_.pass, area_.extent);
    arguments.uses.push_back({&target, StageGroup::graphics, true});
    arguments.uses.push_back({framebuffer.get(), StageGroup::graphics, false});
    context()->before_command(arguments);
    context()->stream().record([&](Encoder& encoder) {
        encoder.bind(*this, handles_.pipeline, *layout_, arguments);
        const VkRenderPassBeginInfo begin{VK_STRUCTURE_TYPE_RENDER_PASS_BEGIN_INFO, nullptr,
                                          handles_.pass, framebuffer->handle(), area_};
        encoder.emit({name_, true},
                     [begin, vertices](const DeviceApi& api, VkCommandBuffer commands) {
                         api.CmdBeginRenderPass(commands, &begin, VK_SUBPASS_CONTENTS_INLINE);
                         api.CmdDraw(commands, vertices, 1, 0, 0);
                         api.CmdEndRenderPass(commands);
                     });
        encoder.note_shader_run(
            cost_, (static_cast<double>(area_.extent.width) * area_.extent.height) + vertices);
    });
}

}  // namespace pumice::vulkan
