#include "pumice/array.hpp"

#include <algorithm>
#include <cstdlib>

#include "layout/types/shapes.hpp"
#include "platform/memory.hpp"
#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

using text::cat;

/// Inserts the row-major dimensions `leading` before the array's own. The innermost of them gets a
/// stride of `stride` bytes.
void prepend(Array& array, const Shape& leading, std::uint64_t stride) {
    if (leading.size() + array.shape.size() > max_type_depth) {
        throw LimitError(cat("An array has ", leading.size() + array.shape.size(),
                             " dimensions, but the limit is ", max_type_depth, "."));
    }
    array.shape.insert(array.shape.begin(), leading.begin(), leading.end());
    array.strides.insert(array.strides.begin(), leading.size(), 0);
    for (std::size_t i = leading.size(); i-- > 0;) {
        array.strides[i] = static_cast<std::int64_t>(stride);
        if (leading[i] > max_type_size / std::max<std::uint64_t>(stride, 1)) {
            throw LimitError(cat("An array of ", array.element->name, " with shape ",
                                 shape_text(array.shape), " is larger than the limit of ",
                                 text::byte_count(max_type_size), ". Use a smaller shape."));
        }
        stride *= std::max<std::uint64_t>(leading[i], 1);
    }
}

Array without_first_dimension(Array array) {
    array.shape.erase(array.shape.begin());
    array.strides.erase(array.strides.begin());
    return array;
}

std::shared_ptr<void> allocate(std::uint64_t size) {
    std::shared_ptr<void> memory = platform::allocate(size);
    if (memory == nullptr) {
        throw LimitError(cat("The host has no memory for an array of ", text::byte_count(size),
                             ". Use a smaller one, or work on a part at a time."));
    }
    return memory;
}

}  // namespace

Array Array::empty(TypePtr element, Shape shape) {
    const std::uint64_t size = checked_multiply(product(shape), element->size);
    Array array = view(static_cast<void*>(nullptr), std::move(element), std::move(shape));
    array.owner = allocate(size);
    array.data = static_cast<std::byte*>(array.owner.get());
    return array;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the same signature as `empty`.
Array Array::view(void* data, TypePtr element, Shape shape) {
    layout::Dimensions inner = layout::dimensions_of(element);
    Array array{.data = static_cast<std::byte*>(data),
                .element = std::move(inner.element),
                .shape = std::move(inner.shape),
                .strides = std::move(inner.strides),
                .writable = true,
                .owner = {}};
    prepend(array, shape, element->size);
    return array;
}

Array Array::view(const void* data, TypePtr element, Shape shape) {
    Array array = view(const_cast<void*>(data), std::move(element), std::move(shape));
    array.writable = false;
    return array;
}

std::uint64_t Array::count() const { return product(shape); }

bool Array::contiguous() const {
    layout::require_element(*this);
    if (count() == 0) return true;
    std::uint64_t stride = element->size;
    for (std::size_t i = shape.size(); i-- > 0;) {
        if (shape[i] != 1 && std::cmp_not_equal(strides[i], stride)) return false;
        stride *= shape[i];
    }
    return true;
}

Array Array::items_of(const TypePtr& item) const {
    layout::require_element(*this);
    const Shape inner = layout::dimensions_of(item).shape;
    if (inner.size() > shape.size() || !std::equal(inner.rbegin(), inner.rend(), shape.rbegin())) {
        throw BindingError(cat("An array of shape ", shape_text(shape), " does not hold items of ",
                               item->name, ": its shape must end in ", shape_text(inner), "."));
    }
    Array items = *this;
    items.element = item;
    items.shape.resize(shape.size() - inner.size());
    items.strides.resize(items.shape.size());
    return items;
}

std::size_t Array::count_exactly(const TypePtr& item, bool to_write) const {
    const Array items = items_of(item);
    const Array wanted = view(data, item, items.shape);
    const auto refuse = [&](std::string_view reason) {
        return BindingError(cat("An array of ", element->name, " cannot be viewed as ", item->name,
                                ": ", reason, ". Use to_vector, which copies and converts."));
    };
    if (!same_type(*element, *wanted.element)) throw refuse("the layouts differ");
    if (to_write && !writable) throw refuse("it is read-only, so the type must be const");
    if (count() == 0) return 0;
    for (std::size_t i = 0; i < shape.size(); ++i) {
        if (shape[i] > 1 && strides[i] != wanted.strides[i]) throw refuse("the strides differ");
    }
    return items.count();
}

Array Array::split(const Shape& leading) const {
    if (product(leading) != shape.front()) {
        throw BindingError(cat("The shape ", shape_text(leading), " has ", product(leading),
                               " elements, but the container has ", shape.front(), "."));
    }
    Array array = without_first_dimension(*this);
    prepend(array, leading, static_cast<std::uint64_t>(strides.front()));
    return array;
}

Array Array::split(const Shape& leading, const std::vector<std::int64_t>& steps,
                   std::uint64_t first) const {
    if (steps.size() != leading.size()) {
        throw BindingError(cat("The shape ", shape_text(leading), " needs ", leading.size(),
                               " strides, but ", steps.size(), " were given."));
    }
    const auto item_size = static_cast<std::uint64_t>(strides.front());
    Array array = without_first_dimension(*this);
    prepend(array, leading, item_size);
    std::ranges::copy(steps, array.strides.begin());
    if (array.count() == 0) return array;

    const std::uint64_t start = checked_multiply(first, item_size);
    std::uint64_t before = 0;
    std::uint64_t end = checked_add(start, item_size);
    for (std::size_t i = 0; i < steps.size(); ++i) {
        const auto step = static_cast<std::uint64_t>(steps[i]);
        std::uint64_t& side = steps[i] < 0 ? before : end;
        side = checked_add(side, checked_multiply(leading[i] - 1, steps[i] < 0 ? 0 - step : step));
    }
    if (before > start || end > shape.front() * item_size) {
        throw BindingError(cat("A view of shape ", shape_text(leading), " from element ", first,
                               " reaches outside its container of ", shape.front(),
                               " elements. Strides are in bytes."));
    }
    array.data += start;
    return array;
}

}  // namespace pumice
