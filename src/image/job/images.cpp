#include "image/job/images.hpp"

#include <filesystem>
#include <variant>

#include "layout/pixels/pixels.hpp"
#include "layout/pixels/rects.hpp"
#include "pumice/error.hpp"
#include "pumice/image_files.hpp"
#include "runtime/resources/texture_state.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

OpenImage open_array(const Array& array, std::uint32_t axes, std::string_view name) {
    return {.store = std::make_shared<ArrayStore>(axes == 3 ? layout::with_channels(array, 3, name)
                                                            : array),
            .channel_axis = array.shape.size() > axes};
}

OpenImage open_texture(const Texture& texture, std::uint32_t axes, std::string_view name) {
    const runtime::TextureState& state = runtime::state_of(texture);
    const bool is_volume = state.dimension == Dimension::d3;
    if (axes == 3 ? !is_volume : !state.is_plain_2d()) {
        throw BindingError(text::cat("apply takes a plain ", axes,
                                     "D texture for this shader, not ", state.describe(), "."));
    }
    const Shape shape = texture.shape();
    OpenImage opened = open_array({.element = texture.dtype(),
                                   .shape = shape,
                                   .strides = std::vector<std::int64_t>(shape.size())},
                                  axes, name);
    opened.texture = texture;
    return opened;
}

OpenImage open_store(std::shared_ptr<PixelStore> store, std::uint32_t axes, std::string_view name) {
    const std::size_t rank = store->shape().size();
    if (const std::optional<Array> memory = store->memory();
        memory && rank == 3 && axes == 3 && dynamic_cast<ImageFile*>(store.get()) == nullptr) {
        return open_array(*memory, axes, name);
    }
    return {.store = std::move(store), .channel_axis = rank > axes};
}

OpenImage open_file(const std::filesystem::path& path, std::uint32_t axes,
                    const ApplyOptions& options) {
    std::shared_ptr<PixelStore> file = open_image(path, {.max_bytes = options.max_bytes});
    const std::size_t rank = file->shape().size();
    if (rank == 3 && axes == 3)
        file = open_image(path, {.max_bytes = options.max_bytes, .volume = true});
    return {.store = file, .channel_axis = rank > axes};
}

}  // namespace

OpenImage open(const ImageRef& ref, std::uint32_t axes, const ApplyOptions& options,
               std::string_view name) {
    OpenImage opened;
    if (const auto* array = std::get_if<Array>(&ref.image)) {
        opened = open_array(*array, axes, name);
    } else if (const auto* texture = std::get_if<Texture>(&ref.image)) {
        opened = open_texture(*texture, axes, name);
    } else if (const auto* store = std::get_if<std::shared_ptr<PixelStore>>(&ref.image)) {
        opened = open_store(*store, axes, name);
    } else if (const auto* path = std::get_if<std::filesystem::path>(&ref.image)) {
        opened = open_file(*path, axes, options);
    } else {
        return opened;
    }
    if (axes == 3 && !layout::is_stack(opened.store->shape())) {
        throw BindingError(text::cat(name, " is flat, but the shader runs on 3D textures. Give a ",
                                     "stack of (depth, height, width, channels)."));
    }
    layout::bounds_of(*opened.store, name);
    return opened;
}

}  // namespace pumice::image
