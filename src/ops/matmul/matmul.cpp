// NumPy's rules for the shapes and types of a matrix product.

#include <algorithm>
#include <cstddef>
#include <utility>

#include "ops/matmul/methods.hpp"
#include "ops/matmul/views.hpp"
#include "ops/operands.hpp"
#include "ops/packed_arrays.hpp"
#include "pumice/error.hpp"
#include "pumice/ops.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/strided_copy.hpp"

namespace pumice::ops {
namespace {

[[noreturn]] void throw_incompatible(const Operand& a, const Operand& b, std::string_view why) {
    throw BindingError(
        text::cat("matmul: cannot multiply ", a.describe(), " by ", b.describe(), ": ", why, "."));
}

Scalar input_type(const Operand& a, const Operand& b) {
    const bool scalars =
        a.dtype()->kind == Type::Kind::scalar && b.dtype()->kind == Type::Kind::scalar;
    if (!scalars || a.dtype()->scalar != b.dtype()->scalar) {
        throw_incompatible(a, b, "their types differ. Convert one of them");
    }
    return a.require_type({Scalar::f32, Scalar::f16, Scalar::bf16, Scalar::i8});
}

/// An operand's shape, seen as a batch of (width x depth) matrices. The width is M for `a` and N
/// for `b`, and 1 for a vector.
struct Matrices {
    Matrices(const Shape& shape, bool depth_last) : is_vector(shape.size() == 1) {
        if (is_vector) {
            depth = shape[0];
            return;
        }
        batch.assign(shape.begin(), shape.end() - 2);
        width = shape[shape.size() - 2];
        depth = shape.back();
        if (!depth_last) std::swap(width, depth);
    }

    bool is_vector;
    Shape batch;
    std::uint64_t width = 1, depth = 0;
};

/// Returns the batch shape of the result, or nothing if the operands' do not broadcast.
std::optional<Shape> broadcast(Shape a, Shape b) {
    Shape shape(std::max(a.size(), b.size()));
    a.insert(a.begin(), shape.size() - a.size(), 1);
    b.insert(b.begin(), shape.size() - b.size(), 1);
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (a[axis] != b[axis] && a[axis] != 1 && b[axis] != 1) return {};
        shape[axis] = a[axis] == 1 ? b[axis] : a[axis];
    }
    return shape;
}

Scalar output_type(Scalar input, const std::optional<Operand>& out, std::optional<Scalar> dtype) {
    if (out) {
        const Scalar held =
            out->require_type({Scalar::f32, Scalar::f16, Scalar::bf16, Scalar::i32});
        if (dtype && *dtype != held) {
            throw BindingError(text::cat("matmul: 'dtype' is ", name_of(*dtype),
                                         ", but not that of ", out->describe(),
                                         ". Leave one of them out."));
        }
        dtype = held;
    }
    const Scalar output = dtype.value_or(sum_type(input));
    if (output != sum_type(input) && output != Scalar::f32 && output != Scalar::f16 &&
        output != Scalar::bf16) {
        throw BindingError(text::cat(
            "matmul: a product of ", name_of(input), " cannot be stored as ", name_of(output),
            ". Use ", input == Scalar::i8 ? "int32, " : "", "float32, float16 or bfloat16."));
    }
    return output;
}

std::optional<Operand> checked_out(const std::optional<Value>& out, const Shape& shape,
                                   const Device& device) {
    if (!out) return {};
    const auto* array = out->get_if<Array>();
    if (!buffer_in(*out) && (array == nullptr || !array->writable)) {
        throw BindingError("matmul: 'out' must be a Buffer or a writable array.");
    }
    if (const auto buffer = buffer_in(*out)) runtime::description_of(*buffer).require_writable();
    Operand operand("matmul", "out", *out, device);
    if (operand.shape() != shape) {
        throw BindingError(text::cat("matmul: ", operand.describe(),
                                     " must have the product's shape, ", shape_text(shape), "."));
    }
    return operand;
}

/// Returns a view of `x` as a batch of matrices with `ndim` axes. A vector gets an axis of length 1
/// in front, and the last two axes are then swapped if `transposed`.
Buffer as_matrices(const Buffer& x, std::size_t ndim, bool transposed) {
    if (x.shape().size() == ndim && !transposed) return x;
    layout::Strided view = runtime::description_of(x).view;
    view.strides.insert(view.strides.begin(), ndim - view.shape.size(), 0);
    view.shape.insert(view.shape.begin(), ndim - view.shape.size(), 1);
    if (transposed) view = with_last_axes_swapped(std::move(view));
    return runtime::strided_view_of(x, std::move(view));
}

/// Returns a view of the result with an axis of length 1 for each operand that is a vector.
Buffer with_missing_axes(const Buffer& result, bool lacks_rows, bool lacks_columns) {
    if (!lacks_rows && !lacks_columns) return result;
    layout::Strided view = runtime::description_of(result).view;
    const auto insert = [&](std::ptrdiff_t behind) {
        view.shape.insert(view.shape.end() - behind, 1);
        view.strides.insert(view.strides.end() - behind, 0);
    };
    if (lacks_columns) insert(0);
    if (lacks_rows) insert(1);
    return runtime::strided_view_of(result, std::move(view));
}

Device device_of(const Value& a, const Value& b, const MatmulOptions& options) {
    List values{a, b};
    if (options.out) values.push_back(*options.out);
    for (const auto& [name, value] : options.bind) values.push_back(value);
    return device_for(values, options.device);
}

}  // namespace

