#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/export.hpp"

namespace pumice {

enum class Scalar : std::uint8_t {
    boolean,
    i8,
    u8,
    i16,
    u16,
    i32,
    u32,
    i64,
    u64,
    f16,
    bf16,
    f32,
    f64,
    f8e4m3,
    f8e5m2,
    pointer,  ///< The 64-bit device address of a Buffer.
};

/// Bytes of one such scalar on the host, where a boolean takes one.
PUMICE_API std::uint32_t size_of(Scalar scalar);
/// The NumPy name: "float32", "uint8", "bool".
PUMICE_API std::string_view name_of(Scalar scalar);

/// The largest type or array, in bytes.
inline constexpr std::uint64_t max_type_size = std::uint64_t{1} << 48U;
/// The deepest nesting of arrays and structs in a type, and of lists and records in a value.
inline constexpr std::uint32_t max_type_depth = 64;
/// The most members in a type, counting those of nested structs.
inline constexpr std::uint32_t max_type_members = 1U << 16U;

struct Type;
using TypePtr = std::shared_ptr<const Type>;

struct Member {
    std::string name;
    std::uint64_t offset = 0;  ///< From the start of the enclosing struct.
    TypePtr type;
};

/// How a value lies in memory. One tree describes both sides of a transfer: a shader's block, with
/// the offsets and strides of its SPIR-V, and a host element such as a C++ struct or a NumPy dtype.
/// Make types with the functions below, which refuse absurd sizes and nesting with a LimitError.
struct Type {
    enum class Kind : std::uint8_t { scalar, vector, matrix, array, structure };

    Kind kind = Kind::scalar;
    /// As the source spells it: "vec3<f32>", "mat3", "Light[4]".
    std::string name;
    /// Bytes from the start to the end, padding included. A run-time array counts as none.
    std::uint64_t size = 0;
    /// Bytes from the start to the end of the last scalar.
    std::uint64_t extent = 0;

    /// Of a scalar, or of the components of a vector or matrix.
    Scalar scalar = Scalar::u8;
    /// A scalar in the opposite byte order to this machine's.
    bool swapped = false;

    /// The element of an array; the scalar of a vector or matrix; the pointee, if known.
    TypePtr element;
    /// Elements of an array, components of a vector, rows of a matrix. Rows and columns are always
    /// the mathematical ones, whatever the language calls them.
    std::uint64_t count = 0;
    std::uint32_t columns = 0;
    /// Bytes between elements or components; between a matrix's columns, or rows if `row_major`.
    std::uint64_t stride = 0;
    bool row_major = false;
    /// An array whose length is that of the data bound to it. Its `count` is 0.
    bool runtime_length = false;
    /// What lies between the elements is not padding but other data, as in a slice with a step or
    /// a row of a column-major matrix.
    bool interleaved = false;

    std::vector<Member> members;
    /// Levels of nesting below this type.
    std::uint32_t depth = 0;
    /// Members of this type and of the structs in it.
    std::uint32_t total_members = 0;
};

struct ScalarOptions {
    std::uint32_t size = 0;  ///< 0 for `size_of`. Shaders keep a boolean in 4 bytes.
    bool swapped = false;
    std::string name{};
};

// An empty `name` gives a language-neutral one, such as "float32[3]".
PUMICE_API TypePtr scalar_type(Scalar scalar, const ScalarOptions& options = {});
PUMICE_API TypePtr pointer_type(TypePtr pointee, std::string name = {});
PUMICE_API TypePtr vector_type(TypePtr scalar, std::uint32_t count, std::string name = {});
PUMICE_API TypePtr matrix_type(TypePtr scalar, std::uint32_t rows, std::uint32_t columns,
                               std::uint64_t stride, bool row_major, std::string name = {});
/// No `count` makes a run-time array.
PUMICE_API TypePtr array_type(TypePtr element, std::optional<std::uint64_t> count,
                              std::uint64_t stride, std::string name = {});
/// A `size` of 0 ends the struct with its last member. A member whose final padding holds the next
/// one, as the scalar layout and HLSL's constant buffers allow, is cut short there.
PUMICE_API TypePtr struct_type(std::vector<Member> members, std::uint64_t size = 0,
                               std::string name = {});

/// Whether two types hold the same scalars at the same places, under the same member names.
PUMICE_API bool same_type(const Type& a, const Type& b);

/// A place in a block: a type and where it starts. Indexing narrows it.
class PUMICE_API Layout {
public:
    Layout(TypePtr type, std::string path, std::uint64_t offset = 0);

    /// The member at a path such as "lights[2].color". Vectors take `[i]` and `.x` to `.w`, and
    /// matrices `[row][column]`. A wrong path is a BindingError that lists what there is.
    Layout operator[](std::string_view path) const;
    /// An element, a component or a row. A struct of one member stands for that member.
    Layout operator[](std::uint64_t index) const;
    /// `count` of what an index gives, `step` apart.
    Layout slice(std::uint64_t first, std::uint64_t count, std::uint64_t step = 1) const;

    /// From the start of the block.
    std::uint64_t offset() const { return offset_; }
    std::uint64_t size() const { return type_->size; }
    /// Of an array, vector or matrix; otherwise 0.
    std::uint64_t stride() const { return type_->stride; }
    const TypePtr& type() const { return type_; }
    /// The whole path, starting with the block's name.
    const std::string& path() const { return path_; }

private:
    TypePtr type_;
    std::string path_;
    std::uint64_t offset_;
};

}  // namespace pumice
