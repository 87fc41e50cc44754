#pragma once

// A Buffer that is given for a pointer member is packed as its device address.

#include <functional>
#include <string_view>

#include "layout/packing/packing.hpp"
#include "pumice/device.hpp"
#include "vulkan/memory/memory.hpp"

namespace pumice::runtime {

/// A function that is told the path of each pointer and the memory that it leads to, and that must
/// keep that memory alive.
using KeepPointee = std::function<void(std::string_view path, const vulkan::MemoryPtr& pointee)>;

/// Returns the function with which a layout::Packing turns Buffers into device addresses. It checks
/// each Buffer against the pointer's type, and passes its memory to `keep`.
layout::AddressOf pointer_resolver(const Device& device, KeepPointee keep);

}  // namespace pumice::runtime