Array matmul(const Array& a, const Array& b, const MatmulOptions& options) {
    const Buffer result = matmul(Value(a), Value(b), options);
    const Array* out = options.out ? options.out->get_if<Array>() : nullptr;
    return out != nullptr ? *out : result.read();
}

Buffer matmul(const Value& a_value, const Value& b_value, const MatmulOptions& options) {
    const Device device = device_of(a_value, b_value, options);
    const Operand a("matmul", "a", a_value, device), b("matmul", "b", b_value, device);
    const Scalar input = input_type(a, b);
    if (a.shape().empty() || b.shape().empty())
        throw_incompatible(a, b, "each needs at least one dimension");

    const Matrices left(a.shape(), !options.transpose_a), right(b.shape(), options.transpose_b);
    if (left.depth != right.depth) {
        throw_incompatible(
            a, b,
            text::cat(left.depth, " columns do not match ", right.depth, " rows",
                      options.transpose_a || options.transpose_b ? ", once transposed" : ""));
    }
    std::optional<Shape> shape = broadcast(left.batch, right.batch);
    if (!shape) throw_incompatible(a, b, "their batches do not broadcast");
    const std::size_t ndim = shape->size() + 2;
    const std::uint64_t batches = product(*shape);
    if (!left.is_vector) shape->push_back(left.width);
    if (!right.is_vector) shape->push_back(right.width);

    const Scalar output =
        output_type(input, checked_out(options.out, *shape, device), options.dtype);
    Epilogue epilogue(options.epilogue, options.bind, device);

    const std::optional<Buffer> out = options.out ? buffer_in(*options.out) : std::nullopt;
    const auto allocate = [&] { return new_array(output, *shape, device); };
    if (product(*shape) == 0) return out ? *out : allocate();
    ResultShape seen{.lengths = {left.width, right.width, batches}, .missing_axis = {}};
    if (left.is_vector != right.is_vector) seen.missing_axis = left.is_vector ? 0 : 1;
    epilogue.set_shape(seen, device);

    const Buffer a_data = a.strided_buffer(), b_data = b.strided_buffer();
    const bool direct =
        out && !out->overlaps(a_data) && !out->overlaps(b_data) && !epilogue.reads(*out);
    const Buffer result = direct ? *out : allocate();
    multiply_into(with_missing_axes(result, left.is_vector, right.is_vector),
                  as_matrices(a_data, ndim, options.transpose_a && !left.is_vector),
                  as_matrices(b_data, ndim, options.transpose_b || right.is_vector), epilogue,
                  options.method);

    if (out && !direct) runtime::copy_elements(result, *out);
    if (options.out && !out) result.read_into(*options.out->get_if<Array>());
    return out.value_or(result);
}

std::vector<std::string> matmul_methods(Scalar operands, const Device& device) {
    if (operands != Scalar::f32 && operands != Scalar::f16 && operands != Scalar::bf16 &&
        operands != Scalar::i8) {
        throw BindingError(text::cat("matmul takes float32, float16, bfloat16 or int8, not ",
                                     name_of(operands), "."));
    }
    std::vector<std::string> names;
    for (const Method& method : methods_for(operands, device.info()))
        names.push_back(method.name());
    return names;
}

}  // namespace pumice::ops
