#include "image/pass_textures.hpp"

#include <algorithm>
#include <ranges>

#include "image/textures.hpp"
#include "runtime/resources/texture_state.hpp"
#include "runtime/resources/tile_streaming.hpp"

namespace pumice::image {
namespace {

Int3 larger(Int3 a, Int3 b) {
    return layout::per_axis([](std::int64_t x, std::int64_t y) { return std::max(x, y); }, a, b);
}

const layout::Format& format_of(const Window& window) {
    return *runtime::state_of(window.texture).format;
}

}  // namespace

void TextureNeeds::add(const Slot& slot, const layout::Format& format, Int3 extent) {
    extents_[slot] = larger(larger(extents_[slot], extent), {1, 1, 1});
    std::uint32_t& bytes = texel_bytes_[{slot, format.name}];
    const std::uint32_t most_textures = slot.step == Slot::shared ? 2 : 1;
    bytes = std::min(bytes + format.texel_size(), most_textures * format.texel_size());
}

void TextureNeeds::add_stage(const Stage& stage, const Slot& from, const layout::Format& given,
                             Int3 written) {
    const Step& step = *stage.step;
    const layout::Format& read = step.format_to_read(given);
    if (step.source && read.name != given.name) add(from, read, {});
    if (step.target && !step.in_place()) add({step.size}, step.target->format, written);
    for (const Target& other : step.other_targets)
        add(slot_beside_target(stage, other.parameter), other.format, written);
}

void TextureNeeds::cover(const TextureNeeds& other) {
    for (const auto& [slot, extent] : other.extents_)
        extents_[slot] = larger(extents_[slot], extent);
}

bool TextureNeeds::fits(std::int64_t max_side, double max_bytes) const {
    double total = 0;
    for (const auto& [key, bytes] : texel_bytes_)
        total += bytes * layout::pixel_count(extent(key.first));
    const Int3 sides = longest_sides();
    return std::max({sides.x, sides.y, sides.z}) <= max_side && total <= max_bytes;
}

Int3 TextureNeeds::longest_sides() const {
    Int3 sides;
    for (const Int3 extent : std::views::values(extents_)) sides = larger(sides, extent);
    return sides;
}

double TextureNeeds::most_texels() const {
    double most = 0;
    for (const Int3 extent : std::views::values(extents_))
        most = std::max(most, layout::pixel_count(extent));
    return most;
}

Window PassTextures::window(const Slot& slot, const layout::Format& format, const Rect& pixels,
                            const Texture* in_use, bool wraps) {
    const Int3 extent = needs_.extent(slot);
    std::vector<Texture>& made = textures_[{slot, format.name}];
    auto found = std::ranges::find_if(
        made, [&](const Texture& it) { return in_use == nullptr || it != *in_use; });
    if (found == made.end()) {
        const bool is_bound_image =
            slot.step != Slot::shared && job_->steps[slot.step].source != slot.parameter;
        const bool grey = job_->grey || is_bound_image;
        found = made.insert(found, empty_texture(extent, job_->axes, format, grey, job_->device()));
    }
    const auto origin = [&](std::int64_t corner, std::int64_t length, std::int64_t image) {
        return wraps ? corner : std::max<std::int64_t>(std::min(corner, image - length), 0);
    };
    return {*found, slot, layout::per_axis(origin, layout::corner_of(pixels), extent, slot.image),
            pixels};
}

bool PassTextures::owns(const Window& window) const {
    const auto found = textures_.find({window.slot, window.texture.format()});
    return found != textures_.end() && std::ranges::count(found->second, window.texture) != 0;
}

Window PassTextures::converted(const Window& source, const Step& step,
                               const layout::Format& format) {
    Window copy = window(source.slot, format, source.pixels);
    copy.origin = source.origin;
    if (layout::is_empty(source.pixels)) return cleared(copy);
    const auto texels = [](const Window& it) {
        return runtime::region_holding(it.texture, it.origin, it.pixels);
    };
    const bool sampled =
        step.parameter(step.source.value_or(0)).kind != ParameterKind::storage_texture;
    convert_texels(texels(source), texels(copy), sampled);
    return copy;
}

Window PassTextures::cleared(Window window) {
    const layout::Format& format = format_of(window);
    clearers_.try_emplace(format.name, format, job_->axes, job_->device())
        .first->second.clear(window.texture);
    return window;
}

std::vector<Window> PassTextures::bind(const Stage& stage, const Kernel& kernel,
                                       const std::optional<Window>& source, const Rect& part) {
    const Step& step = *stage.step;
    std::optional<Window> read = step.source ? source : std::nullopt;
    if (read) {
        const layout::Format& format = step.format_to_read(format_of(*read));
        if (format.name != read->texture.format() || (step.in_place() && !owns(*read)))
            read = converted(*read, step, format);
    }
    if (read && step.reads_source()) {
        kernel.set(step.parameter(step.source.value_or(0)).name,
                   step.sampler ? read->texture.with_sampler(*step.sampler) : read->texture);
    }
    std::vector<Window> written;
    if (!step.target) {
        written.push_back(source.value());
    } else {
        // Without clearing, pixels that the shader skips would depend on what the texture held.
        written.push_back(read && step.in_place()
                              ? *read
                              : cleared(window({step.size}, step.target->format, part,
                                               read ? &read->texture : nullptr)));
        written[0].pixels = part;
        kernel.set(step.parameter(step.target->parameter).name, written[0].texture);
    }
    for (const Target& other : step.other_targets) {
        written.push_back(
            cleared(window(slot_beside_target(stage, other.parameter), other.format, part)));
        kernel.set(step.parameter(other.parameter).name, written.back().texture);
    }
    return written;
}

}  // namespace pumice::image
