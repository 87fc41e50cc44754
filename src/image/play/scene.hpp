#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "image/play/painter.hpp"
#include "image/play/uniforms.hpp"
#include "pumice/player.hpp"
#include "runtime/binding/names.hpp"

namespace pumice::play {

/// A Scene is one shader with all that is bound to it: the caller's inputs, and the *state* that
/// passes from frame to frame. That is the last frame, if the shader reads it, and the buffers and
/// textures that the Scene has made for the shader to write.
class Scene {
public:
    /// `options.size` must be given.
    Scene(const Shader& shader, const PlayerOptions& options);

    const Shader& shader() const { return painter_.shader(); }
    /// Binds values. If a name is unknown, nothing changes.
    void set(const Record& bindings);
    /// Returns what has been bound, in a form that `set` takes.
    Record bindings() const;

    /// Paints a frame, and returns it as it is to be seen.
    Texture render(const Moment& moment);

    bool has_state() const;
    /// Forgets the state. The next frame has this size.
    void reset(const Size& size);
    /// Shares the state of another Scene of the same size, if that has all that this one needs, in
    /// the same form. Returns whether it has.
    bool take_state_of(const Scene& other);

private:
    /// An Input is one of the caller's values, and the place that its name leads to.
    struct Input {
        std::string name;
        Value value;
        runtime::BindingTarget target;
    };

    void resolve(const std::string& name, const Value& value, std::vector<Input>& inputs) const;
    std::vector<const Input*> inputs_of(std::size_t parameter) const;
    bool reads_last_frame(std::size_t parameter) const;
    bool reads_any_last_frame() const;
    bool holds_state(std::size_t parameter) const;
    bool needs_buffer(std::size_t parameter) const;
    Buffer buffer_for(std::size_t parameter);
    std::optional<Value> texture_for(std::size_t parameter);
    Texture with_sampler(std::size_t parameter, const Texture& texture);
    const Sampler& sampler(const layout::Format& format, Wrap wrap);
    Texture blank(const layout::Format& format) const;

    Painter painter_;
    runtime::NameTable names_;
    std::vector<Uniform> uniforms_;
    Device device_;
    Canvas canvas_;
    /// The inputs, from the oldest to the newest.
    std::vector<Input> inputs_;
    /// The Samplers that the caller has given for combined textures, by parameter.
    std::map<std::size_t, Sampler> chosen_samplers_;
    std::map<std::pair<Filter, Wrap>, Sampler> default_samplers_;
    /// The Buffers and Textures that the Scene has made, by parameter, when it first needed them.
    std::map<std::size_t, Resource> resources_;
    std::optional<Texture> last_frame_;
};

}  // namespace pumice::play
