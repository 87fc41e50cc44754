#pragma once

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

/// What a shader declares of a texture, a texel buffer or a sampler.
struct ImageType {
    Dimension dimension = Dimension::d2;
    bool arrayed = false;
    bool multisampled = false;
    bool depth = false;  ///< A depth texture, or a comparison sampler.
    Scalar sampled = Scalar::f32;
    /// Spelled as in WGSL; empty if the shader gives none.
    std::string format;
};

/// Bytes `begin` up to `end` of a block. A range that reaches a run-time array has no end.
struct ByteRange {
    static constexpr std::uint64_t endless = ~std::uint64_t{0};
    std::uint64_t begin = 0;
    std::uint64_t end = endless;
};

/// A 32-bit word of a block that pumice fills in itself, whatever is bound to the block.
struct Preset {
    std::uint64_t offset = 0;
    std::uint32_t value = 0;
};

/// One thing to bind: a descriptor, or the push constants. Arrays and structs of resources are
/// listed leaf by leaf, with names such as "maps[2]" and "material.albedo".
struct Parameter {
    /// Empty for a block with no instance name, whose members are names in their own right.
    std::string name;
    /// The name of a GLSL block, which binds it too.
    std::string block_name;
    ParameterKind kind = ParameterKind::storage_buffer;
    /// The declared type, as the source spells it.
    std::string type_name;

    /// As declared. `element` is the position in an array of resources.
    std::uint32_t set = 0, binding = 0, element = 0;
    /// An element of an array of resources that has no declared length: it may be left out.
    bool optional = false;

    /// Of a block: the type that the source declares, without any wrapper that a compiler adds.
    TypePtr type;
    /// A byte-address buffer: `type` is an array of words, but any array or Buffer binds to it as
    /// the bytes that it holds.
    bool untyped = false;
    /// Of a block that holds Slang descriptor handles. Each handle is a parameter of its own, and
    /// not a member of `type`; these words lead the shader to it.
    std::vector<Preset> presets;
    ImageType image;

    /// What the code does, which may be less than the declaration allows. `used` also covers
    /// asking for a size. For a block, the ranges are sorted and disjoint, and never too small;
    /// anything else has one whole range, or none.
    bool used = false;
    std::vector<ByteRange> reads, writes;
    /// Whether the code may sample with it for values, and for comparisons of depth.
    bool samples = false, compares = false;
};

/// A specialization constant, or a WGSL `override`.
struct Constant {
    std::string name;  ///< Its id in decimal, if it has no name.
    std::optional<std::uint32_t> id;
    Scalar type = Scalar::u32;
    std::optional<Value> default_value;
};

enum class Stage : std::uint8_t { compute, vertex, fragment };
PUMICE_API std::string_view name_of(Stage stage);

struct EntryPoint {
    std::string name;
    Stage stage = Stage::compute;
    /// With the constants at their defaults; 0 where it depends on one that has none.
    std::array<std::uint32_t, 3> workgroup_size{1, 1, 1};
};

/// A type whose values can be given for a Slang interface. A member of interface type is a struct
/// of `type_id`, which takes `id`, and `payload`, which takes a value laid out as `type`.
struct Implementation {
    std::string interface_name;
    std::uint32_t id = 0;
    TypePtr type;
};

/// Everything that a shader declares, whether it is used or not.
struct Interface {
    std::vector<EntryPoint> entry_points;
    std::vector<Parameter> parameters;
    std::vector<Constant> constants;
    /// Slang's structs mix data and resources, which `parameters` lists apart. These are the paths
    /// of both, in the order of the source. Empty for other languages.
    std::vector<std::string> declaration_order;
    std::vector<Implementation> implementations;
    /// What the compiler had to say about the source, if anything.
    std::string warnings;
};

}  // namespace pumice
