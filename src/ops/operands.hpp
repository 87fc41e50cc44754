#pragma once

// Checking what users pass, and bringing it into the form that the kernels read.

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "pumice/buffer.hpp"
#include "pumice/device.hpp"
#include "pumice/value.hpp"
#include "support/shapes.hpp"

namespace pumice::ops {

/// An argument of an operation, on the host or on a device.
class Operand {
public:
    /// A list, or a CUDA tensor that lies in no Buffer, is copied to `device` at once. An Array
    /// waits for `buffer`, so that checks come first.
    Operand(std::string_view operation, std::string_view name, const Value& value,
            const Device& device);

    const Shape& shape() const { return array_ ? array_->shape : buffer_->shape(); }
    const TypePtr& dtype() const { return array_ ? array_->element : buffer_->dtype(); }
    std::uint64_t count() const;
    /// "'x' (float32, shape (3, 4))".
    std::string describe() const;

    /// Its type. A BindingError unless that is one of these.
    Scalar require_type(std::initializer_list<Scalar> allowed) const;
    /// A LimitError unless the device can bind all of it.
    void require_one_binding() const;
    /// Swaps the last two axes of an Array, and says so, if it then uploads without a shuffle.
    bool untranspose();

    /// Undefined contents, laid out as `buffer` would give them.
    Buffer empty_like() const;
    /// Its elements on the device, packed, and at an offset that can be bound.
    Buffer buffer() const;

private:
    TypePtr stored_element() const;

    std::string_view operation_, name_;
    Device device_;
    std::optional<Array> array_;
    std::optional<Buffer> buffer_;
};

/// The Buffer that a value is, or that a CUDA tensor lies in.
std::optional<Buffer> buffer_in(const Value& value);
/// The device of the first Buffer among `values`, unless one is `chosen`; else the default.
Device device_for(std::span<const Value> values, const std::optional<Device>& chosen);

/// An element as it lies on the device. Unlike `dtype`, it has the padding of a struct.
TypePtr stored_element(const Buffer& buffer);
/// Whether a kernel can bind the Buffer where it is.
bool bindable(const Buffer& buffer);
/// A LimitError, which begins with `what`, if the device cannot bind this many bytes.
void require_one_binding(std::string_view what, std::uint64_t bytes, const Device& device);

/// A Buffer of 32-bit words, for a kernel's own use.
Buffer scratch_words(std::uint64_t count, const Device& device);
/// The bytes of some of a Buffer's 32-bit words.
Buffer words_of(const Buffer& buffer, std::uint64_t first, std::uint64_t count);
/// The most words that one binding takes, in whole tiles.
std::uint64_t slice_words(std::uint64_t tile, const DeviceInfo& device);

/// The position of `name` among `names`. A BindingError, which lists them, if it is not there.
std::size_t choice_of(std::string_view operation, std::string_view option, std::string_view name,
                      std::span<const std::string> names);

}  // namespace pumice::ops
