#pragma once

#include <optional>

#include "pumice/kernel.hpp"
#include "pumice/texture.hpp"
#include "runtime/resources/pictures.hpp"

namespace pumice::image {

/// Zeroes 2D storage textures of one format. It uses a kernel where it can, since compute GPUs
/// have few of the graphics units that do Vulkan's own clear: an H200 manages 55 GB/s that way.
class Clearer {
public:
    Clearer(const runtime::PixelForm& form, const Device& device);

    void clear(const Texture& texture) const;

private:
    std::optional<Kernel> kernel_;
};

}  // namespace pumice::image
