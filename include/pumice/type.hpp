#pragma once

// Types describe how values lie in memory. A Type is an immutable tree of scalars, vectors,
// matrices, arrays and structs, in which every offset and stride is explicit. No layout rule such
// as std430 is built in: the numbers come from the shader's SPIR-V, or from the host's own type.
//
// The same kind of tree describes both sides of a transfer, a shader's block and a host element
// such as a C++ struct or a NumPy dtype, and pumice moves data by matching the two. A Layout points
// at one place in a tree, and finds members by path.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/export.hpp"

namespace pumice {

/// The types of number, and the boolean, that make up the leaves of a Type.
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
    c64,      ///< A complex number as two float32: the real part, then the imaginary one.
    c128,     ///< A complex number as two float64.
};

/// Returns the size of a scalar on the host, in bytes. A boolean takes one.
PUMICE_API std::uint32_t size_of(Scalar scalar);
/// Returns the scalar's NumPy name: "float32", "uint8", "bool".
PUMICE_API std::string_view name_of(Scalar scalar);

/// The size limit of a type or an array, in bytes.
inline constexpr std::uint64_t max_type_size = std::uint64_t{1} << 48U;
/// The deepest nesting of arrays and structs in a type, and of lists and records in a value.
inline constexpr std::uint32_t max_type_depth = 64;
/// The most members in a type, counting those of nested structs.
inline constexpr std::uint32_t max_type_members = 1U << 16U;

struct Type;
using TypePtr = std::shared_ptr<const Type>;

/// A Member is one field of a struct.
struct Member {
    std::string name;
    std::uint64_t offset = 0;  ///< In bytes, from the start of the enclosing struct.
    TypePtr type;
};

/// A Type is one node of the tree that describes a value's layout. Make types with the functions
/// below, which throw a LimitError for a size or a nesting beyond the limits above.
struct Type {
    enum class Kind : std::uint8_t { scalar, vector, matrix, array, structure };

    Kind kind = Kind::scalar;
    /// The name as the source spells it: "vec3<f32>", "mat3", "Light[4]".
    std::string name;
    /// The size in bytes, padding included. A run-time array adds nothing to it.
    std::uint64_t size = 0;
    /// The bytes from the start to the end of the last scalar: `size` without trailing padding.
    std::uint64_t extent = 0;

    /// For a scalar, this is its type. For a vector or matrix, it is the type of the components.
    Scalar scalar = Scalar::u8;
    /// Whether a scalar is stored in the opposite byte order to this machine's.
    bool swapped = false;

    /// The element of an array, the scalar of a vector or matrix, or a pointer's pointee if known.
    TypePtr element;
    /// The number of elements of an array, components of a vector or rows of a matrix. Rows and
    /// columns are always the mathematical ones, whatever the language calls them.
    std::uint64_t count = 0;
    std::uint32_t columns = 0;  ///< For a pointer, the alignment that the shader assumes, or 0.
    /// The stride of elements or components, in bytes. For a matrix, this is the stride of its
    /// columns, or of its rows if `row_major`.
    std::uint64_t stride = 0;
    bool row_major = false;
    /// Whether this is a run-time array, whose length is that of the data bound to it. Its `count`
    /// is 0.
    bool runtime_length = false;
    /// Whether the gaps between the elements hold other data rather than padding, as in a slice
    /// with a step or a row of a column-major matrix.
    bool interleaved = false;

    std::vector<Member> members;
    /// The number of levels of nesting below this type.
    std::uint32_t depth = 0;
    /// The number of members, counting those of nested structs.
    std::uint32_t total_members = 0;
};

struct ScalarOptions {
    std::uint32_t size = 0;  ///< In bytes; 0 for `size_of`. Shaders keep a boolean in 4.
    bool swapped = false;
    std::string name{};
};

// These functions make types. An empty `name` gives a language-neutral one, such as "float32[3]".
PUMICE_API TypePtr scalar_type(Scalar scalar, const ScalarOptions& options = {});
PUMICE_API TypePtr pointer_type(TypePtr pointee, std::string name = {});
PUMICE_API TypePtr vector_type(TypePtr scalar, std::uint32_t count, std::string name = {});
PUMICE_API TypePtr matrix_type(TypePtr scalar, std::uint32_t rows, std::uint32_t columns,
                               std::uint64_t stride, bool row_major, std::string name = {});
/// Makes an array type, which is a run-time array if `count` is empty.
PUMICE_API TypePtr array_type(TypePtr element, std::optional<std::uint64_t> count,
                              std::uint64_t stride, std::string name = {});
/// Makes a struct type. A `size` of 0 ends the struct with its last member. If a member starts
/// inside the trailing padding of another, as the scalar layout and HLSL's constant buffers allow,
/// that padding is cut short.
PUMICE_API TypePtr struct_type(std::vector<Member> members, std::uint64_t size = 0,
                               std::string name = {});

/// Returns whether two types hold the same scalars at the same offsets, under the same member
/// names.
PUMICE_API bool same_type(const Type& a, const Type& b);

/// A Layout is a place in a block: a type and the offset at which it starts. Indexing a Layout
/// gives the Layout of a member or an element.
class PUMICE_API Layout {
public:
    Layout(TypePtr type, std::string path, std::uint64_t offset = 0);

    /// Returns the member at a path such as "lights[2].color". Vectors take `[i]` and `.x` to `.w`,
    /// and matrices `[row][column]`. A wrong path throws a BindingError that lists the members.
    Layout operator[](std::string_view path) const;
    /// Returns an element of an array, a component of a vector or a row of a matrix. A struct of
    /// one member is indexed as that member.
    Layout operator[](std::uint64_t index) const;
    /// Returns `count` elements, components or rows, `step` apart.
    Layout slice(std::uint64_t first, std::uint64_t count, std::uint64_t step = 1) const;

    /// Returns the offset from the start of the block, in bytes.
    std::uint64_t offset() const { return offset_; }
    std::uint64_t size() const { return type_->size; }
    /// Returns the stride of an array, vector or matrix, and 0 for any other type.
    std::uint64_t stride() const { return type_->stride; }
    const TypePtr& type() const { return type_; }
    /// Returns the whole path, starting with the block's name.
    const std::string& path() const { return path_; }

private:
    TypePtr type_;
    std::string path_;
    std::uint64_t offset_;
};

}  // namespace pumice
