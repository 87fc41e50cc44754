#pragma once

// Buffers hold data on the device between dispatches. A Buffer remembers its layout (a Type, see
// type.hpp), so it can convert host values when it is written, return arrays without padding when
// it is read, and be indexed by member name.
//
// A Buffer is never converted when it is bound: its layout must match what the shader declares, or
// binding it is a BindingError. `Shader::buffer` makes one with the right layout for a block.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "pumice/device.hpp"
#include "pumice/export.hpp"
#include "pumice/future.hpp"
#include "pumice/resource.hpp"
#include "pumice/value.hpp"

namespace pumice {

class Texture;

/// A Buffer is a handle to typed memory on a device. Reading it waits for the device, and so may a
/// write of more than 64 MiB.
///
/// `at`, `slice` and `member` return Buffers that share this one's memory, so reading or writing
/// them moves only their own bytes.
///
/// A Buffer's memory lasts as long as a handle, a binding, or a pointer in another such Buffer
/// leads to it. Memory that pointers have led to is freed some time after that, rings included:
/// when enough has built up, when the device runs short, or by `Device::trim`.
class PUMICE_API Buffer : public Resource {
public:
    /// The kind of value that a Buffer was made from. Python's `read()` returns the same kind.
    enum class Origin : std::uint8_t { array, list, bytes };

    /// Makes a Buffer that holds a copy of `data`. An Array keeps its type and shape. In a List,
    /// floats become float32 and integers int32. Bytes give an untyped Buffer, which binds to any
    /// block that it is large enough for.
    explicit Buffer(const Value& data, const Device& device = {});

    /// Makes an untyped Buffer of `size` zeroed bytes.
    static Buffer bytes(std::uint64_t size, const Device& device = {});
    static Buffer zeros(const Shape& shape, const TypePtr& element, const Device& device = {});
    /// Makes a Buffer as `zeros` does, but with undefined contents.
    static Buffer empty(const Shape& shape, const TypePtr& element, const Device& device = {});
    /// Makes a Buffer with the layout of `block`, holding `value` or zeros. A run-time array in the
    /// block gets `count` elements, or as many as `value` has.
    static Buffer with_layout(const Layout& block, const std::optional<Value>& value = {},
                              std::optional<std::uint64_t> count = {}, const Device& device = {});
    /// Returns `resource` as a Buffer, or nothing if it is another kind of resource.
    static std::optional<Buffer> from(const Resource& resource);

    Device device() const;
    Origin origin() const;
    /// Returns the size on the device in bytes, padding included.
    std::uint64_t size() const;
    /// Returns the byte offset at which this Buffer starts in its memory: 0 unless it is a part of
    /// another Buffer.
    std::uint64_t offset() const;
    /// Returns whether the two Buffers share memory and their ranges, from first byte to last,
    /// intersect.
    bool overlaps(const Buffer& other) const;
    /// `shape` and `dtype` describe the array that `read` returns.
    const Shape& shape() const;
    const TypePtr& dtype() const;
    /// Returns the stride of each dimension on the device, in bytes.
    const Strides& strides() const;
    /// Returns the number of elements.
    std::uint64_t count() const;
    /// Returns whether this is one number that stands for a NumPy scalar rather than an array: an
    /// element that was read, or a result of no dimensions. `+=` replaces such a Buffer with a new
    /// one, where it would write to an array.
    bool is_scalar() const;
    /// Returns the layout of the data on the device.
    const TypePtr& type() const;
    /// Returns the device address, for a shader that takes a pointer as a plain integer. An
    /// address that is stored in a Buffer keeps this one alive, as a pointer does. One that only
    /// the host has, or that is bound to a kernel as a number, does not: bind the Buffer itself.
    std::uint64_t address() const;

    /// Returns one element along the first dimension.
    Buffer at(std::uint64_t index) const;
    /// Returns `count` elements along the first dimension, `step` apart.
    Buffer slice(std::uint64_t first, std::uint64_t count, std::uint64_t step = 1) const;
    /// Returns the member at a path such as "lights[2].color".
    Buffer member(std::string_view path) const;
    /// Reinterprets the same bytes as a packed array of another shape or type, which must not be
    /// larger. Throws a BindingError if that would show padding as data, unless `shape` only
    /// regroups the first dimension.
    Buffer view(const Shape& shape, const TypePtr& element) const;
    /// Returns the same bytes as an untyped Buffer, which binds to any block that it is large
    /// enough for.
    Buffer as_bytes() const;

    /// Replaces the contents, converting `value` to the Buffer's type. A single number fills the
    /// Buffer, and Bytes are copied unchanged to its start. After an error or an interrupt, either
    /// all of the value has been written or none of it.
    void write(const Value& value) const;
    /// Reads the contents, lets `change` edit the array, and writes it back, with no write by
    /// another thread in between. It waits for the device. `change` must not use the device.
    void update(const std::function<void(const Array&)>& change) const;
    /// Copies the contents of another Buffer of the same layout, on the device.
    void copy_from(const Buffer& source) const;
    /// Copies the first mip level of a Texture on the device, as `write` also does. This Buffer
    /// must have the Texture's shape and dtype, which a Buffer that is made from a Texture gets.
    void copy_from(const Texture& source) const;
    /// Sets the contents to zero.
    void clear() const;

    /// Returns the contents as a new Array, without padding.
    Array read() const;
    /// Reads the contents into existing memory of the same shape, converting to its type.
    void read_into(const Array& destination) const;
    template <class T>
        requires(HostContainer<T> || HostObject<T>)
    void read_into(T&& destination) const {
        static_assert(std::is_lvalue_reference_v<T> || detail::is_span<std::remove_cvref_t<T>>,
                      "The result would be lost in a temporary");
        read_into(Array::of(std::forward<T>(destination)));
    }
    /// Starts reading the current contents, and returns without waiting for them.
    Future read_async() const;

    /// Returns the type and the contents as bytes, from which `deserialize` makes an equal Buffer
    /// on any device. Throws a BindingError if the Buffer holds pointers, whose addresses would
    /// mean nothing there.
    std::string serialize() const;
    static Buffer deserialize(std::string_view bytes, const Device& device = {});

    /// For pumice's internal use.
    explicit Buffer(std::shared_ptr<runtime::ResourceState> state) : Resource(std::move(state)) {}

private:
    Buffer part(const Layout& place, Origin origin) const;
};

}  // namespace pumice
