// Implements copies between host arrays, as a packing and an unpacking with no device in between.

#include <vector>

#include "layout/packing/packing.hpp"
#include "layout/types/host_extent.hpp"
#include "layout/types/shapes.hpp"
#include "pumice/array.hpp"
#include "pumice/error.hpp"
#include "support/parallel.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

constexpr std::uint64_t piece_size = 256 << 10;

}  // namespace

Array Array::copy() const {
    layout::require_element(*this);
    const layout::Packing packing(layout::packed_type(shape, element), *this, "array");
    Array result = empty(element, shape);
    parallel_for(packing.size(), piece_size, [&](std::uint64_t begin, std::uint64_t end) {
        packing.write(begin, {result.data + begin, end - begin});
    });
    return result;
}

void Array::copy_to(const Array& destination) const {
    layout::require_element(*this);
    layout::require_element(destination);
    if (destination.shape != shape) {
        throw BindingError(text::cat("An array of shape ", shape_text(shape),
                                     " cannot be copied to one of shape ",
                                     shape_text(destination.shape), "."));
    }
    if (may_share_memory(*this, destination)) return copy().copy_to(destination);
    const TypePtr packed = layout::packed_type(shape, element);
    const layout::Unpacking unpacking(packed, destination, "array");
    const layout::Packing packing(packed, *this, "array");
    const bool direct = contiguous();
    parallel_for(packed->size, piece_size, [&](std::uint64_t begin, std::uint64_t end) {
        if (direct) {
            unpacking.read(begin, {data + begin, end - begin});
            return;
        }
        std::vector<std::byte> piece(end - begin);
        packing.write(begin, piece);
        unpacking.read(begin, piece);
    });
}

}  // namespace pumice
