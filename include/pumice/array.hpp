#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "pumice/export.hpp"
#include "pumice/host_type.hpp"
#include "pumice/type.hpp"

namespace pumice {

/// The length of each dimension of an array, outermost first.
using Shape = std::vector<std::uint64_t>;
/// The distance in bytes from one element to the next, along each dimension.
using Strides = std::vector<std::int64_t>;

/// An Array is host data of any element type, shape and strides, described as NumPy describes it.
/// Copies of an Array share the data.
struct PUMICE_API Array {
    std::byte* data = nullptr;
    /// The element type: a scalar, or a struct whose members are scalars, arrays and structs.
    TypePtr element;
    Shape shape;
    /// The stride of each dimension in bytes. Negative and zero strides are allowed.
    Strides strides;
    bool writable = false;
    /// Keeps `data` alive. It is empty for a view of the caller's memory, which `Kernel::run` uses
    /// only until it returns.
    std::shared_ptr<void> owner;

    /// Allocates a writable array in row-major order, with undefined contents.
    static Array empty(TypePtr element, Shape shape);
    /// Returns a row-major view of the caller's memory. If `element` is an array, a vector or a
    /// matrix, its dimensions are appended to `shape`.
    static Array view(void* data, TypePtr element, Shape shape);
    static Array view(const void* data, TypePtr element, Shape shape);

    /// Wraps a container or span as an Array. A variable is viewed, and is writable unless it is
    /// const. A temporary container is kept alive.
    template <HostContainer C>
    static Array of(C&& container);
    /// Wraps a container with this shape, which must account for all of its elements.
    template <HostContainer C>
    static Array of(C&& container, const Shape& shape);
    /// Wraps a container with this shape and these strides in bytes, starting at element `first`.
    /// The view must stay inside the container.
    template <HostContainer C>
    static Array of(C&& container, const Shape& shape, const std::vector<std::int64_t>& strides,
                    std::uint64_t first = 0);
    /// Wraps one struct as an Array of no dimensions. It is viewed or kept alive as a container is.
    template <HostObject T>
    static Array of(T&& object);

    /// Returns the number of elements.
    std::uint64_t count() const;
    /// Returns whether the elements lie in row-major order with no gaps.
    bool contiguous() const;

    /// Returns a new row-major array with the same values.
    Array copy() const;
    /// Copies the values to an array of the same shape, converting them as a binding does. Members
    /// of structs are matched by name. The two arrays may overlap.
    void copy_to(const Array& destination) const;

    /// Returns a span over the array's own memory, which must be contiguous and laid out exactly as
    /// T is. T must be const for a read-only array. It may cover the last dimensions, as
    /// `std::array<float, 3>` does.
    template <HostElement T>
    std::span<T> as() const {
        return {reinterpret_cast<T*>(data), count_exactly(type_of<T>(), !std::is_const_v<T>)};
    }
    /// Returns a copy of the elements in row-major order, converted as by `copy_to`.
    template <HostElement T>
    std::vector<T> to_vector() const {
        const Array items = items_of(type_of<T>());
        std::vector<T> result(items.count());
        copy_to(view(result.data(), type_of<T>(), items.shape));
        return result;
    }
    /// Returns the whole array as one T, converted as by `copy_to`.
    template <HostElement T>
    T to() const {
        T result{};
        copy_to(view(&result, type_of<T>(), {}));
        return result;
    }

private:
    /// Returns this array with `item` as its element. `item` must cover the last dimensions, which
    /// are dropped.
    Array items_of(const TypePtr& item) const;
    /// Returns how many `item`s the array holds, or throws if `as` cannot view it as such items.
    std::size_t count_exactly(const TypePtr& item, bool to_write) const;
    /// Reshapes the first dimension, which is contiguous, to `leading`.
    Array split(const Shape& leading) const;
    Array split(const Shape& leading, const std::vector<std::int64_t>& steps,
                std::uint64_t first) const;
};

template <HostContainer C>
Array Array::of(C&& container) {
    if constexpr (std::is_lvalue_reference_v<C> || detail::is_span<std::remove_cvref_t<C>>) {
        return view(std::data(container), type_of<detail::ElementOf<C>>(),
                    {static_cast<std::uint64_t>(std::size(container))});
    } else {
        auto kept = std::make_shared<std::remove_cvref_t<C>>(std::forward<C>(container));
        Array array = of(*kept);
        array.owner = std::move(kept);
        return array;
    }
}

template <HostContainer C>
Array Array::of(C&& container, const Shape& shape) {
    return of(std::forward<C>(container)).split(shape);
}

template <HostContainer C>
Array Array::of(C&& container, const Shape& shape, const std::vector<std::int64_t>& strides,
                std::uint64_t first) {
    return of(std::forward<C>(container)).split(shape, strides, first);
}

template <HostObject T>
Array Array::of(T&& object) {
    if constexpr (std::is_lvalue_reference_v<T>) {
        return view(std::addressof(object), type_of<std::remove_reference_t<T>>(), {});
    } else {
        auto kept = std::make_shared<std::remove_cvref_t<T>>(std::forward<T>(object));
        Array array = of(*kept);
        array.owner = std::move(kept);
        return array;
    }
}

}  // namespace pumice
