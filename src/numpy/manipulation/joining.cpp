// The functions that join arrays, and those that are built on joining or assigning.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "numpy/arguments.hpp"
#include "numpy/indexing/elements.hpp"
#include "numpy/indexing/writing.hpp"
#include "numpy/promotion.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/elementwise.hpp"
#include "pumice/numpy/indexing.hpp"
#include "pumice/numpy/manipulation.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/checked.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy {
namespace {

template <class Change>
std::vector<Buffer> each_of(std::span<const Buffer> arrays, const Change& change) {
    std::vector<Buffer> result;
    result.reserve(arrays.size());
    for (const Buffer& x : arrays) result.push_back(change(x));
    return result;
}

void require_cast(std::string_view function, Scalar from, Scalar to, Casting casting) {
    if (can_cast(from, to, casting)) return;
    throw TypeError(text::cat(function, ": the casting rule does not allow storing ", name_of(from),
                              " as ", name_of(to), ". Convert the values with astype."));
}

/// Makes the result of joining arrays, with their common type. Structs keep that of the first.
Buffer empty_for(std::span<const Buffer> arrays, const Shape& shape, std::optional<Scalar> dtype) {
    const Buffer& first = arrays[0];
    if (first.dtype()->kind != Type::Kind::scalar && !dtype)
        return empty_with_elements_of(first, shape);
    Scalar common = dtype.value_or(first.dtype()->scalar);
    for (const Buffer& x : arrays) {
        const Scalar own = scalar_of("concat", x);
        if (dtype) require_cast("concat", own, *dtype, Casting::same_kind);
        if (!dtype && own != common) common = promote_types(common, own);
    }
    if (common == first.dtype()->scalar) return empty_with_elements_of(first, shape);
    return Buffer::empty(shape, scalar_type(common), first.device());
}

}  // namespace

Buffer concat(std::span<const Buffer> arrays, std::optional<std::int64_t> axis,
              std::optional<Scalar> dtype) {
    if (arrays.empty()) throw ValueError("concat: there must be at least one array to join.");
    if (!axis) return concat(each_of(arrays, [](const Buffer& x) { return ravel(x); }), 0, dtype);
    Shape shape = arrays[0].shape();
    if (shape.empty()) throw ValueError("concat: arrays of no dimensions cannot be joined.");
    const std::size_t along = resolve_axis("concat", *axis, shape.size());
    const Device device = arrays[0].device();
    std::uint64_t total = 0;
    for (const Buffer& x : arrays) {
        require_device("concat", x, device);
        if (x.shape().size() == shape.size()) shape[along] = x.shape()[along];
        if (x.shape() != shape) {
            throw ValueError(text::cat("concat: the shapes ", shape_text(arrays[0].shape()),
                                       " and ", shape_text(x.shape()), " may differ only in axis ",
                                       along, "."));
        }
        total = checked_add(total, shape[along]);
    }
    shape[along] = total;
    Buffer result = empty_for(arrays, shape, dtype);
    layout::Strided view = runtime::description_of(result).view;
    for (const Buffer& x : arrays) {
        view.shape[along] = x.shape()[along];
        store(runtime::strided_view_of(result, view), converted_for(result, x));
        view.offset += static_cast<std::int64_t>(view.shape[along]) * view.strides[along];
    }
    return result;
}

Buffer stack(std::span<const Buffer> arrays, std::int64_t axis, std::optional<Scalar> dtype) {
    const auto expanded = [&](const Buffer& x) {
        resolve_axis("stack", axis, x.shape().size() + 1);
        if (x.shape() == arrays[0].shape()) return expand_dims(x, axis);
        throw ValueError(text::cat("stack: the shapes ", shape_text(arrays[0].shape()), " and ",
                                   shape_text(x.shape()), " are not the same."));
    };
    return concat(each_of(arrays, expanded), axis, dtype);
}

Buffer hstack(std::span<const Buffer> arrays, std::optional<Scalar> dtype) {
    const bool vectors = arrays.empty() || arrays[0].shape().size() < 2;
    return concat(each_of(arrays, atleast_1d), vectors ? 0 : 1, dtype);
}

Buffer vstack(std::span<const Buffer> arrays, std::optional<Scalar> dtype) {
    return concat(each_of(arrays, atleast_2d), 0, dtype);
}

Buffer dstack(std::span<const Buffer> arrays, std::optional<Scalar> dtype) {
    return concat(each_of(arrays, atleast_3d), 2, dtype);
}

Buffer column_stack(std::span<const Buffer> arrays, std::optional<Scalar> dtype) {
    const auto as_columns = [](const Buffer& x) {
        return x.shape().size() < 2 ? expand_dims(atleast_1d(x), 1) : x;
    };
    return concat(each_of(arrays, as_columns), 1, dtype);
}

Buffer append(const Buffer& x, const Buffer& values, std::optional<std::int64_t> axis) {
    return concat(std::array{x, values}, axis);
}

Buffer diff(const Buffer& x, std::int64_t n, std::int64_t axis,
            const std::optional<Buffer>& prepend, const std::optional<Buffer>& append) {
    if (n < 0) throw ValueError(text::cat("diff: the order cannot be negative, but is ", n, "."));
    if (x.shape().empty()) throw ValueError("diff: the array needs one dimension or more.");
    const std::size_t along = resolve_axis("diff", axis, x.shape().size());
    Buffer result = x;
    if (prepend || append) {
        Shape slice = x.shape();
        slice[along] = 1;
        std::vector<Buffer> parts;
        for (const std::optional<Buffer>& part : {prepend, std::optional(x), append}) {
            if (part) parts.push_back(part->shape().empty() ? broadcast_to(*part, slice) : *part);
        }
        result = concat(parts, axis);
    }
    const Ufunc difference =
        scalar_of("diff", result) == Scalar::boolean ? Ufunc::not_equal : Ufunc::subtract;
    Key later(along + 1, Slice{}), earlier = later;
    later.back() = Slice{.start = 1};
    earlier.back() = Slice{.stop = -1};
    for (std::int64_t i = 0; i < n && result.shape()[along] != 0; ++i)
        result = call(difference, get_item(result, later), get_item(result, earlier));
    return result;
}

void copyto(const Buffer& target, const ArrayLike& source, const std::optional<Buffer>& where,
            Casting casting) {
    if (target.dtype()->kind == Type::Kind::scalar) {
        const auto* number = source.get_if<Number>();
        const Scalar type = number != nullptr && !number->dtype ? result_type(target, source)
                                                                : type_of("copyto", source);
        require_cast("copyto", type, target.dtype()->scalar, casting);
    }
    if (!where) return assign(target, source);
    if (scalar_of("copyto", *where) != Scalar::boolean)
        throw TypeError("copyto: `where` must hold booleans.");
    assign_where(target, source_of(source), *where);
}

}  // namespace pumice::numpy
