#include "numpy/arguments.hpp"

#include <algorithm>

#include "pumice/error.hpp"
#include "runtime/resources/resource_state.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {

Scalar scalar_of(std::string_view function, const Buffer& x) {
    const Type& type = *x.dtype();
    if (type.kind == Type::Kind::scalar) return type.scalar;
    throw TypeError(text::cat(function, ": the elements are structs (", type.name,
                              "), not numbers. Use one of their members."));
}

std::size_t resolve_axis(std::string_view function, std::int64_t axis, std::size_t ndim) {
    const auto count = static_cast<std::int64_t>(ndim);
    if (axis >= -count && axis < count)
        return static_cast<std::size_t>(axis < 0 ? axis + count : axis);
    throw AxisError(text::cat(function, ": there is no axis ", axis, " in an array of ", ndim,
                              ndim == 1 ? " dimension." : " dimensions."));
}

std::uint64_t axis_mask(std::string_view function, const Axes& axes, std::size_t ndim) {
    if (!axes.listed) return ndim == 0 ? 0 : ~std::uint64_t{0} >> (64 - ndim);
    std::uint64_t mask = 0;
    for (const std::int64_t axis : *axes.listed) {
        const std::uint64_t bit = std::uint64_t{1} << resolve_axis(function, axis, ndim);
        if ((mask & bit) != 0)
            throw ValueError(text::cat(function, ": axis ", axis, " is given twice."));
        mask |= bit;
    }
    return mask;
}

void broadcast_with(std::string_view function, Shape& shape, const Shape& other) {
    for (std::size_t back = 1; back <= std::min(shape.size(), other.size()); ++back) {
        const std::uint64_t own = shape[shape.size() - back], its = other[other.size() - back];
        if (own == its || own == 1 || its == 1) continue;
        throw ValueError(text::cat(function, ": the shapes ", shape_text(shape), " and ",
                                   shape_text(other), " cannot be broadcast together."));
    }
    if (shape.size() < other.size()) shape.insert(shape.begin(), other.size() - shape.size(), 1);
    for (std::size_t back = 1; back <= other.size(); ++back) {
        std::uint64_t& own = shape[shape.size() - back];
        if (own == 1) own = other[other.size() - back];
    }
}

void require_device(std::string_view function, const Buffer& x, const Device& device) {
    if (x.state()->context() == device.context()) return;
    runtime::require_same_device(*x.state(), device, text::cat("an operand of ", function));
}

}  // namespace pumice::numpy
