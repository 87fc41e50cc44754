// A Texture's properties, and the parts of it that share its memory.

#include "pumice/texture.hpp"

#include <utility>

#include "pumice/error.hpp"
#include "runtime/resources/texture_state.hpp"
#include "support/text.hpp"

namespace pumice {

using runtime::make_texture;
using runtime::numbers_text;
using runtime::state_of;
using runtime::TextureState;

namespace {

void check_index(std::string_view noun, std::uint32_t index, std::uint32_t count) {
    if (index >= count) {
        throw BindingError(
            text::cat("The texture has no ", noun, " ", index, ": it has ", count, "."));
    }
}

}  // namespace

std::vector<std::string> texture_formats() {
    std::vector<std::string> names;
    for (const layout::Format& format : layout::formats()) names.emplace_back(format.name);
    return names;
}

std::optional<Texture> Texture::from(const Resource& resource) {
    if (dynamic_cast<TextureState*>(resource.state().get()) == nullptr) return {};
    return Texture(resource.state());
}

Device Texture::device() const { return Device(state()->context()); }
std::string_view Texture::format() const { return state_of(*this).format->name; }
Dimension Texture::dimension() const { return state_of(*this).dimension; }
Size Texture::size() const { return state_of(*this).size(); }
std::uint32_t Texture::mips() const { return state_of(*this).box.range.mips; }
std::optional<Sampler> Texture::sampler() const { return state_of(*this).sampler; }
bool Texture::grey() const { return state_of(*this).grey; }
TypePtr Texture::dtype() const { return scalar_type(state_of(*this).format->scalar); }

bool Texture::overlaps(const Texture& other) const {
    const runtime::TextureState &a = state_of(*this), &b = state_of(other);
    if (a.buffer && b.buffer) return a.buffer->overlaps(*b.buffer);
    if (a.image != b.image) return false;
    const auto intersect = [](std::uint32_t first, std::uint32_t count, std::uint32_t other_first,
                              std::uint32_t other_count) {
        return first < other_first + other_count && other_first < first + count;
    };
    const vulkan::Subresources &ours = a.box.range, &theirs = b.box.range;
    if (!intersect(ours.mip, ours.mips, theirs.mip, theirs.mips) ||
        !intersect(ours.layer, ours.layers, theirs.layer, theirs.layers)) {
        return false;
    }
    // Boxes in different first levels cannot be compared, but then one covers whole levels.
    for (std::size_t axis = 0; axis < 3 && ours.mip == theirs.mip; ++axis) {
        if (!intersect(a.box.origin[axis], a.box.extent[axis], b.box.origin[axis],
                       b.box.extent[axis]))
            return false;
    }
    return true;
}

std::uint32_t Texture::layers() const {
    const TextureState& state = state_of(*this);
    if (!state.arrayed) return 0;
    return state.box.range.layers / (state.dimension == Dimension::cube ? 6 : 1);
}

std::uint32_t Texture::samples() const { return state_of(*this).samples(); }

Shape Texture::shape() const {
    const TextureState& state = state_of(*this);
    Shape shape = state.pixel_shape();
    if (state.channel_axis) shape.push_back(state.format->channels);
    return shape;
}

Texture Texture::mip(std::uint32_t level) const {
    TextureState state = state_of(*this);
    check_index("mip level", level, state.box.range.mips);
    state.box.range.mip += level;
    state.box.range.mips = 1;
    state.box.extent = vulkan::mip_extent(state.box.extent, level);
    return make_texture(std::move(state));
}

Texture Texture::layer(std::uint32_t index) const {
    TextureState state = state_of(*this);
    check_index("layer", index, state.box.range.layers);
    state.box.range.layer += index;
    state.box.range.layers = 1;
    state.arrayed = false;
    if (state.dimension == Dimension::cube) state.dimension = Dimension::d2;
    return make_texture(std::move(state));
}

Texture Texture::region(const Size& origin, const Size& size) const {
    TextureState state = state_of(*this);
    state.require_image("take a region of");
    const Size outer = state.size();
    for (std::size_t axis = 0; axis < outer.size(); ++axis) {
        if (origin.size() != outer.size() || size.size() != outer.size() || size[axis] == 0 ||
            size[axis] > outer[axis] || origin[axis] > outer[axis] - size[axis]) {
            throw BindingError(text::cat("A region of ", numbers_text(size, "x"), " at (",
                                         numbers_text(origin, ", "), ") does not lie in ",
                                         state_of(*this).describe(), "."));
        }
        state.box.origin[axis] += static_cast<std::uint32_t>(origin[axis]);
        state.box.extent[axis] = static_cast<std::uint32_t>(size[axis]);
    }
    state.box.range.mips = 1;
    return make_texture(std::move(state));
}

Texture Texture::with_sampler(const Sampler& sampler) const {
    runtime::require_same_device(*sampler.state(), device(), "sampler");
    TextureState state = state_of(*this);
    state.sampler = sampler;
    return make_texture(std::move(state));
}

}  // namespace pumice
