#pragma once

// Turns the ImageRefs that users give into what the rest of this layer works with.

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "pumice/apply.hpp"
#include "pumice/image_files.hpp"

namespace pumice::image {

/// An OpenImage is an image that exists, and can be read.
struct OpenImage {
    /// Returns the store if it is a file, and else null.
    const ImageFile* file() const { return dynamic_cast<const ImageFile*>(store.get()); }

    /// Null if there is no image. For a Texture, it only supplies the shape and the type.
    std::shared_ptr<PixelStore> store{};
    std::optional<Texture> texture{};
    /// Whether the user's image has an axis of channels. The store of a volume always has.
    bool channel_axis = true;
};

/// Opens an image for textures of so many axes, and checks its shape. Messages call it `name`.
OpenImage open(const ImageRef& ref, std::uint32_t axes, const ApplyOptions& options,
               std::string_view name);

}  // namespace pumice::image
