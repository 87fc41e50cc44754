// Textures to and from image files.

#include "layout/pixels/formats.hpp"
#include "pumice/error.hpp"
#include "pumice/image_files.hpp"
#include "pumice/texture.hpp"
#include "runtime/resources/pictures.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"

namespace pumice {

Texture Texture::load(const std::filesystem::path& path, const TextureOptions& options) {
    const Array pixels = read_image(path);
    TextureOptions chosen = options;
    if (chosen.format.empty() && extension_of(path) != ".npy")
        chosen.format = layout::format_for(pixels.element->scalar, 4).name;
    return Texture(pixels, chosen);
}

void Texture::save(const std::filesystem::path& path) const {
    check_image_extension(path);
    const bool as_array = extension_of(path) == ".npy";
    if (!as_array && !runtime::is_plain_2d(*this)) {
        throw BindingError(text::cat("Only a plain 2D texture can be saved as a picture, not ",
                                     runtime::describe(*this), ". Save a layer, or a .npy file."));
    }
    write_image(path, as_array ? read() : read_picture());
}

}  // namespace pumice
