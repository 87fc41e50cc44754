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

using Shape = std::vector<std::uint64_t>;

/// Host data of any element type, shape and strides, as NumPy describes it. Copies share the data.
struct PUMICE_API Array {
    std::byte* data = nullptr;
    /// A scalar, or a struct whose members are scalars, arrays and structs.
    TypePtr element;
    Shape shape;
    /// In bytes, one for each dimension; negative and zero are allowed.
    std::vector<std::int64_t> strides;
    bool writable = false;
    /// Keeps `data` alive. Empty for a view of memory that the caller keeps alive.
    std::shared_ptr<void> owner;

    /// A new writable array in row-major order, with undefined contents.
    static Array empty(TypePtr element, Shape shape);
    /// A row-major view of the caller's memory. If `element` is an array, a vector or a matrix, its
    /// dimensions follow `shape`.
    static Array view(void* data, TypePtr element, Shape shape);
    static Array view(const void* data, TypePtr element, Shape shape);

    /// A container or span as an array. A variable is viewed, and is writable unless it is const. A
    /// temporary container is kept alive.
    template <HostContainer C>
    static Array of(C&& container);
    /// The same with a shape, which must count all of the container's elements.
    template <HostContainer C>
    static Array of(C&& container, const Shape& shape);
    /// The same with strides in bytes, which must stay inside the container, from element `first`.
    template <HostContainer C>
    static Array of(C&& container, const Shape& shape, const std::vector<std::int64_t>& strides,
                    std::uint64_t first = 0);
    /// One struct as an array of no dimensions, viewed or kept alive as a container is.
    template <HostObject T>
    static Array of(T&& object);

    /// The number of elements.
    std::uint64_t count() const;
    bool contiguous() const;

    /// A new row-major array with the same values.
    Array copy() const;
    /// Stores the values in an array of the same shape, converting as a binding does. Members of
    /// structs are matched by name. The two may overlap.
    void copy_to(const Array& destination) const;

    /// The memory itself, which must be contiguous and laid out exactly as T is. T is const for a
    /// read-only array, and may cover the last dimensions, as `std::array<float, 3>` does.
    template <HostElement T>
    std::span<T> as() const {
        return {reinterpret_cast<T*>(data), count_exactly(type_of<T>(), !std::is_const_v<T>)};
    }
    /// A copy in row-major order, converted as by `copy_to`.
    template <HostElement T>
    std::vector<T> to_vector() const {
        const Array items = items_of(type_of<T>());
        std::vector<T> result(items.count());
        copy_to(view(result.data(), type_of<T>(), items.shape));
        return result;
    }
    /// The whole array as one T, converted as by `copy_to`.
    template <HostElement T>
    T to() const {
        T result{};
        copy_to(view(&result, type_of<T>(), {}));
        return result;
    }

private:
    /// This array without the last dimensions, which `item` must cover.
    Array items_of(const TypePtr& item) const;
    std::size_t count_exactly(const TypePtr& item, bool to_write) const;
    /// Gives the first dimension, which is contiguous, another shape.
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
