// Textures to and from image files.

#include "layout/pixels/formats.hpp"
#include "pumice/error.hpp"
#include "pumice/image_files.hpp"
#include "pumice/texture.hpp"
#include "runtime/resources/texture_state.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

/// Returns whether a file holds an array, which is taken as it is, and not a picture.
bool holds_array(const std::filesystem::path& path) {
    return extension_of(path) == ".npy" || extension_of(path) == ".zarr";
}

}  // namespace

Texture Texture::load(const std::filesystem::path& path, const TextureOptions& options) {
    const Array pixels = read_image(path);
    TextureOptions chosen = options;
    if (chosen.format.empty() && !holds_array(path))
        chosen.format = layout::format_for(pixels.element->scalar, 4).name;
    return Texture(pixels, chosen);
}

void Texture::save(const std::filesystem::path& path) const {
    check_image_extension(path);
    const runtime::TextureState& state = runtime::state_of(*this);
    const bool as_array = holds_array(path);
    if (!as_array && !state.is_plain_2d()) {
        throw BindingError(text::cat("Only a plain 2D texture can be saved as a picture, not ",
                                     state.describe(), ". Save a layer, or a .npy file."));
    }
    write_image(path, as_array ? read() : read_picture());
}

}  // namespace pumice
