#pragma once

// What making a Buffer and writing to one have in common: turning a host value into its contents.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "layout/packing/matching.hpp"
#include "layout/packing/packing.hpp"
#include "runtime/binding/pointers.hpp"
#include "runtime/buffers/nested_buffers.hpp"
#include "vulkan/memory/transfer.hpp"

namespace pumice::runtime {

/// Returns the type of a Buffer of `size` plain bytes.
inline TypePtr bytes_type(std::uint64_t size) {
    return array_type(scalar_type(Scalar::u8), size, 1);
}

/// Returns the device type that holds `value` when no shader declares one.
inline TypePtr inferred_type(const Value& value) {
    const auto* raw = value.get_if<Bytes>();
    return raw != nullptr ? bytes_type(raw->data.count()) : layout::buffer_type(value);
}

/// A host value that has been checked against a layout, and is ready to be uploaded. The value
/// keeps its pointers' Buffers alive until then, and afterwards the PointeeCollector does. Other
/// Buffers inside it are read.
struct BufferContents {
    BufferContents(const Layout& place, const Value& value, const Device& device)
        : BufferContents(place, value, replace_data_buffers(place, value, read), device) {}

    vulkan::Producer producer() const {
        return [this](std::uint64_t at, std::span<std::byte> out) { packing.write(at, out); };
    }

    layout::Packing packing;

private:
    static Value read(const Buffer& buffer, const layout::Elements& /*place*/) {
        return host_value_of(buffer);
    }
    BufferContents(const Layout& place, const Value& value, const std::optional<Value>& on_host,
                   const Device& device)
        : packing(place.type(), on_host ? *on_host : value, place.path(),
                  pointer_resolver(device, [](auto /*path*/, const auto& /*pointee*/) {})) {}
};

}  // namespace pumice::runtime
