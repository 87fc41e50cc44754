// The public filters. They check the input and the place for the result, and hand both to the
// passes: see pass.hpp.

#include "pumice/filters.hpp"

#include <string_view>
#include <vector>

#include "layout/types/strided.hpp"
#include "ops/filter/blocks.hpp"
#include "ops/filter/definitions.hpp"
#include "ops/operands.hpp"
#include "ops/packed_arrays.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/resources/texture_buffers.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::ops {
namespace {

using filter::Pass;
using filter::Subject;

std::string_view name_for(const Gaussian& /*kernel*/) { return "gaussian_filter"; }
std::string_view name_for(const Convolution& /*kernel*/) { return "convolve"; }
std::string_view name_for(const MedianWindow& /*kernel*/) { return "median_filter"; }

/// Returns the scalar type of an element, which must be one that the kernels can take.
Scalar checked_type(std::string_view operation, const Type& type, std::string_view whose) {
    const bool is_real = type.kind == Type::Kind::scalar && !is_complex(type.scalar) &&
                         type.scalar != Scalar::pointer &&
                         !(is_float(type.scalar) && size_of(type.scalar) == 1);
    if (is_real) return type.scalar;
    throw TypeError(
        text::cat(operation, ": ", whose,
                  " must be of booleans, integers, or floats of 16 bits or more. Convert "
                  "it, or filter its members or its real and imaginary parts."));
}

/// Checks `out` for an input that is not a Texture, and returns its type.
Scalar checked_out(std::string_view operation, const Value& out, const Shape& shape,
                   const Device& device) {
    const auto* array = out.get_if<Array>();
    if (const std::optional<Buffer> buffer = buffer_in(out)) {
        runtime::description_of(*buffer).require_writable();
    } else if (array == nullptr || !array->writable ||
               (array->count() > 0 && layout::repeats_elements({array->shape, array->strides}))) {
        throw BindingError(text::cat(
            operation, ": 'out' must be a Buffer, or a writable array that is not broadcast."));
    }
    const Operand operand(operation, "out", out, device);
    if (operand.shape() != shape) {
        throw ValueError(text::cat(operation, ": ", operand.describe(),
                                   " must have the shape of 'x', ", shape_text(shape), "."));
    }
    return checked_type(operation, *operand.dtype(), operand.describe());
}

Subject subject_of(std::string_view operation, const Operand& x, const FilterOptions& options,
                   const Device& device) {
    Subject subject{.operation = operation,
                    .description = x.describe(),
                    .axis_count = x.shape().size(),
                    .type = checked_type(operation, *x.dtype(), x.describe())};
    subject.result = options.out ? checked_out(operation, *options.out, x.shape(), device)
                                 : options.dtype.value_or(subject.type);
    if (options.dtype && *options.dtype != subject.result) {
        throw BindingError(text::cat(operation, ": 'dtype' is ", name_of(*options.dtype),
                                     ", but 'out' is of ", name_of(subject.result),
                                     ". Leave one of them out."));
    }
    checked_type(operation, *scalar_type(subject.result), "the result");
    return subject;
}

Subject subject_of(std::string_view operation, const Texture& x, const FilterOptions& options) {
    if (options.device && *options.device != x.device()) {
        throw BindingError(
            text::cat(operation, ": 'x' is on another Device than 'device'. Leave that out."));
    }
    const runtime::TextureState& state = runtime::state_of(x);
    state.require_image("filter");
    const Scalar type = x.dtype()->scalar;
    if (options.dtype.value_or(type) != type) {
        throw BindingError(text::cat(operation, ": the result of a Texture has its format, ",
                                     x.format(), ". For another 'dtype', filter Buffer(x)."));
    }
    const std::size_t axis_count = state.size().size();
    return {.operation = operation,
            .description = text::cat("'x' (", state.describe(), ")"),
            .first_axis = state.pixel_shape().size() - axis_count,
            .axis_count = axis_count,
            .type = type,
            .result = type};
}

/// Returns the Texture that takes the result of filtering `x`.
Texture target_for(std::string_view operation, const Texture& x, const std::optional<Value>& out) {
    if (!out) return Texture::empty_like(x);
    const auto* resource = out->get_if<Resource>();
    const std::optional<Texture> target =
        resource != nullptr ? Texture::from(*resource) : std::nullopt;
    if (target && target->device() == x.device() && target->format() == x.format() &&
        runtime::state_of(*target).pixel_shape() == runtime::state_of(x).pixel_shape()) {
        return *target;
    }
    throw BindingError(text::cat(operation, ": 'out' must be ", runtime::state_of(x).describe(),
                                 ", as 'x' is, on the same Device."));
}

template <class Definition>
std::vector<Pass> checked_passes(const Definition& definition, const FilterOptions& options,
                                 const Subject& subject) {
    std::vector<Pass> passes = filter::passes_of(definition, options, subject);
    if (subject.result == Scalar::boolean && !passes.empty() &&
        passes.back().kind != Pass::Kind::median) {
        throw TypeError(text::cat(subject.operation, ": the result for ", subject.description,
                                  " cannot be stored as booleans. Give a 'dtype' of numbers."));
    }
    return passes;
}

Device device_of(const Value& x, const FilterOptions& options) {
    return device_for(List{x, options.out.value_or(x)}, options.device);
}

template <class Definition>
Buffer filtered(const Value& x, const Definition& definition, const FilterOptions& options) {
    const Device device = device_of(x, options);
    const Operand operand(name_for(definition), "x", x, device);
    const Subject subject = subject_of(name_for(definition), operand, options, device);
    const std::vector<Pass> passes = checked_passes(definition, options, subject);
    const std::optional<Buffer> out = options.out ? buffer_in(*options.out) : std::nullopt;
    Buffer result = out ? *out : new_array(subject.result, operand.shape(), device);
    if (operand.count() == 0) return result;
    filter::run_passes(passes, operand.strided_buffer(), result, options.memory);
    if (options.out && !out) result.read_into(*options.out->get_if<Array>());
    return result;
}

template <class Definition>
Array filtered(const Array& x, const Definition& definition, const FilterOptions& options) {
    if (options.out && buffer_in(*options.out))
        return filtered(Value(x), definition, options).read();
    const Device device = device_of(x, options);
    const Operand operand(name_for(definition), "x", x, device);
    const Subject subject = subject_of(name_for(definition), operand, options, device);
    const std::vector<Pass> passes = checked_passes(definition, options, subject);
    Array result = options.out ? *options.out->get_if<Array>()
                               : Array::empty(scalar_type(subject.result), x.shape);
    if (x.count() > 0) filter::run_passes(passes, x, result, options.memory, device);
    return result;
}

template <class Definition>
Texture filtered(const Texture& x, const Definition& definition, const FilterOptions& options) {
    const Subject subject = subject_of(name_for(definition), x, options);
    const std::vector<Pass> passes = checked_passes(definition, options, subject);
    Texture result = target_for(subject.operation, x, options.out);
    const Buffer texels = runtime::buffer_from(x, x.device());
    const Buffer results = new_array(subject.result, texels.shape(), x.device());
    filter::run_passes(passes, texels, results, options.memory);
    result.copy_from(results);
    return result;
}

}  // namespace

Array gaussian_filter(const Array& x, const Gaussian& kernel, const FilterOptions& options) {
    return filtered(x, kernel, options);
}
Texture gaussian_filter(const Texture& x, const Gaussian& kernel, const FilterOptions& options) {
    return filtered(x, kernel, options);
}
Buffer gaussian_filter(const Value& x, const Gaussian& kernel, const FilterOptions& options) {
    return filtered(x, kernel, options);
}

Array convolve(const Array& x, const Convolution& kernel, const FilterOptions& options) {
    return filtered(x, kernel, options);
}
Texture convolve(const Texture& x, const Convolution& kernel, const FilterOptions& options) {
    return filtered(x, kernel, options);
}
Buffer convolve(const Value& x, const Convolution& kernel, const FilterOptions& options) {
    return filtered(x, kernel, options);
}

Array median_filter(const Array& x, const MedianWindow& window, const FilterOptions& options) {
    return filtered(x, window, options);
}
Texture median_filter(const Texture& x, const MedianWindow& window, const FilterOptions& options) {
    return filtered(x, window, options);
}
Buffer median_filter(const Value& x, const MedianWindow& window, const FilterOptions& options) {
    return filtered(x, window, options);
}

}  // namespace pumice::ops
