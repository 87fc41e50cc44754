#pragma once

// The results of reflection: the entry points, resources and constants that a shader declares.

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/export.hpp"
#include "pumice/type.hpp"
#include "pumice/value.hpp"

namespace pumice {

enum class ParameterKind : std::uint8_t {
    uniform_buffer,
    storage_buffer,
    push_constants,
    sampled_texture,
    storage_texture,
    combined_texture,  ///< A texture and its sampler in one.
    sampler,
    uniform_texel_buffer,
    storage_texel_buffer,
};
PUMICE_API std::string_view name_of(ParameterKind kind);

enum class Dimension : std::uint8_t { d1, d2, d3, cube, buffer };

/// An ImageType is what a shader declares about a texture, a texel buffer or a sampler.
struct ImageType {
    Dimension dimension = Dimension::d2;
    bool arrayed = false;
    bool multisampled = false;
    bool depth = false;  ///< A depth texture, or a comparison sampler.
    Scalar sampled = Scalar::f32;
    /// The texel format, spelled as in WGSL; empty if the shader declares none.
    std::string format;
};

/// The bytes of a block from `begin` up to, but not including, `end`. A range that reaches a
/// run-time array is `endless`.
struct ByteRange {
    static constexpr std::uint64_t endless = ~std::uint64_t{0};
    std::uint64_t begin = 0;
    std::uint64_t end = endless;
};

/// A Preset is a 32-bit word of a block that pumice fills in. Inside a member, it is a default.
struct Preset {
    std::uint64_t offset = 0;
    std::uint32_t value = 0;
};

/// A Parameter is one thing to bind: a descriptor, or the push constants. Each resource in an array
/// or struct of resources is a Parameter of its own, with a name such as "maps[2]" or
/// "material.albedo".
struct Parameter {
    /// The name is empty for a block with no instance name, whose members are bound by their own
    /// names.
    std::string name;
    /// The block name of a GLSL block, by which it can also be bound.
    std::string block_name;
    ParameterKind kind = ParameterKind::storage_buffer;
    /// The declared type, as the source spells it.
    std::string type_name;

    /// The set and binding that the source declares, and the index in an array of resources.
    std::uint32_t set = 0, binding = 0, element = 0;
    /// True for an element of an array of resources that has no declared length. Such an element
    /// may be left unbound.
    bool optional = false;

    /// For a block, this is the type that the source declares, without any wrapper that a compiler
    /// adds.
    TypePtr type;
    /// True for a byte-address buffer, whose `type` is words but which takes the bytes of any array
    /// or Buffer; and for an image that takes any format of the same kind as `image.format`.
    bool untyped = false;
    /// The initializers of GLSL's loose uniforms, which a bound value replaces; or the words that
    /// point to the descriptors of Slang's handles, which are Parameters and not part of `type`.
    std::vector<Preset> presets;
    ImageType image;

    /// `used`, `reads` and `writes` say what the code does with the parameter, which may be less
    /// than the declaration allows. Querying its size also counts as `used`. For a block, the
    /// ranges are sorted and disjoint, and cover at least the bytes accessed. Any other parameter
    /// has one whole range, or none.
    bool used = false;
    std::vector<ByteRange> reads, writes;
    /// Whether the code may use it for ordinary sampling, and for depth-comparison sampling.
    bool samples = false, compares = false;
};

/// A Constant is a specialization constant, or a WGSL `override`.
struct Constant {
    std::string name;  ///< The id in decimal, if the constant has no name.
    std::optional<std::uint32_t> id;
    Scalar type = Scalar::u32;
    std::optional<Value> default_value;
};

enum class Stage : std::uint8_t { compute, vertex, fragment };
PUMICE_API std::string_view name_of(Stage stage);

struct EntryPoint {
    std::string name;
    Stage stage = Stage::compute;
    /// The size with the constants at their defaults. A dimension is 0 if it depends on a constant
    /// that has no default.
    std::array<std::uint32_t, 3> workgroup_size{1, 1, 1};
};

/// An Implementation is a concrete type whose values can be given for a Slang interface. A member
/// of interface type appears as a struct of `type_id`, which takes `id`, and `payload`, which takes
/// a value laid out as `type`.
struct Implementation {
    std::string interface_name;
    std::uint32_t id = 0;
    TypePtr type;
};

/// An Interface lists everything that a shader declares, whether it is used or not.
struct Interface {
    std::vector<EntryPoint> entry_points;
    std::vector<Parameter> parameters;
    std::vector<Constant> constants;
    /// The paths of the data members and resources in the order of the source. Slang's structs can
    /// mix the two, which `parameters` lists separately. Empty for other languages.
    std::vector<std::string> declaration_order;
    std::vector<Implementation> implementations;
    /// The compiler's warnings about the source, if any.
    std::string warnings;
};

}  // namespace pumice
