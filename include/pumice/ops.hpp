#pragma once

// Tuned kernels. An Array gives an Array. Any other Value, such as a Buffer, gives a Buffer: the
// call then returns before the work has run, and can be recorded in a Graph.
//
// The device is that of the Buffers or the Texture, else the one in the options, else the default.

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
    /// A Buffer or a writable Array of the product's shape, to hold it. It may be an operand.
    std::optional<Value> out{};
    /// A GLSL expression for what to store, in terms of the sum `value`, the ints `row`, `column`,
    /// `batch`, `rows` and `columns`, and the names in `bind`: "max(value + bias[column], 0.0)".
    std::string epilogue{};
    /// Numbers, arrays and Buffers for the epilogue.
    Record bind{};
    /// Use the operand with its last two axes swapped. An Array can also be a transposed view.
    bool transpose_a = false;
    bool transpose_b = false;
    /// Of the result: float32, float16, bfloat16, or int32 for int8 operands. If not given, it is
    /// that of `out`, else that of the sums: int32 for int8, and float32 for the rest.
    std::optional<Scalar> dtype{};
    /// One of `matmul_methods`, or its first word. If empty, the fastest is used: the first large
    /// product of a kind waits while they are measured, and the choice is kept on disk.
    std::string method{};
    std::optional<Device> device{};
};

/// As NumPy's `a @ b`, with its batches, broadcasting and vectors. Both are float32, float16,
/// bfloat16 or int8.
PUMICE_API Array matmul(const Array& a, const Array& b, const MatmulOptions& options = {});
PUMICE_API Buffer matmul(const Value& a, const Value& b, const MatmulOptions& options = {});
/// The kernels and tiles that a device can multiply this type with: "workgroup 128x256x64".
PUMICE_API std::vector<std::string> matmul_methods(Scalar operands, const Device& device = {});

/// What a blur finds beyond the image.
enum class Edge : std::uint8_t {
    zero,   ///< Zeros, which count towards the mean, so that the image fades at its edges.
    clamp,  ///< The nearest pixel.
};
PUMICE_API Edge edge_named(std::string_view name);

struct BlurOptions {
    /// Each pass rounds to the image's type.
    std::uint64_t passes = 1;
    Edge edge = Edge::zero;
    std::optional<Device> device{};
};

/// Each channel's mean over a square of 2 * radius + 1 pixels, at a cost that does not grow with
/// the radius. An Array is (height, width) or (height, width, 1 to 4) of uint8, uint16, float16 or
/// float32, and may exceed the device's largest texture.
PUMICE_API Array box_blur(const Array& image, std::uint64_t radius,
                          const BlurOptions& options = {});
PUMICE_API Texture box_blur(const Texture& image, std::uint64_t radius,
                            const BlurOptions& options = {});
/// A Buffer is shaped like an Array. One that exceeds a texture or a binding goes through the host.
PUMICE_API Buffer box_blur(const Value& image, std::uint64_t radius,
                           const BlurOptions& options = {});

// The rest take int32, uint32 and float32.

enum class Reduction : std::uint8_t { sum, min, max };
PUMICE_API Reduction reduction_named(std::string_view name);

struct ReduceOptions {
    Reduction op = Reduction::sum;
    std::optional<Device> device{};
};

/// Of all the elements; the result has no dimensions. As in NumPy, a sum of int32 is int64, one of
/// uint32 is uint64, any NaN gives NaN, and nothing has a sum of 0 but no minimum or maximum.
PUMICE_API Array reduce(const Array& x, const ReduceOptions& options = {});
PUMICE_API Buffer reduce(const Value& x, const ReduceOptions& options = {});

struct ScanOptions {
    /// Leave each element out of its own sum, so that the first is 0.
    bool exclusive = false;
    /// If empty, "look_back" on a GPU and "passes" on the CPU.
    ///  - "look_back" reads the data once. The last bits of float sums can differ between runs.
    ///  - "no_wait" is the same, but a workgroup that is ahead of another does that one's sums at
    ///    once, where "look_back" would first wait a little.
    ///  - "passes" reads the data twice, and always gives the same bits.
    std::string method{};
    std::optional<Device> device{};
};

/// Running sums, as NumPy's `cumsum(x, dtype=x.dtype)`: of one dimension, and integers wrap.
PUMICE_API Array scan(const Array& x, const ScanOptions& options = {});
PUMICE_API Buffer scan(const Value& x, const ScanOptions& options = {});

struct SortOptions {
    std::optional<Device> device{};
};

template <class T>
struct Sorted {
    T keys, values;
};

/// A stable sort of one dimension, ascending. As in NumPy, -0.0 equals 0.0 and NaNs go last.
PUMICE_API Array sort(const Array& keys, const SortOptions& options = {});
PUMICE_API Buffer sort(const Value& keys, const SortOptions& options = {});
/// The same, with the first dimension of `values`, which are of any type, put in the same order.
PUMICE_API Sorted<Array> sort(const Array& keys, const Array& values,
                              const SortOptions& options = {});
PUMICE_API Sorted<Buffer> sort(const Value& keys, const Value& values,
                               const SortOptions& options = {});

}  // namespace pumice::ops
