#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "pumice/type.hpp"

namespace pumice {

using Shape = std::vector<std::uint64_t>;

/// Host data of any element type, shape and strides, as NumPy describes it. Copies share the data.
struct Array {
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
    /// A row-major view of the caller's memory.
    static Array view(void* data, TypePtr element, Shape shape);
    static Array view(const void* data, TypePtr element, Shape shape);

    /// The number of elements.
    std::uint64_t count() const;
    bool contiguous() const;
};

}  // namespace pumice
