#include "vulkan/pipeline/pipeline.hpp"

#include <optional>
#include <utility>

#include "support/cache.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"
#include "vulkan/pipeline/subgroups.hpp"
#include "vulkan/pipeline/variants.hpp"

namespace pumice::vulkan {
namespace {

template <class T>
std::string_view bytes_of(std::span<const T> items) {
    return {reinterpret_cast<const char*>(items.data()), items.size_bytes()};
}

/// This is a VkPipelineCache for a single pipeline, which is loaded from the disk cache and saved
/// to it. If any step fails, the pipeline is created without a cache.
class DiskPipelineCache {
public:
    DiskPipelineCache(const Context& context, const PipelineSource& source,
                      const SubgroupSetup& subgroups)
        : api_(&context.api()), key_("pipeline") {
        if (!cache::enabled()) return;
        const PhysicalDevice& device = context.physical();
        key_.add(bytes_of(std::span<const std::uint8_t>(device.properties.pipelineCacheUUID)))
            .add(device.properties.deviceID)
            .add(device.info.driver)
            .add(text::join(device.info.features))
            .add(bytes_of(source.code))
            .add(subgroups.required_size)
            .add(subgroups.flags)
            .add(source.robust ? 1 : 0);
        const std::string blob = cache::load(key_).value_or("");
        loaded_ = !blob.empty();
        const VkPipelineCacheCreateInfo info{VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO, nullptr,
                                             0, blob.size(), blob.data()};
        if (api_->CreatePipelineCache(api_->device, &info, nullptr, &handle_) != VK_SUCCESS) {
            handle_ = VK_NULL_HANDLE;
        }
    }
    DiskPipelineCache(const DiskPipelineCache&) = delete;
    DiskPipelineCache& operator=(const DiskPipelineCache&) = delete;
    ~DiskPipelineCache() { api_->DestroyPipelineCache(api_->device, handle_, nullptr); }

    VkPipelineCache handle() const { return handle_; }

    void save() const {
        std::size_t size = 0;
        if (loaded_ || handle_ == VK_NULL_HANDLE ||
            api_->GetPipelineCacheData(api_->device, handle_, &size, nullptr) != VK_SUCCESS ||
            size <= sizeof(VkPipelineCacheHeaderVersionOne)) {
            return;
        }
        std::string blob(size, '\0');
        if (api_->GetPipelineCacheData(api_->device, handle_, &size, blob.data()) == VK_SUCCESS) {
            cache::store(key_, std::string_view(blob).substr(0, size));
        }
    }

private:
    const DeviceApi* api_;
    cache::Key key_;
    VkPipelineCache handle_ = VK_NULL_HANDLE;
    bool loaded_ = false;
};

}  // namespace

ShaderModule::ShaderModule(const DeviceApi& api, std::span<const std::uint32_t> code) : api_(&api) {
    const VkShaderModuleCreateInfo info{VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, nullptr, 0,
                                        code.size_bytes(), code.data()};
    check(api.CreateShaderModule(api.device, &info, nullptr, &handle_), "load a shader");
}

ShaderModule::~ShaderModule() { api_->DestroyShaderModule(api_->device, handle_, nullptr); }

Pipeline::Pipeline(const std::shared_ptr<Context>& context, const PipelineSource& source,
                   bool is_variant)
    : TrackedResource(context),
      name_(source.name),
      is_kernel_(!source.is_transfer),
      workgroup_threads_(source.workgroup_threads) {
    require_vulkan();
    const DeviceApi& api = context->api();
    const DeviceInfo& device = context->info();
    layout_ = std::make_shared<PipelineLayout>(context, StageGroup::compute, source.slots,
                                               source.push_constant_size);
    if (!is_variant) {
        variants_ = PipelineVariants::make_if_needed(
            *context, {source.code}, source.slots,
            {source.name, {source.descriptor_names.begin(), source.descriptor_names.end()}},
            source.robust, [this, source](const VariantSource& variant) {
                PipelineSource changed = source;
                changed.code = variant.stages[0];
                changed.slots = variant.slots;
                return std::make_shared<Pipeline>(this->context(), changed, true);
            });
    }
    const SubgroupSetup subgroups = set_up_subgroups(context->physical(), source);
    if (variants_ && variants_->replaces_original()) return;
    const ShaderModule module(api, subgroups.code.empty() ? source.code : subgroups.code);
    context->set_debug_name(VK_OBJECT_TYPE_SHADER_MODULE, module.handle(), source.name);

    VkComputePipelineCreateInfo info{VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO};
    info.stage.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO;
    info.stage.stage = VK_SHADER_STAGE_COMPUTE_BIT;
    info.stage.module = module.handle();
    info.stage.pName = source.symbol.c_str();
    info.layout = layout_->handle();
    info.stage.flags = subgroups.flags;
    const VkPipelineShaderStageRequiredSubgroupSizeCreateInfo required{
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO, nullptr,
        subgroups.required_size};
    if (subgroups.required_size != 0) info.stage.pNext = &required;
    VkPipelineRobustnessCreateInfoEXT robustness{
        VK_STRUCTURE_TYPE_PIPELINE_ROBUSTNESS_CREATE_INFO_EXT};
    robustness.storageBuffers = VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_DISABLED_EXT;
    robustness.uniformBuffers = VK_PIPELINE_ROBUSTNESS_BUFFER_BEHAVIOR_DISABLED_EXT;
    if (!source.robust && device.has("pipelineRobustness")) info.pNext = &robustness;

    const DiskPipelineCache stored(*context, source, subgroups);
    check(api.CreateComputePipelines(api.device, stored.handle(), 1, &info, nullptr, &handle_),
          text::cat("build ", source.name, " for ", device.name));
    stored.save();
    context->set_debug_name(VK_OBJECT_TYPE_PIPELINE, handle_, source.name);
}

Pipeline::~Pipeline() { destroy_objects(); }

void Pipeline::destroy_objects() noexcept {
    destroy_when_unused([handle = handle_](Context& context) {
        context.api().DestroyPipeline(context.api().device, handle, nullptr);
    });
}

void Pipeline::dispatch(const Arguments& arguments, const std::array<std::uint32_t, 3>& groups) {
    if (const auto variant = variants_ ? variants_->select(arguments) : std::nullopt)
        return variant->as<Pipeline>().dispatch(variant->arguments, groups);
    const double threads =
        static_cast<double>(workgroup_threads_) * groups[0] * groups[1] * groups[2];
    context()->before_command(arguments);
    context()->stream().record([&](Encoder& encoder) {
        encoder.bind(*this, handle_, *layout_, arguments);
        encoder.emit({name_, is_kernel_}, [groups](const DeviceApi& api, VkCommandBuffer commands) {
            api.CmdDispatch(commands, groups[0], groups[1], groups[2]);
        });
        encoder.note_dispatch(cost_, threads);
    });
}

void Pipeline::dispatch_indirect(Arguments arguments, Memory& counts) {
    if (auto variant = variants_ ? variants_->select(arguments) : std::nullopt)
        return variant->as<Pipeline>().dispatch_indirect(std::move(variant->arguments), counts);
    arguments.uses.push_back({&counts, StageGroup::indirect, false});
    context()->before_command(arguments);
    context()->stream().record([&](Encoder& encoder) {
        encoder.bind(*this, handle_, *layout_, arguments);
        encoder.emit({name_, is_kernel_},
                     [buffer = counts.buffer()](const DeviceApi& api, VkCommandBuffer commands) {
                         api.CmdDispatchIndirect(commands, buffer, 0);
                     });
        encoder.note_dispatch(cost_, 0);
    });
}

}  // namespace pumice::vulkan
