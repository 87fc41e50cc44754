#pragma once

// Tuned kernels for common operations. Given an Array, an operation returns an Array. Given any
// other Value, such as a Buffer, it returns a Buffer: the call then returns before the work has
// run, and can be recorded in a Graph.
//
// An operation runs on the device of its Buffers or Texture, else on the one in its options, else
// on the default device.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/array.hpp"
#include "pumice/buffer.hpp"
#include "pumice/device.hpp"
#include "pumice/export.hpp"
#include "pumice/texture.hpp"
#include "pumice/value.hpp"

namespace pumice::ops {

struct MatmulOptions {
    /// A Buffer or a writable Array of the product's shape, which receives the result. It may be
    /// one of the operands.
    std::optional<Value> out{};
    /// A GLSL expression for what to store, in terms of the sum `value`, the ints `row`, `column`,
    /// `batch`, `rows` and `columns`, and the names in `bind`: "max(value + bias[column], 0.0)".
    /// Every index is checked. One that is out of range is a BindingError if that is certain
    /// beforehand, and otherwise a BoundsError from the wait for the result. If `b` is a vector,
    /// the position along the result is `row`; if `a` is, it is `column`.
    std::string epilogue{};
    /// The numbers, arrays and Buffers that the epilogue refers to, by name.
    Record bind{};
    /// Use the operand with its last two axes swapped. An Array can also be a transposed view.
    bool transpose_a = false;
    bool transpose_b = false;
    /// The element type of the result: float32, float16, bfloat16, or int32 for int8 operands. The
    /// default is the type of `out`, else that of the sums: int32 for int8, and float32 for the
    /// rest.
    std::optional<Scalar> dtype{};
    /// One of the names from `matmul_methods`, or its first word. If empty, the fastest method is
    /// used: the first large product of a kind waits while the methods are checked and timed, and
    /// the choice is kept on disk.
    std::string method{};
    std::optional<Device> device{};
};

/// Multiplies matrices as NumPy's `a @ b` does, including batches, broadcasting and vectors. Both
/// operands are float32, float16, bfloat16 or int8.
PUMICE_API Array matmul(const Array& a, const Array& b, const MatmulOptions& options = {});
PUMICE_API Buffer matmul(const Value& a, const Value& b, const MatmulOptions& options = {});
/// Lists the methods by which a device can multiply operands of this type. Each names a kernel and
/// its tile size, such as "workgroup 128x256x64".
PUMICE_API std::vector<std::string> matmul_methods(Scalar operands, const Device& device = {});

/// The value that a blur uses for pixels outside the image.
enum class Edge : std::uint8_t {
    zero,   ///< Zeros, which count towards the mean, so that the image fades at its edges.
    clamp,  ///< The nearest pixel.
};
PUMICE_API Edge edge_named(std::string_view name);

struct BlurOptions {
    /// How many times to blur. Each pass rounds its result to the image's type.
    std::uint64_t passes = 1;
    Edge edge = Edge::zero;
    std::optional<Device> device{};
};

/// Returns each channel's mean over a square whose side is 2 * radius + 1 pixels, at a cost that
/// does not grow with the radius. An Array is (height, width) or (height, width, 1 to 4) of uint8,
/// uint16, float16 or float32, and may exceed the device's largest texture.
PUMICE_API Array box_blur(const Array& image, std::uint64_t radius,
                          const BlurOptions& options = {});
PUMICE_API Texture box_blur(const Texture& image, std::uint64_t radius,
                            const BlurOptions& options = {});
/// Blurs a Buffer, which is shaped as an Array would be. A Buffer that is too large for a texture
/// or a binding goes through the host.
PUMICE_API Buffer box_blur(const Value& image, std::uint64_t radius,
                           const BlurOptions& options = {});

// The operations below take int32, uint32 and float32.

enum class Reduction : std::uint8_t { sum, min, max };
PUMICE_API Reduction reduction_named(std::string_view name);

struct ReduceOptions {
    Reduction op = Reduction::sum;
    std::optional<Device> device{};
};

/// Reduces all the elements to a result of no dimensions. As in NumPy, a sum of int32 is int64, a
/// sum of uint32 is uint64, any NaN gives NaN, and an empty array has a sum of 0 but no minimum or
/// maximum.
PUMICE_API Array reduce(const Array& x, const ReduceOptions& options = {});
PUMICE_API Buffer reduce(const Value& x, const ReduceOptions& options = {});

struct ScanOptions {
    /// Leave each element out of its own sum, so that the first is 0.
    bool exclusive = false;
    /// The algorithm. If empty, it is "look_back" on a GPU and "passes" on the CPU.
    ///  - "look_back" reads the data once. The last bits of float sums can differ between runs.
    ///  - "no_wait" is the same, except that a workgroup that is ahead of its predecessor computes
    ///    the predecessor's sums at once, where "look_back" would first wait a little.
    ///  - "passes" reads the data twice, and always gives the same bits.
    std::string method{};
    std::optional<Device> device{};
};

/// Returns running sums, as NumPy's `cumsum(x, dtype=x.dtype)` does: the result has one dimension,
/// and integers wrap around.
PUMICE_API Array scan(const Array& x, const ScanOptions& options = {});
PUMICE_API Buffer scan(const Value& x, const ScanOptions& options = {});

struct SortOptions {
    std::optional<Device> device{};
};

/// The result of sorting keys together with values.
template <class T>
struct Sorted {
    T keys, values;
};

/// Sorts one-dimensional keys in ascending order, stably. As in NumPy, -0.0 equals 0.0 and NaNs go
/// last.
PUMICE_API Array sort(const Array& keys, const SortOptions& options = {});
PUMICE_API Buffer sort(const Value& keys, const SortOptions& options = {});
/// Sorts the keys, and reorders the first dimension of `values`, which may be of any type, in the
/// same way.
PUMICE_API Sorted<Array> sort(const Array& keys, const Array& values,
                              const SortOptions& options = {});
PUMICE_API Sorted<Buffer> sort(const Value& keys, const Value& values,
                               const SortOptions& options = {});

}  // namespace pumice::ops
