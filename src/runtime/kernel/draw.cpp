#include "pumice/draw.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <memory>
#include <string>
#include <tuple>

#include "compile/unit.hpp"
#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "runtime/binding/bindings.hpp"
#include "runtime/device_cache.hpp"
#include "runtime/kernel/requirements.hpp"
#include "runtime/resources/texture_state.hpp"
#include "spirv/ir/module.hpp"
#include "spirv/reflect/usage.hpp"
#include "spirv/reflect/varyings.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"
#include "vulkan/pipeline/graphics.hpp"

namespace pumice {
namespace {

bool has_stage(const Shader& shader, Stage stage) {
    return std::ranges::count(shader.interface().entry_points, stage, &EntryPoint::stage) != 0;
}

bool declares(const Shader& shader, const std::string& constant) {
    return std::ranges::count(shader.interface().constants, constant, &Constant::name) != 0;
}

spirv::Program stage_of(const Shader& shader, Stage stage, const std::string& entry,
                        const Record& constants, const Device& device) {
    spirv::Program program =
        shader.unit()->program({entry, stage, constants, runtime::target_of(device.info())});
    runtime::check_requirements(program, shader.name(), device);
    return runtime::mended_for(device.info(), std::move(program));
}

/// Whether what is bound as `whole` gives `part` all that it declares, in the same places.
bool serves(const Parameter& whole, const Parameter& part) {
    if (!whole.type) {
        const auto form = [](const ImageType& it) {
            return std::tie(it.dimension, it.arrayed, it.multisampled, it.sampled, it.format);
        };
        return form(whole.image) == form(part.image);
    }
    const auto held = [&](const Member& wanted) {
        const Member* found = layout::find_member(*whole.type, wanted.name);
        return found != nullptr && found->offset == wanted.offset &&
               same_type(*found->type, *wanted.type);
    };
    return same_type(*whole.type, *part.type) ||
           (!part.type->members.empty() && std::ranges::all_of(part.type->members, held));
}

/// Makes `shared`, a parameter of the fragment stage, serve the vertex stage too.
void merge(Parameter& shared, Parameter vertex) {
    if (!serves(shared, vertex)) {
        if (shared.used && !serves(vertex, shared)) {
            throw BindingError(text::cat("draw: the two stages declare '",
                                         runtime::display_name(shared),
                                         "' differently. Give both the same declaration."));
        }
        std::swap(shared, vertex);
    }
    spirv::add_uses(shared, vertex);
    shared.image.depth |= vertex.image.depth;
}

void check_one_push_block(const std::vector<Parameter>& parameters) {
    std::vector<std::string> names;
    for (const Parameter& it : parameters) {
        if (it.kind == ParameterKind::push_constants && it.used)
            names.push_back(runtime::display_name(it));
    }
    if (names.size() < 2) return;
    throw BindingError(text::cat("draw: the stages use different push constants (",
                                 text::join(names),
                                 "). Declare one block for both, or use uniform buffers."));
}

/// Gives `both`, which starts as the fragment stage, the parameters of `vertex` too, and moves the
/// descriptors in the code of `vertex` to match.
void join(spirv::Program& both, spirv::Program& vertex) {
    const auto identity = [](const Parameter& it) {
        // GLSL's stages may each have a name of their own for the one block of push constants.
        const bool pushed = it.kind == ParameterKind::push_constants && !it.block_name.empty();
        return std::tie(pushed ? it.block_name : it.name, it.block_name, it.kind, it.set,
                        it.binding, it.element);
    };
    std::uint32_t free_slot = 0;
    for (const auto& slot : both.slots) free_slot = std::max(free_slot, slot ? *slot + 1 : 0);
    std::map<std::uint32_t, std::uint32_t> moved;
    for (std::size_t index = 0; index < vertex.parameters.size(); ++index) {
        const Parameter& parameter = vertex.parameters[index];
        const auto same = static_cast<std::size_t>(
            std::ranges::find(both.parameters, identity(parameter), identity) -
            both.parameters.begin());
        if (same == both.parameters.size()) {
            both.parameters.push_back(parameter);
            both.slots.emplace_back();
        } else if (parameter.used) {
            merge(both.parameters[same], parameter);
        }
        if (const std::optional<std::uint32_t>& slot = vertex.slots[index]) {
            const auto [place, added] = moved.emplace(*slot, both.slots[same].value_or(free_slot));
            if (added && place->second == free_slot) ++free_slot;
            both.slots[same] = place->second;
        }
    }
    check_one_push_block(both.parameters);
    both.reads_pointers |= vertex.reads_pointers;
    both.writes_pointers |= vertex.writes_pointers;

    spirv::Module module(vertex.code);
    for (spirv::Instruction& it : module.annotations) {
        if (it.op == spv::Op::OpDecorate && it[1] == spirv::word(spv::Decoration::Binding) &&
            moved.contains(it[2])) {
            it.operands[2] = moved[it[2]];
        }
    }
    vertex.code = module.words();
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
    return state;
}

std::string numbers_of(const spirv::Varying& varying) {
    return text::cat(varying.components, " of ", name_of(varying.kind));
}

/// A device makes up the values that a stage is not given, and says nothing.
void check_stages_meet(const spirv::Varyings& vertex, const spirv::Varyings& fragment,
                       const layout::Format& format) {
    if (!vertex.inputs.empty()) {
        throw BindingError(text::cat(
            "draw: the vertex stage reads location ", vertex.inputs.begin()->first,
            ", but there is no vertex buffer. Read a storage buffer at the vertex's index."));
    }
    for (const auto& [location, read] : fragment.inputs) {
        const auto written = vertex.outputs.find(location);
        const bool missing = written == vertex.outputs.end();
        if (missing || written->second.kind != read.kind ||
            written->second.components < read.components) {
            throw BindingError(text::cat("draw: the fragment stage reads ", numbers_of(read),
                                         " at location ", location, ", but the vertex stage gives ",
                                         missing ? "nothing" : numbers_of(written->second),
                                         " there. Make the two agree."));
        }
    }
    if (fragment.outputs.empty()) return;
    const auto& [location, color] = *fragment.outputs.begin();
    if (location != 0) {
        throw BindingError(text::cat("draw: the fragment stage writes location ", location,
                                     ", but the target is at location 0."));
    }
    const Scalar stored = format.encoding == layout::Encoding::uint ? Scalar::u32 : Scalar::i32;
    if (color.kind != (format.integer() ? stored : Scalar::f32)) {
        throw BindingError(text::cat("draw: the fragment stage writes ", name_of(color.kind),
                                     ", but the target is ", format.name,
                                     ". Make it with a format such as ",
                                     layout::format_for(format.scalar, 4, color.kind).name, "."));
    }
}

/// Both stages, built for targets of one format and size.
struct Drawing {
    /// Held so that no other shader takes their addresses, which are in the key.
    Shader vertex, fragment;
    /// The vertex stage is pumice's own.
    bool covers;
    std::shared_ptr<const runtime::Signature> signature;
    std::shared_ptr<vulkan::GraphicsPipeline> pipeline;
};

Drawing build(const Shader& shader, const Texture& target, const DrawOptions& options,
              const Device& device) {
    const runtime::TextureState& surface = runtime::state_of(target);
    const bool covers =
        !options.vertex_shader && options.vertex_entry.empty() && !has_stage(shader, Stage::vertex);
    const Shader first =
        covers ? Shader(embedded("runtime/cover.wgsl")) : options.vertex_shader.value_or(shader);
    Record vertex_constants = options.constants;
    std::erase_if(vertex_constants, [&](const auto& it) { return !declares(first, it.first); });
    Record fragment_constants = options.constants;
    std::erase_if(fragment_constants, [&](const auto& it) {
        return declares(first, it.first) && !declares(shader, it.first);
    });
    spirv::Program both =
        stage_of(shader, Stage::fragment, options.fragment_entry, fragment_constants, device);
    spirv::Program vertex =
        stage_of(first, Stage::vertex, options.vertex_entry, vertex_constants, device);
    check_stages_meet(spirv::varyings_of(vertex), spirv::varyings_of(both), *surface.format);
    join(both, vertex);

    const auto signature = std::make_shared<runtime::Signature>(shader.name(), both);
    // The code for WGSL turns y over by itself.
    const bool y_up = first.language() == Language::slang || first.language() == Language::hlsl;
    const vulkan::GraphicsSource source{
        .vertex = {vertex.code, vertex.symbol},
        .fragment = {both.code, both.symbol},
        .name = shader.name(),
        .slots = signature->slots,
        .push_constant_size = static_cast<std::uint32_t>(signature->push_constant_size),
        .y_up = y_up,
        .format = target.format(),
        .samples = target.samples(),
        .extent = surface.box.extent};
    return {first, shader, covers, signature,
            std::make_shared<vulkan::GraphicsPipeline>(device.context(), source)};
}

/// Names all that `build` depends on. Nothing if a constant is not a plain number.
std::optional<std::string> key_of(const Shader& shader, const Texture& target,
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

Drawing drawing_for(const Shader& shader, const Texture& target, const DrawOptions& options) {
    // Few, since each keeps its shaders and their compiler's state.
    constexpr std::size_t most_kept = 64;
    const auto make = [&](const Device& device) { return build(shader, target, options, device); };
    const std::optional<std::string> key = key_of(shader, target, options);
    return key ? runtime::DeviceCache<Drawing, most_kept>::get(target.device(), *key, make)
               : make(target.device());
}

/// One level or layer of an image may be drawn from another, but none from itself.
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
    const Drawing drawing = drawing_for(shader, target, options);
    runtime::Bindings bindings(drawing.signature, device, vulkan::Engine::graphics);
    for (const Parameter& it : drawing.signature->parameters) {
        if (it.kind == ParameterKind::sampler && it.used && !it.compares)
            bindings.set(it.name, Sampler({.device = device}));
    }
    bindings.set(options.bind);
    const vulkan::Arguments& arguments = bindings.prepare();
    if (std::ranges::count(arguments.uses, surface.image.get(), &vulkan::Use::resource) != 0)
        check_target_unbound(bindings, surface);

    if (options.clear) target.mip(0).fill({0});
    drawing.pipeline->draw(arguments, *surface.image, surface.box.range,
                           drawing.covers ? 3 : options.vertices);
    bindings.finish();
}

}  // namespace pumice
