#include "image/play/painter.hpp"

#include <algorithm>

#include "compile/unit.hpp"
#include "pumice/draw.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/nested_buffers.hpp"
#include "runtime/kernel/compile_target.hpp"
#include "spirv/reflect/varyings.hpp"
#include "support/text.hpp"

namespace pumice::play {
namespace {

EntryPoint choose_entry(const Shader& shader, const std::string& name) {
    std::vector<std::string> names;
    std::vector<EntryPoint> matches;
    for (const EntryPoint& it : shader.interface().entry_points) {
        if (it.stage == Stage::vertex) continue;
        names.push_back(it.name);
        if (name.empty() || it.name == name) matches.push_back(it);
    }
    if (matches.size() == 1) return matches.front();
    if (names.empty()) {
        throw BindingError(text::cat("Cannot play ", shader.name(),
                                     ": it has no compute or fragment entry point, and no "
                                     "mainImage."));
    }
    throw BindingError(text::cat(
        "Cannot play ", shader.name(), ": ",
        name.empty() ? "it has several entry points."
                     : text::cat("it has no compute or fragment entry point named '", name, "'."),
        " Give one of these as the entry: ", text::join(names), "."));
}

}  // namespace

bool is_picture(const Parameter& parameter) {
    const ImageType& type = parameter.image;
    return !parameter.type && parameter.kind != ParameterKind::sampler &&
           type.dimension == Dimension::d2 && !type.arrayed && !type.multisampled && !type.depth;
}

const layout::Format& storage_format_of(const Parameter& parameter) {
    const ImageType& type = parameter.image;
    return type.format.empty() ? layout::format_for(type.sampled, 4, type.sampled)
                               : layout::format_named(type.format);
}

Painter::Painter(const Shader& shader, const PlayerOptions& options)
    : shader_(shader),
      entry_(choose_entry(shader, options.entry)),
      constants_(runtime::with_buffers_read(options.constants)) {
    if (entry_.stage == Stage::compute) {
        kernel_.emplace(shader, KernelOptions{.entry = entry_.name,
                                              .constants = constants_,
                                              .device = options.device,
                                              .checked = options.checked});
        parameters_ = kernel_->parameters();
        return;
    }
    if (options.checked) {
        throw BindingError(text::cat("Cannot play ", shader.name(),
                                     " in checked mode, which is only for compute shaders."));
    }
    const spirv::Program program = shader.unit()->program(
        {entry_.name, Stage::fragment, constants_, runtime::compile_target_for(options.device)});
    const Interface& all = shader.interface();
    const bool has_vertex_stage =
        std::ranges::count(all.entry_points, Stage::vertex, &EntryPoint::stage) != 0;
    parameters_ = has_vertex_stage ? all.parameters : program.parameters;
    const spirv::Varyings varyings = spirv::varyings_of(program);
    const spirv::Varying color = varyings.outputs.empty() ? spirv::Varying{Scalar::f32, 4}
                                                          : varyings.outputs.begin()->second;
    format_ = &layout::format_for(color.kind, color.components, color.kind);
    gives_rgb_ = color.components == 3;
}

bool Painter::is_shadertoy() const {
    const Language language = shader_.language();
    return entry_.stage == Stage::fragment && entry_.name == "mainImage" &&
           (language == Language::glsl || language == Language::spirv);
}

void Painter::choose_target(const std::string& name, const std::vector<bool>& bound) {
    const auto fail = [&](const auto&... fault) {
        throw BindingError(text::cat("Cannot play ", shader_.name(), ": ", fault...));
    };
    if (!kernel_) {
        if (!name.empty())
            fail("a fragment shader paints its output, so it takes no target such as '", name,
                 "'.");
        return;
    }
    std::vector<std::string> names;
    std::vector<std::size_t> found;
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
        const Parameter& it = parameters_[index];
        if (!is_picture(it) || it.writes.empty() || bound[index]) continue;
        names.push_back(it.name);
        if (name.empty() || it.name == name) found.push_back(index);
    }
    if (names.empty()) fail("it writes no unbound 2D storage texture that could be the picture.");
    // Among several, those that the shader reads back are its state.
    if (found.size() > 1)
        std::erase_if(found, [&](std::size_t it) { return !parameters_[it].reads.empty(); });
    if (found.size() != 1) {
        fail(name.empty() ? "it writes several textures."
                          : text::cat("it writes no unbound 2D texture named '", name, "'."),
             " Give one of these as the target: ", text::join(names), ".");
    }
    target_ = found.front();
    format_ = &storage_format_of(parameters_[*target_]);
}

void Painter::paint(const Texture& target, Record bindings) const {
    if (!kernel_) {
        draw(shader_, target,
             {.bind = std::move(bindings),
              .fragment_entry = entry_.name,
              .constants = constants_,
              .clear = false});
        return;
    }
    bindings.emplace_back(parameters_[*target_].name, target);
    const Size size = target.size();
    kernel_->run({size[0], size[1]}, bindings);
}

}  // namespace pumice::play
