#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "pumice/device.hpp"
#include "pumice/export.hpp"
#include "pumice/future.hpp"
#include "pumice/resource.hpp"
#include "pumice/value.hpp"

namespace pumice {

/// Typed memory on a device. Only reading waits for the device.
///
/// `at`, `slice` and `member` give Buffers that share this one's memory, so reading or writing
/// them moves only their own bytes.
class PUMICE_API Buffer : public Resource {
public:
    /// What a Buffer was made from, which is what Python's `read()` gives back.
    enum class Origin : std::uint8_t { array, list, bytes };

    /// A copy of an array, with its type and shape; of a list, whose floats become float32 and
    /// integers int32; or of Bytes, which bind to any block that they are large enough for.
    explicit Buffer(const Value& data, const Device& device = {});

    /// `size` zeroed bytes.
    static Buffer bytes(std::uint64_t size, const Device& device = {});
    static Buffer zeros(const Shape& shape, const TypePtr& element, const Device& device = {});
    /// Like `zeros`, with undefined contents.
    static Buffer empty(const Shape& shape, const TypePtr& element, const Device& device = {});
    /// Laid out as `block`, and holding `value` or zeros. A run-time array in it has `count`
    /// elements, or as many as `value` has.
    static Buffer with_layout(const Layout& block, const std::optional<Value>& value = {},
                              std::optional<std::uint64_t> count = {}, const Device& device = {});
    /// The resource as a Buffer, if it is one.
    static std::optional<Buffer> from(const Resource& resource);

    Device device() const;
    Origin origin() const;
    /// Bytes on the device, padding included.
    std::uint64_t size() const;
    /// Where it starts in the memory that it shares with others; 0 unless it is a part.
    std::uint64_t offset() const;
    /// Whether the bytes from the start to the end of each have any in common.
    bool overlaps(const Buffer& other) const;
    /// The shape and element type of what `read` returns.
    const Shape& shape() const;
    const TypePtr& dtype() const;
    /// The layout on the device.
    const TypePtr& type() const;
    /// For a shader that takes a pointer as a plain integer. Prefer binding the Buffer itself to
    /// the pointer, which also keeps it alive.
    std::uint64_t address() const;

    /// One element along the first dimension.
    Buffer at(std::uint64_t index) const;
    /// `count` elements along the first dimension, `step` apart.
    Buffer slice(std::uint64_t first, std::uint64_t count, std::uint64_t step = 1) const;
    /// The member at a path such as "lights[2].color".
    Buffer member(std::string_view path) const;
    /// The same bytes, seen as a packed array of another shape or type, and no larger.
    Buffer view(const Shape& shape, const TypePtr& element) const;
    /// The same bytes with no type, which bind to any block that they are large enough for.
    Buffer as_bytes() const;

    /// Replaces the contents, converting `value` to the Buffer's type; a number fills it. Bytes
    /// are copied as they are, to the start. On an error nothing has changed.
    void write(const Value& value) const;
    /// Copies another Buffer of the same layout, on the device.
    void copy_from(const Buffer& source) const;
    void clear() const;

    /// The contents, without padding.
    Array read() const;
    /// Reads into existing memory of the same shape, converting to its type.
    void read_into(const Array& destination) const;
    template <class T>
        requires(HostContainer<T> || HostObject<T>)
    void read_into(T&& destination) const {
        static_assert(std::is_lvalue_reference_v<T> || detail::is_span<std::remove_cvref_t<T>>,
                      "The result would be lost in a temporary");
        read_into(Array::of(std::forward<T>(destination)));
    }
    /// The contents as of now, without waiting for them.
    Future read_async() const;

    /// The type and the contents, as bytes from which `deserialize` makes an equal Buffer on any
    /// device. A BindingError if it holds pointers, whose addresses would mean nothing there.
    std::string serialize() const;
    static Buffer deserialize(std::string_view bytes, const Device& device = {});

private:
    Buffer part(const Layout& place, Origin origin) const;
    explicit Buffer(std::shared_ptr<runtime::ResourceState> state) : Resource(std::move(state)) {}
};

}  // namespace pumice
