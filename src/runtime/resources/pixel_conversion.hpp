#pragma once

// Converts pixels between Buffers and texels on the device, with the results that
// layout::PixelConverter gives on the host. It needs no feature of the device.

#include <string_view>

#include "layout/pixels/formats.hpp"
#include "pumice/buffer.hpp"
#include "vulkan/memory/memory.hpp"

namespace pumice::runtime {

/// Returns new memory with a Buffer's pixels as packed texels. `pixels` has no data, and gives the
/// Buffer's type, shape and strides with an axis of channels. `name` and `grey` are as for a
/// PixelConverter.
///
/// If the format cannot store every value of that type, this waits to see whether it can store
/// these, which is an Error while a graph is being recorded.
vulkan::MemoryPtr pack_texels(const Buffer& source, const Array& pixels,
                              const layout::Format& format, std::string_view name, bool grey);

/// Stores the channels of packed texels, whose ChannelLayout is not plain, in RGBA order as numbers
/// of the format's scalar type.
void unpack_texels(vulkan::Memory& texels, const layout::Format& format, vulkan::Memory& target);

}  // namespace pumice::runtime
