#include "image/file_slices.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "convert/arguments.hpp"
#include "convert/convert.hpp"
#include "convert/numpy.hpp"
#include "gil.hpp"

namespace pumice::python {
namespace {

/// About the most bytes that are read at once for a slice that skips pixels.
constexpr std::int64_t band_size = std::int64_t{32} << 20;

/// A Range is the `count` positions along one axis that start at `first`, in rising order.
struct Range {
    std::int64_t first = 0, count = 1, step = 1;

    /// Returns the number of positions from the first to the last.
    std::int64_t span() const { return ((count - 1) * step) + 1; }
};

/// The ranges of pages, rows, columns and channels.
using Ranges = std::array<Range, 4>;

/// Returns the place in Ranges of an axis of an image that has `axes` axes.
std::size_t place_of(std::size_t axis, std::size_t axes) { return axes == 4 ? axis : axis + 1; }

/// Returns a view of an array that has the axes of an image.
Array sliced(Array array, const Ranges& ranges) {
    for (std::size_t axis = 0; axis < array.shape.size(); ++axis) {
        const Range& range = ranges[place_of(axis, array.shape.size())];
        array.data += range.first * array.strides[axis];
        array.shape[axis] = range.count;
        array.strides[axis] *= range.step;
    }
    return array;
}

/// Reads the selected pixels into a new array, a band of rows at a time.
Array read_ranges(ImageFile& file, const Ranges& ranges) {
    const Shape whole = file.shape();
    Shape shape = whole;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        shape[axis] = ranges[place_of(axis, shape.size())].count;
    const Array result = Array::empty(file.dtype(), shape);
    if (result.count() == 0) return result;
    const auto& [pages, rows, columns, channels] = ranges;
    const auto pixel_size =
        static_cast<std::int64_t>(result.element->size * (whole.size() > 2 ? whole.back() : 1));
    // Returns how many positions of a range fit in a band, if each that it spans has this size.
    const auto fitting = [](const Range& range, std::int64_t size) {
        return std::clamp<std::int64_t>(band_size / size / range.step, 1, range.count);
    };
    const std::int64_t row_size = pixel_size * columns.span();
    const std::int64_t band_rows = fitting(rows, row_size);
    const std::int64_t band_pages = pages.step == 1 ? fitting(pages, row_size * rows.span()) : 1;
    for (std::int64_t z = 0; z < pages.count; z += band_pages) {
        for (std::int64_t y = 0; y < rows.count; y += band_rows) {
            const Range deep{0, std::min(band_pages, pages.count - z)};
            const Range down{0, std::min(band_rows, rows.count - y), rows.step};
            const Array band =
                file.read({columns.first, rows.first + (y * rows.step), columns.span(), down.span(),
                           pages.first + (z * pages.step), deep.count});
            const Ranges place{
                {{z, deep.count}, {y, down.count}, {0, columns.count}, {0, channels.count}}};
            sliced(band, {deep, down, {0, columns.count, columns.step}, channels})
                .copy_to(sliced(result, place));
        }
    }
    return result;
}

}  // namespace

nb::object read_item(ImageFile& file, nb::handle key) {
    const Shape shape = file.shape();
    const nb::handle np = numpy().module;
    const nb::tuple items =
        nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key) : nb::make_tuple(key);
    // An item takes one axis, but for None, an ellipsis and masks, which take all of theirs.
    const auto axes_of = [&](nb::handle item) -> std::size_t {
        if (item.is_none() || item.is(nb::ellipsis())) return 0;
        if (nb::isinstance<nb::slice>(item)) return 1;
        const nb::object array = np.attr("asarray")(item);
        const bool is_mask = array.attr("dtype").attr("kind").equal(nb::str("b"));
        return is_mask ? nb::cast<std::size_t>(array.attr("ndim")) : 1;
    };
    // NumPy checks the key, on an array of this shape whose elements take no memory.
    const nb::object stand_in = np.attr("empty")(to_tuple(shape), nb::list());
    stand_in.attr("__getitem__")(items);

    std::size_t skipped = shape.size();
    for (const nb::handle item : items) skipped -= axes_of(item);
    Ranges ranges;
    for (std::size_t axis = 0; axis < shape.size(); ++axis)
        ranges[place_of(axis, shape.size())].count = static_cast<std::int64_t>(shape[axis]);
    // `rest` is the key that picks the result from the pixels that are read.
    nb::list rest;
    std::size_t axis = 0;
    for (const nb::handle item : items) {
        const std::size_t axes = item.is(nb::ellipsis()) ? skipped : axes_of(item);
        if (nb::isinstance<nb::slice>(item)) {
            const auto [start, stop, step, length] =
                nb::borrow<nb::slice>(item).compute(shape[axis]);
            const auto count = static_cast<std::int64_t>(length);
            ranges[place_of(axis, shape.size())] = {step > 0 ? start : start + ((count - 1) * step),
                                                    count, count > 1 ? std::abs(step) : 1};
            rest.append(nb::slice(nb::none(), nb::none(), nb::int_(step > 0 ? 1 : -1)));
        } else if (axes == 1 && !item.is(nb::ellipsis()) && is_single_index(item)) {
            Range& range = ranges[place_of(axis, shape.size())];
            const auto index = nb::cast<std::int64_t>(nb::int_(item));
            range = {index < 0 ? index + range.count : index};
            rest.append(0);
        } else {
            rest.append(item);
        }
        axis += axes;
    }
    return to_numpy(without_gil([&] { return read_ranges(file, ranges); }))[nb::tuple(rest)];
}

}  // namespace pumice::python
