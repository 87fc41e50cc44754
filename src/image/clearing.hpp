#pragma once

#include <cstdint>
#include <optional>

#include "layout/pixels/formats.hpp"
#include "pumice/kernel.hpp"
#include "pumice/texture.hpp"

namespace pumice::image {

/// Zeroes 2D or 3D storage textures of one format. It uses a kernel where it can, since compute
/// GPUs have few of the graphics units that do Vulkan's own clear: an H200 manages 55 GB/s that
/// way.
class TextureClearer {
public:
    TextureClearer(const layout::Format& format, std::uint32_t axes, const Device& device);

    void clear(const Texture& texture) const;

private:
    /// Empty where Vulkan's clear command is used.
    std::optional<Kernel> kernel_;
};

}  // namespace pumice::image
