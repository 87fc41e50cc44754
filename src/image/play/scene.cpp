#include "image/play/scene.hpp"

#include <algorithm>
#include <functional>
#include <utility>

#include "image/play/pictures.hpp"
#include "pumice/error.hpp"
#include "runtime/resources/sampler_state.hpp"
#include "support/runtime_array.hpp"
#include "support/text.hpp"

namespace pumice::play {
namespace {

/// Returns the Buffer or the Texture that `value` holds, if it holds one of that class.
template <class Handle>
std::optional<Handle> handle_in(const Value& value) {
    const auto* resource = value.get_if<Resource>();
    return resource != nullptr ? Handle::from(*resource) : std::nullopt;
}

/// Returns a value that views none of the caller's host memory.
Value copy_of(const Value& value) {
    if (const auto* array = value.get_if<Array>()) return array->copy();
    if (const auto* bytes = value.get_if<Bytes>()) return Bytes{bytes->data.copy()};
    Value::Variant copy = value.variant();
    if (auto* items = std::get_if<List>(&copy)) {
        for (Value& item : *items) item = copy_of(item);
    } else if (auto* members = std::get_if<Record>(&copy)) {
        for (auto& member : *members) member.second = copy_of(member.second);
    }
    return std::visit([](auto& it) { return Value(std::move(it)); }, copy);
}

/// Returns the path from the start of a block to a place in it, which is empty for the whole.
std::string_view path_within(const Parameter& block, const Layout& place) {
    const std::string_view path = place.path();
    const std::string& name = runtime::display_name(block);
    if (!path.starts_with(name)) return path;
    const std::string_view rest = path.substr(name.size());
    if (rest.starts_with('.')) return rest.substr(1);
    return rest.empty() || rest.starts_with('[') ? rest : path;
}

/// Returns the size of a place in bytes, which for a run-time array is more than any other has.
std::uint64_t reach_of(const std::optional<Layout>& place) {
    return !place || has_runtime_array(*place->type()) ? max_type_size : place->size();
}

/// Returns whether a value for `outer` replaces all of one for `inner`, of the same parameter.
bool covers(const std::optional<Layout>& outer, const std::optional<Layout>& inner) {
    if (!outer || outer->path() == inner->path()) return true;
    if (outer->type()->interleaved || outer->offset() > inner->offset()) return false;
    return has_runtime_array(*outer->type()) ||
           outer->offset() + outer->size() >= inner->offset() + reach_of(inner);
}

void write_part(const Buffer& buffer, const Parameter& block, const Layout& place,
                const Value& value) {
    const std::string_view path = path_within(block, place);
    (path.empty() ? buffer : buffer.member(path)).write(value);
}

}  // namespace

Scene::Scene(const Shader& shader, const PlayerOptions& options)
    : painter_(shader, options),
      names_(shader.name(), painter_.parameters()),
      uniforms_(find_uniforms(painter_.parameters())),
      device_(options.device),
      canvas_{options.size, options.y_up || painter_.is_shadertoy()} {
    set(options.bind);
    std::vector<bool> bound(painter_.parameters().size());
    for (const Input& input : inputs_) bound[input.target.parameter] = true;
    painter_.choose_target(options.target, bound);
}

/// Adds the inputs that a value stands for. Groups of resources and structs of uniforms are taken
/// apart, so that what they leave out can be filled.
void Scene::resolve(const std::string& name, const Value& value, std::vector<Input>& inputs) const {
    const auto* members = value.get_if<Record>();
    if (!names_.is_resource_group(name, value)) {
        const runtime::BindingTarget target = names_.find(name);
        if (target.parameter == painter_.target()) {
            throw BindingError(text::cat("'", name, "' is the picture that ", shader().name(),
                                         " paints, so it cannot be bound."));
        }
        if (members == nullptr || !target.place || target.place->type()->members.empty() ||
            painter_.parameters()[target.parameter].kind == ParameterKind::storage_buffer) {
            inputs.push_back({name, copy_of(value), target});
            return;
        }
    }
    if (members != nullptr) {
        for (const auto& [member, item] : *members)
            resolve(text::cat(name, ".", member), item, inputs);
        return;
    }
    const List& items = *value.get_if<List>();
    for (std::size_t i = 0; i < items.size(); ++i)
        resolve(text::cat(name, "[", i, "]"), items[i], inputs);
}

void Scene::set(const Record& bindings) {
    std::vector<Input> added;
    for (const auto& [name, value] : bindings) resolve(name, value, added);
    // A whole comes before its parts, which then override it.
    std::ranges::stable_sort(added, std::greater(),
                             [](const Input& it) { return reach_of(it.target.place); });
    for (Input& input : added) {
        const std::size_t index = input.target.parameter;
        const Parameter& parameter = painter_.parameters()[index];
        const std::optional<Layout>& place = input.target.place;
        const std::optional<Sampler> sampler = runtime::sampler_in(input.value);
        if (sampler && parameter.kind == ParameterKind::combined_texture) {
            chosen_samplers_.insert_or_assign(index, *sampler);
            continue;
        }
        // A new value for one member leaves the rest of a buffer as the shader has made it.
        const auto made = resources_.find(index);
        if (made != resources_.end() && place && !has_runtime_array(*place->type()) &&
            input.value.get_if<Resource>() == nullptr) {
            write_part(*Buffer::from(made->second), parameter, *place, input.value);
        } else {
            resources_.erase(index);
        }
        std::erase_if(inputs_, [&](const Input& old) {
            return old.target.parameter == index && covers(place, old.target.place);
        });
        inputs_.push_back(std::move(input));
    }
}

Record Scene::bindings() const {
    Record values;
    for (const Input& input : inputs_) values.emplace_back(input.name, input.value);
    for (const auto& [index, sampler] : chosen_samplers_)
        values.emplace_back(painter_.parameters()[index].name, sampler);
    return values;
}

std::vector<const Scene::Input*> Scene::inputs_of(std::size_t parameter) const {
    std::vector<const Input*> found;
    for (const Input& input : inputs_) {
        if (input.target.parameter == parameter) found.push_back(&input);
    }
    return found;
}

bool Scene::reads_last_frame(std::size_t parameter) const {
    const Parameter& it = painter_.parameters()[parameter];
    if (parameter == painter_.target()) return !it.reads.empty();
    return is_picture(it) && it.used && it.writes.empty() && !it.optional &&
           inputs_of(parameter).empty();
}

bool Scene::reads_any_last_frame() const {
    for (std::size_t index = 0; index < painter_.parameters().size(); ++index) {
        if (reads_last_frame(index)) return true;
    }
    return false;
}

/// Returns whether the shader writes the parameter, and the caller has given no resource for it.
bool Scene::holds_state(std::size_t parameter) const {
    return !painter_.parameters()[parameter].writes.empty() && parameter != painter_.target() &&
           std::ranges::none_of(inputs_of(parameter), [](const Input* it) {
               return it->value.get_if<Resource>() != nullptr;
           });
}

bool Scene::has_state() const {
    for (std::size_t index = 0; index < painter_.parameters().size(); ++index) {
        if (holds_state(index)) return true;
    }
    return reads_any_last_frame();
}

void Scene::reset(const Size& size) {
    canvas_.size = size;
    last_frame_.reset();
    std::erase_if(resources_, [&](const auto& it) { return holds_state(it.first); });
}

bool Scene::take_state_of(const Scene& other) {
    if (reads_any_last_frame() &&
        (!other.reads_any_last_frame() || painter_.format().name != other.painter_.format().name ||
         canvas_.y_up != other.canvas_.y_up)) {
        return false;
    }
    std::map<std::size_t, Resource> taken;
    for (std::size_t index = 0; index < painter_.parameters().size(); ++index) {
        if (!holds_state(index)) continue;
        const Parameter& wanted = painter_.parameters()[index];
        const auto found = std::ranges::find_if(other.resources_, [&](const auto& entry) {
            const Parameter& it = other.painter_.parameters()[entry.first];
            return runtime::display_name(it) == runtime::display_name(wanted) &&
                   it.kind == wanted.kind && other.holds_state(entry.first) &&
                   (it.type ? same_type(*it.type, *wanted.type)
                            : it.type_name == wanted.type_name &&
                                  it.image.format == wanted.image.format);
        });
        if (found == other.resources_.end()) return false;
        taken.emplace(index, found->second);
    }
    resources_ = std::move(taken);
    last_frame_ = other.last_frame_;
    return true;
}

/// Returns whether the Scene makes a block's Buffer. That is so for state, and for an array of host
/// data, which would otherwise be uploaded for each frame.
bool Scene::needs_buffer(std::size_t parameter) const {
    const Parameter& it = painter_.parameters()[parameter];
    if (it.kind != ParameterKind::storage_buffer || !it.used) return false;
    if (!it.writes.empty()) return holds_state(parameter);
    const std::vector<const Input*> inputs = inputs_of(parameter);
    return inputs.size() == 1 && inputs[0]->value.get_if<Array>() != nullptr &&
           it.type->members.size() <= 1 && has_runtime_array(*inputs[0]->target.place->type());
}

Buffer Scene::buffer_for(std::size_t parameter) {
    if (const auto made = resources_.find(parameter); made != resources_.end())
        return *Buffer::from(made->second);
    const Parameter& it = painter_.parameters()[parameter];
    const Layout block(it.type, runtime::display_name(it));
    const std::vector<const Input*> inputs = inputs_of(parameter);
    if (it.untyped && inputs.size() == 1 && inputs[0]->value.get_if<Array>() != nullptr) {
        // A byte-address buffer takes the bytes of an array of any type.
        const Buffer bytes(inputs[0]->value, device_);
        resources_.emplace(parameter, bytes);
        return bytes;
    }
    // A run-time array has the length of its input, or else an element for each pixel.
    std::optional<std::uint64_t> count;
    if (has_runtime_array(*it.type)) {
        count = canvas_.size[0] * canvas_.size[1];
        for (const Input* input : inputs) {
            const Layout& place = *input->target.place;
            if (!has_runtime_array(*place.type())) continue;
            const Buffer part = Buffer::with_layout(place, input->value, {}, device_);
            const Type* type = part.type().get();
            while (!type->members.empty()) type = type->members.back().type.get();
            count = type->count;
        }
    }
    const Buffer buffer = Buffer::with_layout(block, {}, count, device_);
    for (const Input* input : inputs) write_part(buffer, it, *input->target.place, input->value);
    resources_.emplace(parameter, buffer);
    return buffer;
}

Texture Scene::blank(const layout::Format& format) const {
    return Texture::zeros(canvas_.size, {.format = std::string(format.name), .device = device_});
}

/// Returns what to bind to a texture parameter, if there is anything.
std::optional<Value> Scene::texture_for(std::size_t parameter) {
    if (const auto made = resources_.find(parameter); made != resources_.end()) return made->second;
    const Parameter& it = painter_.parameters()[parameter];
    const auto keep = [&](const Texture& texture) {
        return resources_.emplace(parameter, texture).first->second;
    };
    const std::vector<const Input*> inputs = inputs_of(parameter);
    if (inputs.empty()) {
        if (!is_picture(it) || it.optional) return {};
        if (!it.writes.empty()) return keep(blank(storage_format_of(it)));
        if (!it.used) return {};
        if (!last_frame_) last_frame_ = blank(painter_.format());
        return *last_frame_;
    }
    const Value& given = inputs.back()->value;
    if (it.image.arrayed || it.image.multisampled || it.image.dimension == Dimension::buffer)
        return given;
    const UploadOptions options{canvas_.y_up, painter_.is_shadertoy(), device_};
    if (given.get_if<Array>() != nullptr) return keep(play::texture_for(it, given, options));
    const std::optional<Texture> texture = handle_in<Texture>(given);
    if (!canvas_.y_up || !is_picture(it) || !it.writes.empty() ||
        (texture ? texture->dimension() != Dimension::d2 : !handle_in<Buffer>(given))) {
        return given;
    }
    // The caller may write a Texture or a Buffer at any time, so each frame gets a new copy.
    const Texture copy = play::texture_for(it, given, options);
    return texture && texture->sampler() ? copy.with_sampler(*texture->sampler()) : copy;
}

/// Returns a sampler that is linear if the device can filter the format.
const Sampler& Scene::sampler(const layout::Format& format, Wrap wrap) {
    SamplerOptions options = runtime::default_sampler(format, device_);
    options.wrap = wrap;
    return default_samplers_.try_emplace({options.filter, wrap}, options).first->second;
}

Texture Scene::with_sampler(std::size_t parameter, const Texture& texture) {
    if (const auto chosen = chosen_samplers_.find(parameter); chosen != chosen_samplers_.end())
        return texture.with_sampler(chosen->second);
    if (texture.sampler() || !painter_.is_shadertoy() || reads_last_frame(parameter))
        return texture;
    return texture.with_sampler(sampler(layout::format_named(texture.format()), Wrap::repeat));
}

Texture Scene::render(const Moment& moment) {
    const std::vector<Parameter>& parameters = painter_.parameters();
    const layout::Format& format = painter_.format();
    const bool filters_frames = reads_any_last_frame() && !format.integer();
    Record values;
    for (std::size_t index = 0; index < parameters.size(); ++index) {
        const Parameter& it = parameters[index];
        if (index == painter_.target()) continue;
        if (needs_buffer(index)) {
            values.emplace_back(runtime::display_name(it), buffer_for(index));
        } else if (it.type || it.kind == ParameterKind::sampler) {
            if (!it.type && it.used && !it.compares) {
                values.emplace_back(
                    it.name, sampler(filters_frames ? format : layout::format_named("rgba8unorm"),
                                     Wrap::clamp));
            }
            for (const Input* input : inputs_of(index))
                values.emplace_back(input->name, input->value);
        } else {
            std::optional<Value> pixels = texture_for(index);
            const std::optional<Texture> texture =
                pixels ? handle_in<Texture>(*pixels) : std::nullopt;
            if (texture && it.kind == ParameterKind::combined_texture)
                pixels = with_sampler(index, *texture);
            if (pixels) values.emplace_back(it.name, *pixels);
            for (std::size_t channel = 0; channel < canvas_.channel_sizes.size(); ++channel) {
                if (it.name == text::cat("iChannel", channel))
                    canvas_.channel_sizes[channel] = texture ? texture->size() : canvas_.size;
            }
        }
    }
    // The uniforms come first, so that the caller's values replace them.
    const Record uniforms = values_of(uniforms_, canvas_, moment);
    values.insert(values.begin(), uniforms.begin(), uniforms.end());

    const Texture frame = blank(format);
    if (last_frame_ && painter_.target() && reads_last_frame(*painter_.target()))
        frame.copy_from(*last_frame_);
    painter_.paint(frame, std::move(values));
    last_frame_ = frame;
    return finished(frame, canvas_.y_up, painter_.is_opaque());
}

}  // namespace pumice::play
