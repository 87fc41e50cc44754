// The methods of Texture that need this layer.

#include "layout/formats.hpp"
#include "pumice/image_files.hpp"
#include "pumice/texture.hpp"
#include "support/text.hpp"

namespace pumice {

Texture Texture::load(const std::filesystem::path& path, const TextureOptions& options) {
    const Array pixels = read_image(path);
    TextureOptions chosen = options;
    if (chosen.format.empty() && text::lower(path.extension().string()) != ".npy") {
        chosen.format = layout::format_for(pixels.element->scalar, 4).name;
    }
    return Texture(pixels, chosen);
}

void Texture::save(const std::filesystem::path& path) const {
    check_image_extension(path);
    write_image(path, read());
}

}  // namespace pumice
