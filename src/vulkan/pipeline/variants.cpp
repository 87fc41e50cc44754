#include "vulkan/pipeline/variants.hpp"

#include <algorithm>
#include <cstring>
#include <set>
#include <string_view>
#include <utility>

#include "pumice/error.hpp"
#include "spirv/ir/validation.hpp"
#include "spirv/passes/array_length.hpp"
#include "spirv/passes/drivers/declared_capabilities.hpp"
#include "spirv/passes/drivers/exact_ranges.hpp"
#include "spirv/passes/drivers/storage_formats.hpp"
#include "spirv/passes/large_bindings/large_bindings.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/memory/sampler.hpp"
#include "vulkan/pipeline/large_bindings.hpp"
#include "vulkan/pipeline/pipeline.hpp"

namespace pumice::vulkan {
namespace {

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

/// Throws a FeatureError if the device lacks a capability that a rewrite has added. The message
/// says that the shader was given a buffer with this `trait`, and ends in `remedy`.
void check_capabilities(std::span<const std::uint32_t> code, const DeviceInfo& device,
                        std::string_view name, std::string_view trait, std::string_view remedy) {
    for (const spv::Capability capability : spirv::declared_capabilities(code)) {
        const FeatureRequirement need = capability_requirement(spirv::word(capability));
        if (std::ranges::any_of(need.any_of, [&](const auto& it) { return device.has(it); }))
            continue;
        throw FeatureError(text::cat(name, " was given a buffer that is ", trait, ". Using it on ",
                                     device.name, " needs the feature ",
                                     text::join(need.any_of, " or "), ", which it lacks.\n  ",
                                     remedy));
    }
}

}  // namespace

std::uint32_t VariantSource::free_binding() const {
    std::uint32_t binding = 0;
    for (const DescriptorSlot& slot : slots) binding = std::max(binding, slot.binding + 1);
    return binding;
}

std::unique_ptr<PipelineVariants> PipelineVariants::make_if_needed(
    const Context& context, const std::vector<std::span<const std::uint32_t>>& stages,
    std::span<const DescriptorSlot> slots, PipelineNames names, bool robust, Factory factory) {
    FormatlessAccess access;
    for (const auto& code : stages) {
        for (const spv::Capability it : spirv::declared_capabilities(code)) {
            access.reads |= it == spv::Capability::StorageImageReadWithoutFormat;
            access.writes |= it == spv::Capability::StorageImageWriteWithoutFormat;
        }
    }
    const bool declares_formats = !has_formatless_features(context.info(), access);
    if (!declares_formats &&
        std::ranges::count(slots, ParameterKind::storage_buffer, &DescriptorSlot::kind) == 0) {
        return nullptr;
    }

    auto variants = std::make_unique<PipelineVariants>();
    variants->context_ = &context;
    for (const auto& code : stages)
        variants->original_.stages.emplace_back(code.begin(), code.end());
    variants->original_.slots.assign(slots.begin(), slots.end());
    variants->names_ = std::move(names);
    if (context.info().has("bufferDeviceAddress")) {
        const bool queries_length = std::ranges::any_of(stages, spirv::queries_array_length);
        variants->max_range_ = max_descriptor_range(context.info(), queries_length);
        if (context.info().driver.starts_with("NVIDIA")) {
            for (const auto& code : stages)
                variants->always_addressed_.merge(spirv::bindings_chosen_at_run_time(code));
        }
    }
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
    throw FeatureError(text::cat(names_.pipeline,
                                 " has an array of storage textures that declares no format. ",
                                 context_->info().name, " needs one for ", *must_declare,
                                 ", but the elements' formats differ.\n  Bind one format to all."));
}

PipelineVariants::Key PipelineVariants::key_for(const Arguments& arguments) const {
    Key key;
    if (!always_addressed_.empty()) key.large_bindings = always_addressed_;
    const bool rounds = context_->physical().rounds_storage_ranges;
    std::span<const Descriptor> rest = arguments.descriptors;
    for (const DescriptorSlot& slot : original_.slots) {
        const std::span<const Descriptor> own = rest.first(slot.count);
        rest = rest.subspan(slot.count);
        if (slot.kind == ParameterKind::storage_buffer) {
            for (const Descriptor& each : own) {
                const std::uint64_t size = bound_size(each);
                if (size > max_range_) key.large_bindings.insert(slot.binding);
                key.exact_ranges |= rounds && size % 4 != 0;
            }
        } else if ((formatless_.reads || formatless_.writes) &&
                   (slot.kind == ParameterKind::storage_texture ||
                    slot.kind == ParameterKind::storage_texel_buffer)) {
            std::string format = format_to_declare(arguments, slot.kind, own);
            if (!format.empty()) key.formats.emplace(slot.binding, std::move(format));
        }
    }
    return key;
}

PipelineVariants::Variant PipelineVariants::build(const Key& key) const {
    const DeviceInfo& device = context_->info();
    VariantSource variant = original_;
    std::shared_ptr<LargeBindings> large;
    if (!key.large_bindings.empty())
        large =
            std::make_shared<LargeBindings>(variant, key.large_bindings, robust_, device, names_);

    spirv::RangeTable table{.binding = variant.free_binding()};
    for (const DescriptorSlot& slot : original_.slots) {
        if (slot.kind == ParameterKind::storage_buffer)
            table.first_descriptors.emplace(slot.binding, table.descriptor_count);
        table.descriptor_count += slot.count;
    }
    if (key.exact_ranges) variant.slots.push_back({table.binding, ParameterKind::uniform_buffer});

    for (std::vector<std::uint32_t>& code : variant.stages) {
        if (large) {
            check_capabilities(code, device, names_.pipeline, "too large for a descriptor",
                               "Bind a part of it.");
        }
        if (key.exact_ranges) {
            code = spirv::with_exact_ranges(code, table, robust_);
            spirv::validate(code, "The rewritten shader");
            check_capabilities(code, device, names_.pipeline, "not a multiple of 4 bytes",
                               "Pad the buffer to a multiple of 4 bytes.");
        }
        if (key.formats.empty()) continue;
        code = spirv::with_storage_formats(code, key.formats);
        try {
            spirv::validate(code, names_.pipeline);
        } catch (const CompileError&) {
            throw FeatureError(text::cat(
                names_.pipeline, " declares no format for a storage texture, but ", device.name,
                " needs one for ", key.formats.begin()->second, ".\n  Declare it in the shader."));
        }
    }
    return {factory_(variant), std::move(large)};
}

MemoryPtr PipelineVariants::add_ranges(Arguments& arguments,
                                       const std::shared_ptr<Context>& context) const {
    std::vector<std::uint32_t> ranges;
    for (const DescriptorSlot& slot : original_.slots) {
        for (std::uint32_t element = 0; element < slot.count; ++element) {
            const Descriptor& descriptor = arguments.descriptors[ranges.size()];
            const bool is_storage = slot.kind == ParameterKind::storage_buffer;
            ranges.push_back(is_storage ? static_cast<std::uint32_t>(bound_size(descriptor)) : 0);
        }
    }
    ranges.resize(round_up(ranges.size(), 4));
    const std::uint64_t size = ranges.size() * sizeof(std::uint32_t);
    MemoryPtr memory = Memory::make(context, MemoryKind::constants, size);
    std::memcpy(memory->mapped(), ranges.data(), size);
    arguments.descriptors.push_back(memory->descriptor(0, size));
    arguments.uses.push_back({memory.get()});
    return memory;
}

std::optional<PipelineVariants::Selection> PipelineVariants::select(const Arguments& arguments) {
    const Key key = key_for(arguments);
    if (key.large_bindings.empty() && !key.exact_ranges && key.formats.empty() &&
        !replaces_original()) {
        return {};
    }
    const Variant* variant = nullptr;
    {
        const std::scoped_lock lock(mutex_);
        Variant& known = built_[key];
        if (!known.pipeline) known = build(key);
        variant = &known;
    }
    Selection selection{.pipeline = variant->pipeline.get(), .arguments = arguments};
    const std::shared_ptr<Context>& context = selection.pipeline->context();
    if (variant->large_bindings)
        selection.addresses = variant->large_bindings->add_to(selection.arguments, context);
    if (key.exact_ranges) selection.ranges = add_ranges(selection.arguments, context);
    return selection;
}

}  // namespace pumice::vulkan
