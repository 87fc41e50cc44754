#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <utility>

#include "layout/packing/matching.hpp"
#include "layout/packing/packing.hpp"
#include "layout/types/strided.hpp"
#include "pumice/buffer.hpp"
#include "runtime/resources/resource_state.hpp"
#include "vulkan/memory/transfer.hpp"

namespace pumice::runtime {

/// The object behind a Buffer handle: an immutable, typed view of device memory. Slices, members
/// and other views of a Buffer each have their own BufferState, and share the Memory.
///
/// Every Buffer is an array of scalars or structs with a shape and strides. It also has a Layout,
/// which shaders' blocks are compared with. A state is made from either, and derives the other.
class BufferState final : public ResourceState {
public:
    BufferState(vulkan::MemoryPtr memory, Layout place, Buffer::Origin origin);
    /// `element` is a scalar or a struct as the device stores it. Array code makes a state for each
    /// operation, so this constructor leaves building the Layout until it is asked for.
    BufferState(vulkan::MemoryPtr memory, TypePtr element, layout::Strided view,
                Buffer::Origin origin, bool is_scalar = false);

    const std::shared_ptr<vulkan::Context>& context() const override { return memory->context(); }
    std::string_view noun() const override { return "a Buffer"; }

    /// Returns the view's type, its offset in `memory`, and its path for messages. Unless the view
    /// `is_dense`, the type is marked as interleaved, and only `view` says where the elements are.
    const Layout& place() const;
    /// Returns whether the state was made from its Layout, which then knows vectors and matrices.
    bool has_own_layout() const { return has_own_layout_; }
    /// Returns whether the bytes of `region` are laid out as `place` says, and are all this view's.
    bool is_dense() const;
    /// Returns whether the elements follow each other in row-major order, with no padding between.
    bool is_packed() const { return layout::is_packed(view, element->size); }
    /// See Buffer::size.
    std::uint64_t size() const;
    /// Returns the bytes of a view that `is_dense`.
    vulkan::Region region() const {
        return {memory.get(), static_cast<std::uint64_t>(view.offset), size()};
    }
    /// Throws if a write would be lost: a ValueError if the view's elements share memory, as those
    /// of a broadcast do, and a TypeError if it `is_element_copy`.
    void require_writable() const;
    /// Throws a TypeError, "Cannot `action` ...", if the view `is_element_copy`.
    void refuse_element_copy(std::string_view action) const;
    /// Throws a BindingError, "Cannot `action` ...", unless the view `is_dense`.
    void require_contiguous(std::string_view action) const;
    /// Throws a BindingError, "`subject` would show the padding of ...".
    [[noreturn]] void throw_exposed_padding(std::string_view subject) const;

    const vulkan::MemoryPtr memory;
    /// The type of an element on the device: a boolean takes 4 bytes, and a struct has its padding.
    TypePtr element;
    /// The type of an element in the host array that reading the view gives.
    TypePtr dtype;
    layout::Strided view;
    const Buffer::Origin origin;
    /// See Buffer::is_scalar.
    const bool is_scalar = false;
    /// Whether this is the copy of one number that indexing gives, as in NumPy. A write to it would
    /// not reach the array.
    bool is_element_copy = false;

private:
    const bool has_own_layout_;
    mutable std::once_flag building_place_;
    mutable std::optional<Layout> place_;
};

/// Returns a Buffer's state for its shape, types and views. Its memory may not exist yet.
inline const BufferState& description_of(const Buffer& buffer) {
    return static_cast<const BufferState&>(*buffer.state());
}

/// Returns a Buffer's state for using its memory. If its contents are deferred, they are computed.
inline const BufferState& state_of(const Buffer& buffer) {
    const BufferState& state = description_of(buffer);
    state.memory->produce();
    return state;
}

/// The name in messages of a Buffer that was not made for a shader's block.
constexpr const char* unnamed_buffer = "buffer";

/// Returns a Buffer that views existing memory.
inline Buffer buffer_view_of(vulkan::MemoryPtr memory, Layout place, Buffer::Origin origin) {
    return Buffer(std::make_shared<BufferState>(std::move(memory), std::move(place), origin));
}

/// Returns other elements of a Buffer's memory, of the same type. The caller keeps them inside it.
inline Buffer strided_view_of(const Buffer& base, layout::Strided view) {
    const BufferState& state = description_of(base);
    return Buffer(
        std::make_shared<BufferState>(state.memory, state.element, std::move(view), state.origin));
}

/// Sets `is_element_copy` for a new Buffer, to which nothing else refers yet, and returns it.
inline Buffer as_element_copy(Buffer number) {
    static_cast<BufferState&>(*number.state()).is_element_copy = true;
    return number;
}

/// Returns the type in which Buffers store a scalar.
const TypePtr& stored_type(Scalar scalar);

}  // namespace pumice::runtime
