#include "pumice/draw.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "compile/unit.hpp"
#include "pumice/error.hpp"
#include "runtime/binding/bindings.hpp"
#include "runtime/buffers/nested_buffers.hpp"
#include "runtime/debug/loop_check.hpp"
#include "runtime/device_cache.hpp"
#include "runtime/kernel/compile_target.hpp"
#include "runtime/kernel/driver_workarounds.hpp"
#include "runtime/kernel/requirements.hpp"
#include "runtime/kernel/stage_linking.hpp"
#include "runtime/resources/texture_state.hpp"
#include "spirv/passes/push_constants.hpp"
#include "spirv/reflect/varyings.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"
#include "vulkan/pipeline/graphics.hpp"

namespace pumice {
namespace {

bool has_stage(const Shader& shader, Stage stage) {
    return std::ranges::count(shader.interface().entry_points, stage, &EntryPoint::stage) != 0;
}

bool declares_constant(const Shader& shader, const std::string& constant) {
    return std::ranges::count(shader.interface().constants, constant, &Constant::name) != 0;
}

spirv::Program compile_stage(const Shader& shader, Stage stage, const std::string& entry,
                             const Record& constants, const Device& device) {
    spirv::Program program = shader.unit()->program(
        {entry, stage, runtime::with_buffers_read(constants), runtime::compile_target_for(device)});
    runtime::check_requirements(program, shader.name(), device);
    return runtime::with_driver_workarounds(device.info(), std::move(program));
}

const runtime::TextureState& checked_target(const Texture& target) {
    const runtime::TextureState& state = runtime::state_of(target);
    if (state.dimension != Dimension::d2 || state.arrayed || !state.whole()) {
        throw BindingError(
            text::cat("draw needs all of a 2D texture, or of one of its layers, not ",
                      state.describe(), "."));
    }
    if (!vulkan::supports(*state.context(), state.format->name, vulkan::FormatUse::attachment)) {
        throw FeatureError(text::cat(target.device().name(), " cannot draw into the format ",
                                     state.format->name, ". Use another, such as rgba8unorm."));
    }
    const auto [width, height] = vulkan::max_attachment_size(*state.context());
    const vulkan::Extent& extent = state.image->description().extent;
    if (extent[0] > width || extent[1] > height) {
        throw LimitError(text::cat("Cannot draw into a texture of ", extent[0], "x", extent[1],
                                   ": ", target.device().name(), " allows ", width, "x", height,
                                   " (maxFramebufferWidth and maxFramebufferHeight).\n  Draw into "
                                   "a smaller texture, or write this one with a compute shader."));
    }
    return state;
}

/// A graphics pipeline with its signature, built for targets of one format and size.
struct DrawPipeline {
    /// The cache key contains these shaders' addresses, so they are kept alive to prevent reuse.
    Shader vertex, fragment;
    /// Whether the vertex stage is the built-in fullscreen triangle.
    bool fullscreen;
    std::shared_ptr<const runtime::Signature> signature;
    std::shared_ptr<vulkan::GraphicsPipeline> pipeline;
    std::optional<runtime::LoopCheck> loop_check;
};

/// Adds the check for loops that the driver cuts short to both merged stages, if either needs it.
std::optional<runtime::LoopCheck> add_loop_check(spirv::Program& both, spirv::Program& vertex,
                                                 const Shader& shader, const Device& device) {
    if (!runtime::LoopCheck::is_needed(both, device.info()) &&
        !runtime::LoopCheck::is_needed(vertex, device.info())) {
        return {};
    }
    runtime::LoopCheck check(device, shader.name());
    // With the same parameters, the stages give the check's buffer the same slot.
    vertex.parameters = both.parameters;
    vertex.slots = both.slots;
    vertex = check.instrument(std::move(vertex));
    both = check.instrument(std::move(both));
    return check;
}

DrawPipeline build_pipeline(const Shader& shader, const Texture& target, const DrawOptions& options,
                            bool buffers_push_constants, const Device& device) {
    const runtime::TextureState& surface = runtime::state_of(target);
    const bool fullscreen =
        !options.vertex_shader && options.vertex_entry.empty() && !has_stage(shader, Stage::vertex);
    const Shader vertex_shader = fullscreen ? Shader(embedded("runtime/fullscreen_triangle.wgsl"))
                                            : options.vertex_shader.value_or(shader);
    Record vertex_constants = options.constants;
    std::erase_if(vertex_constants,
                  [&](const auto& it) { return !declares_constant(vertex_shader, it.first); });
    Record fragment_constants = options.constants;
    std::erase_if(fragment_constants, [&](const auto& it) {
        return declares_constant(vertex_shader, it.first) && !declares_constant(shader, it.first);
    });
    spirv::Program both =
        compile_stage(shader, Stage::fragment, options.fragment_entry, fragment_constants, device);
    spirv::Program vertex =
        compile_stage(vertex_shader, Stage::vertex, options.vertex_entry, vertex_constants, device);
    runtime::check_stage_interfaces(spirv::varyings_of(vertex), spirv::varyings_of(both),
                                    *surface.format);
    runtime::merge_stage_parameters(both, vertex);

    const auto signature = std::make_shared<runtime::Signature>(shader.name(), both);
    if (buffers_push_constants) {
        both = spirv::with_buffered_push_constants(both, signature->free_slot());
        vertex = spirv::with_buffered_push_constants(vertex, signature->free_slot());
    }
    auto loop_check = add_loop_check(both, vertex, shader, device);
    const runtime::Signature layout(shader.name(), both);
    // Slang and HLSL assume that y points up. So does WGSL, but its compiler flips y in the code.
    const bool y_up =
        vertex_shader.language() == Language::slang || vertex_shader.language() == Language::hlsl;
    const vulkan::GraphicsSource source{
        .vertex = {vertex.code, vertex.symbol},
        .fragment = {both.code, both.symbol},
        .name = shader.name(),
        .slots = layout.slots,
        .descriptor_names = layout.descriptor_names,
        .push_constant_size = static_cast<std::uint32_t>(layout.push_constant_size),
        .y_up = y_up,
        .format = target.format(),
        .samples = target.samples(),
        .extent = surface.box.extent};
    return {vertex_shader,
            shader,
            fullscreen,
            signature,
            std::make_shared<vulkan::GraphicsPipeline>(device.context(), source),
            std::move(loop_check)};
}

/// Returns a key that identifies every input of `build_pipeline`, or nothing if a constant is not a
/// plain number.
std::optional<std::string> cache_key(const Shader& shader, const Texture& target,
                                     const DrawOptions& options) {
    std::string key;
    const auto add = [&](const auto&... parts) { ((key += text::cat(parts, '\0')), ...); };
    const auto address = [](const Shader& it) {
        return std::bit_cast<std::uintptr_t>(it.unit().get());
    };
    const Size size = target.size();
    add(address(shader), options.vertex_shader ? address(*options.vertex_shader) : 0,
        options.vertex_entry, options.fragment_entry, target.format(), target.samples(), size[0],
        size[1]);
    for (const auto& [name, value] : options.constants) {
        add(name, value.variant().index());
        if (const auto* real = value.get_if<double>()) {
            add(std::bit_cast<std::uint64_t>(*real));
        } else if (const auto* integer = value.get_if<std::int64_t>()) {
            add(*integer);
        } else if (const auto* count = value.get_if<std::uint64_t>()) {
            add(*count);
        } else if (const auto* flag = value.get_if<bool>()) {
            add(*flag);
        } else {
            return {};
        }
    }
    return key;
}

DrawPipeline cached_pipeline(const Shader& shader, const Texture& target,
                             const DrawOptions& options, bool buffers_push_constants) {
    // The cache is small, since each entry keeps its shaders and their compiler's state alive.
    constexpr std::size_t capacity = 64;
    const auto make = [&](const Device& device) {
        return build_pipeline(shader, target, options, buffers_push_constants, device);
    };
    std::optional<std::string> key = cache_key(shader, target, options);
    if (key && buffers_push_constants) *key += "buffered";
    return key ? runtime::DeviceCache<DrawPipeline, capacity>::get(target.device(), *key, make)
               : make(target.device());
}

/// Throws a BindingError if the shader uses the mip level and layer that it draws into. Other
/// levels and layers of the same image are allowed.
void check_target_unbound(const runtime::Bindings& bindings, const runtime::TextureState& surface) {
    const runtime::Signature& signature = bindings.signature();
    const auto& drawn = surface.box.range;
    for (const auto& [name, value] : bindings.values()) {
        const auto* resource = value.get_if<Resource>();
        const std::optional<Texture> texture = resource ? Texture::from(*resource) : std::nullopt;
        if (!texture || runtime::state_of(*texture).image != surface.image) continue;
        const Parameter& parameter = signature.parameters[signature.names.find(name).parameter];
        const auto& seen = runtime::state_of(*texture).box.range;
        const std::uint32_t mips = parameter.kind == ParameterKind::storage_texture ? 1 : seen.mips;
        if (!parameter.used || drawn.mip - seen.mip >= mips ||
            drawn.layer - seen.layer >= seen.layers)
            continue;
        throw BindingError(text::cat("draw: the target is also bound to '", name,
                                     "'. Draw into another texture, or bind only the other level "
                                     "or layer, as in texture.mip(0)."));
    }
}

}  // namespace

void draw(const Shader& shader, const Texture& target, const DrawOptions& options) {
    const runtime::TextureState& surface = checked_target(target);
    const Device device = target.device();
    DrawPipeline built = cached_pipeline(shader, target, options, false);
    runtime::Bindings bindings(built.signature, device, vulkan::StageGroup::graphics);
    for (const Parameter& it : built.signature->parameters) {
        if (it.kind == ParameterKind::sampler && it.used && !it.compares)
            bindings.set(it.name, Sampler({.device = device}));
    }
    bindings.set(options.bind);
    vulkan::Arguments arguments = bindings.upload();
    if (bindings.buffers_push_constants()) built = cached_pipeline(shader, target, options, true);
    if (built.loop_check) built.loop_check->add_to(arguments, vulkan::StageGroup::graphics);
    if (std::ranges::count(arguments.uses, surface.image.get(), &vulkan::ResourceUse::resource) !=
        0)
        check_target_unbound(bindings, surface);

    if (options.clear) target.mip(0).fill({0});
    built.pipeline->draw(arguments, *surface.image, surface.box.range,
                         built.fullscreen ? 3 : options.vertices);
    bindings.write_back();
}

}  // namespace pumice
