#include "vulkan/pipeline/variants.hpp"

#include <algorithm>
#include <cstring>
#include <set>
#include <string_view>
#include <utility>

#include "pumice/error.hpp"
#include "spirv/ir/validation.hpp"
#include "spirv/passes/drivers/declared_capabilities.hpp"
#include "spirv/passes/drivers/exact_ranges.hpp"
#include "spirv/passes/drivers/storage_formats.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/memory/sampler.hpp"

namespace pumice::vulkan {
namespace {

/// Returns the range of a buffer descriptor, which is 0 for a null descriptor.
std::uint32_t range_of(const Descriptor& descriptor) {
    const VkDescriptorBufferInfo& buffer = descriptor.buffer;
    return buffer.buffer == VK_NULL_HANDLE ? 0 : static_cast<std::uint32_t>(buffer.range);
}

/// Returns the format of a storage image or texel buffer, or an empty string for a null descriptor.
std::string_view format_of(const Arguments& arguments, FormatUse use,
                           const Descriptor& descriptor) {
    for (const ResourceUse& each : arguments.uses) {
        if (use == FormatUse::storage) {
            auto* image = dynamic_cast<Image*>(each.resource);
            if (image != nullptr && image->has_view(descriptor.image.imageView))
                return storage_format(image->description().format);
        } else if (const auto* view = dynamic_cast<const TexelView*>(each.resource)) {
            if (view->descriptor().texel_buffer == descriptor.texel_buffer) return view->format();
        }
    }
    return {};
}

/// Throws a FeatureError if the device lacks a capability that a rewrite has added.
void check_capabilities(std::span<const std::uint32_t> code, const DeviceInfo& device,
                        std::string_view name) {
    for (const spv::Capability capability : spirv::declared_capabilities(code)) {
        const FeatureRequirement need = capability_requirement(spirv::word(capability));
        if (std::ranges::any_of(need.any_of, [&](const auto& it) { return device.has(it); }))
            continue;
        throw FeatureError(text::cat(
            name,
            " was given a buffer that is not a multiple of 4 bytes. Keeping it within that on ",
            device.name, " needs the feature ", text::join(need.any_of, " or "),
            ", which it lacks.\n  Pad the buffer to a multiple of 4 bytes."));
    }
}

}  // namespace

std::unique_ptr<PipelineVariants> PipelineVariants::make_if_needed(
    const Context& context, const std::vector<std::span<const std::uint32_t>>& stages,
    std::span<const DescriptorSlot> slots, const std::string& name, bool robust, Factory factory) {
    FormatlessAccess access;
    for (const auto& code : stages) {
        for (const spv::Capability it : spirv::declared_capabilities(code)) {
            access.reads |= it == spv::Capability::StorageImageReadWithoutFormat;
            access.writes |= it == spv::Capability::StorageImageWriteWithoutFormat;
        }
    }
    const bool declares_formats = !has_formatless_features(context.info(), access);
    if (!declares_formats && !context.physical().rounds_storage_ranges) return nullptr;

    auto variants = std::make_unique<PipelineVariants>();
    variants->context_ = &context;
    for (const auto& code : stages)
        variants->original_.stages.emplace_back(code.begin(), code.end());
    variants->original_.slots.assign(slots.begin(), slots.end());
    variants->name_ = name;
    variants->robust_ = robust;
    if (declares_formats) variants->formatless_ = access;
    variants->factory_ = std::move(factory);
    return variants;
}

std::string PipelineVariants::format_to_declare(const Arguments& arguments, ParameterKind kind,
                                                std::span<const Descriptor> descriptors) const {
    const FormatUse use =
        kind == ParameterKind::storage_texture ? FormatUse::storage : FormatUse::storage_texels;
    std::set<std::string_view> formats;
    for (const Descriptor& each : descriptors) formats.insert(format_of(arguments, use, each));
    formats.erase(std::string_view());
    // A format that cannot be declared was accepted at binding only if the device can do without.
    const auto must_declare = std::ranges::find_if(formats, [&](std::string_view format) {
        return !supports_formatless(*context_, format, use, formatless_) &&
               spirv::is_declarable_format(format);
    });
    if (must_declare == formats.end()) return {};
    if (formats.size() == 1) return std::string(*must_declare);
    throw FeatureError(text::cat(name_,
                                 " has an array of storage textures that declares no format. ",
                                 context_->info().name, " needs one for ", *must_declare,
                                 ", but the elements' formats differ.\n  Bind one format to all."));
}

PipelineVariants::Key PipelineVariants::key_for(const Arguments& arguments) const {
    Key key;
    const bool rounds = context_->physical().rounds_storage_ranges;
    std::span<const Descriptor> rest = arguments.descriptors;
    for (const DescriptorSlot& slot : original_.slots) {
        const std::span<const Descriptor> own = rest.first(slot.count);
        rest = rest.subspan(slot.count);
        if (slot.kind == ParameterKind::storage_buffer && rounds) {
            for (const Descriptor& each : own) key.exact_ranges |= range_of(each) % 4 != 0;
        } else if ((formatless_.reads || formatless_.writes) &&
                   (slot.kind == ParameterKind::storage_texture ||
                    slot.kind == ParameterKind::storage_texel_buffer)) {
            std::string format = format_to_declare(arguments, slot.kind, own);
            if (!format.empty()) key.formats.emplace(slot.binding, std::move(format));
        }
    }
    return key;
}

VariantSource PipelineVariants::rewrite(const Key& key) const {
    VariantSource variant = original_;
    spirv::RangeTable table;
    for (const DescriptorSlot& slot : original_.slots) {
        if (slot.kind == ParameterKind::storage_buffer)
            table.first_descriptors.emplace(slot.binding, table.descriptor_count);
        table.descriptor_count += slot.count;
        table.binding = std::max(table.binding, slot.binding + 1);
    }
    if (key.exact_ranges) variant.slots.push_back({table.binding, ParameterKind::uniform_buffer});

    const DeviceInfo& device = context_->info();
    for (std::vector<std::uint32_t>& code : variant.stages) {
        if (key.exact_ranges) {
            code = spirv::with_exact_ranges(code, table, robust_);
            spirv::validate(code, "The rewritten shader");
            check_capabilities(code, device, name_);
        }
        if (key.formats.empty()) continue;
        code = spirv::with_storage_formats(code, key.formats);
        try {
            spirv::validate(code, name_);
        } catch (const CompileError&) {
            throw FeatureError(text::cat(
                name_, " declares no format for a storage texture, but ", device.name,
                " needs one for ", key.formats.begin()->second, ".\n  Declare it in the shader."));
        }
    }
    return variant;
}

std::optional<PipelineVariants::Selection> PipelineVariants::select(const Arguments& arguments) {
    const Key key = key_for(arguments);
    if (!key.exact_ranges && key.formats.empty() && !replaces_original()) return {};
    Selection selection{.arguments = arguments};
    {
        const std::scoped_lock lock(mutex_);
        std::shared_ptr<TrackedResource>& pipeline = built_[key];
        if (!pipeline) pipeline = factory_(rewrite(key));
        selection.pipeline = pipeline.get();
    }
    if (!key.exact_ranges) return selection;

    std::vector<std::uint32_t> ranges;
    for (const DescriptorSlot& slot : original_.slots) {
        for (std::uint32_t element = 0; element < slot.count; ++element) {
            const Descriptor& descriptor = arguments.descriptors[ranges.size()];
            ranges.push_back(slot.kind == ParameterKind::storage_buffer ? range_of(descriptor) : 0);
        }
    }
    ranges.resize(round_up(ranges.size(), 4));
    const std::uint64_t size = ranges.size() * sizeof(std::uint32_t);
    selection.ranges = Memory::make(selection.pipeline->context(), MemoryKind::constants, size);
    std::memcpy(selection.ranges->mapped(), ranges.data(), size);
    selection.arguments.descriptors.push_back(selection.ranges->descriptor(0, size));
    selection.arguments.uses.push_back({selection.ranges.get()});
    return selection;
}

}  // namespace pumice::vulkan
