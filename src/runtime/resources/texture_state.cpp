#include "runtime/resources/texture_state.hpp"

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::runtime {

const std::shared_ptr<vulkan::Context>& TextureState::context() const {
    return buffer ? buffer->state()->context() : image->context();
}

vulkan::Image& TextureState::require_image(std::string_view action) const {
    if (!image)
        throw BindingError(text::cat("Cannot ", action, " a texel buffer. Use its Buffer."));
    return *image;
}

bool TextureState::whole() const {
    return !image || box.extent == vulkan::mip_extent(image->description().extent, box.range.mip);
}

bool TextureState::is_plain_2d() const {
    return dimension == Dimension::d2 && !arrayed && samples() == 1;
}

Size TextureState::size() const {
    return {box.extent.begin(), box.extent.begin() + coordinate_count(dimension)};
}

Shape TextureState::pixel_shape() const {
    Shape shape = size();
    if (pixel_axis_count(dimension, arrayed) > shape.size()) shape.push_back(box.range.layers);
    std::ranges::reverse(shape);
    return shape;
}

std::string TextureState::describe() const {
    return text::cat("a ", numbers_text(size(), "x"), samples() > 1 ? " multisampled " : " ",
                     format->name, " ", texture_kind_name(dimension, arrayed), " texture");
}

std::size_t coordinate_count(Dimension dimension) {
    if (dimension == Dimension::d1 || dimension == Dimension::buffer) return 1;
    return dimension == Dimension::d3 ? 3 : 2;
}

std::size_t pixel_axis_count(Dimension dimension, bool arrayed) {
    return coordinate_count(dimension) + (arrayed || dimension == Dimension::cube ? 1 : 0);
}

std::string texture_kind_name(Dimension dimension, bool arrayed) {
    constexpr std::array names{"1D", "2D", "3D", "cube", "buffer"};
    return text::cat(names[static_cast<std::size_t>(dimension)], arrayed ? " array" : "");
}

Texture make_texture(TextureState state) {
    return *Texture::from(Resource(std::make_shared<TextureState>(std::move(state))));
}

std::string numbers_text(const Size& numbers, std::string_view separator) {
    std::vector<std::string> items;
    for (const std::uint64_t number : numbers) items.push_back(std::to_string(number));
    return text::join(items, separator);
}

}  // namespace pumice::runtime
