#pragma once

// The arguments of operations. Users may pass a host array, a list, any view of a Buffer or another
// library's tensor, while the kernels read only packed, row-major Buffers. Operand checks an
// argument, with messages that name it, and then turns it into such a Buffer.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "layout/types/strided.hpp"
#include "pumice/buffer.hpp"
#include "pumice/device.hpp"
#include "pumice/value.hpp"
#include "support/shapes.hpp"

namespace pumice::ops {

/// An argument of an operation, on the host or on a device.
class Operand {
public:
    /// `operation` and `name` are for messages. A list, or a CUDA tensor that is not a view of a
    /// Buffer, is copied to `device` at once. An Array is uploaded only by `buffer`, after the
    /// checks.
    Operand(std::string_view operation, std::string_view name, const Value& value,
            const Device& device);

    const Shape& shape() const { return array_ ? array_->shape : buffer_->shape(); }
    const TypePtr& dtype() const { return array_ ? array_->element : buffer_->dtype(); }
    std::uint64_t count() const;
    /// Describes it for a message: "'x' (float32, shape (3, 4))".
    std::string describe() const;

    /// Returns its scalar type. Throws a BindingError unless that is one of `allowed`.
    Scalar require_type(std::initializer_list<Scalar> allowed) const;

    /// Makes a Buffer with the shape and layout that `buffer` gives, and undefined contents.
    Buffer empty_like() const;
    /// Returns its elements as a packed Buffer that can be bound. It uploads or copies them if need
    /// be.
    Buffer buffer() const;
    /// Returns its elements as a Buffer with any strides. A host array whose matrices are stored
    /// column by column stays so, and therefore uploads as a plain copy.
    Buffer strided_buffer() const;

private:
    TypePtr stored_element() const;

    std::string_view operation_, name_;
    Device device_;
    /// Exactly one of these is set.
    std::optional<Array> array_;
    std::optional<Buffer> buffer_;
};

/// Returns the Buffer that `value` holds, or that it is a view of if it is a CUDA tensor.
std::optional<Buffer> buffer_in(const Value& value);
/// Returns the device to run on: `chosen`, or else that of the first Buffer in `values`, or else
/// the default one.
Device device_for(std::span<const Value> values, const std::optional<Device>& chosen);

/// Returns the type of a Buffer's elements on the device. Unlike `dtype`, it keeps a struct's
/// padding.
TypePtr stored_element(const Buffer& buffer);
/// Returns a view with its last two axes swapped.
layout::Strided with_last_axes_swapped(layout::Strided view);

/// Makes an untyped Buffer of `count` 32-bit words, with undefined contents.
Buffer scratch_words(std::uint64_t count, const Device& device);
/// Returns the largest multiple of `tile` words that fits in one storage buffer binding.
std::uint64_t max_words_per_binding(std::uint64_t tile, const DeviceInfo& device);

}  // namespace pumice::ops
