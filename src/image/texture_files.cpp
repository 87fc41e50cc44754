// The methods of Texture that need this layer.

#include "layout/formats.hpp"
#include "pumice/error.hpp"
#include "pumice/image_files.hpp"
#include "pumice/texture.hpp"
#include "runtime/texture_state.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

bool is_npy(const std::filesystem::path& path) {
    return text::lower(path.extension().string()) == ".npy";
}

}  // namespace

Texture Texture::load(const std::filesystem::path& path, const TextureOptions& options) {
    const Array pixels = read_image(path);
    TextureOptions chosen = options;
    if (chosen.format.empty() && !is_npy(path)) {
        chosen.format = layout::format_for(pixels.element->scalar, 4).name;
    }
    return Texture(pixels, chosen);
}

void Texture::save(const std::filesystem::path& path) const {
    check_image_extension(path);
    const runtime::TextureState& state = runtime::state_of(*this);
    if (!is_npy(path) && (state.dimension != Dimension::d2 || state.arrayed)) {
        throw BindingError(text::cat("Only a plain 2D texture can be saved as a picture, not ",
                                     state.describe(), ". Save a layer, or a .npy file."));
    }
    write_image(path, read());
}

}  // namespace pumice
