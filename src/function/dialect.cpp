#include "function/dialect.hpp"

#include <algorithm>
#include <array>

#include "compile/functions.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::function {
namespace {

using text::cat;

struct ScalarNames {
    Scalar scalar;
    std::string_view wgsl, glsl, glsl_vector, slang;
};

constexpr auto scalar_names = std::to_array<ScalarNames>({
    {Scalar::boolean, "bool", "bool", "bvec", "bool"},
    {Scalar::i8, "", "int8_t", "i8vec", "int8_t"},
    {Scalar::u8, "", "uint8_t", "u8vec", "uint8_t"},
    {Scalar::i16, "i16", "int16_t", "i16vec", "int16_t"},
    {Scalar::u16, "u16", "uint16_t", "u16vec", "uint16_t"},
    {Scalar::i32, "i32", "int", "ivec", "int"},
    {Scalar::u32, "u32", "uint", "uvec", "uint"},
    {Scalar::i64, "i64", "int64_t", "i64vec", "int64_t"},
    {Scalar::u64, "u64", "uint64_t", "u64vec", "uint64_t"},
    {Scalar::f16, "f16", "float16_t", "f16vec", "float16_t"},
    {Scalar::bf16, "", "bfloat16_t", "bf16vec", ""},
    {Scalar::f32, "f32", "float", "vec", "float"},
    {Scalar::f64, "f64", "double", "dvec", "double"},
});

}  // namespace

std::string Dialect::type(Scalar scalar, std::uint32_t width) const {
    const auto names = std::ranges::find(scalar_names, scalar, &ScalarNames::scalar);
    if (names == scalar_names.end()) return {};
    const std::string_view name = is_wgsl() ? names->wgsl : is_glsl() ? names->glsl : names->slang;
    if (width == 1 || name.empty()) return std::string(name);
    if (is_wgsl()) return cat("vec", width, "<", name, ">");
    return is_glsl() ? cat(names->glsl_vector, width) : cat("vector<", name, ", ", width, ">");
}

std::string Dialect::convert(Scalar scalar, std::string_view spelling,
                             std::string_view value) const {
    if (is_wgsl() || is_glsl()) return cat(type(scalar), "(", value, ")");
    const bool may_be_enum = is_integer(scalar) && !spelling.empty() && spelling != name_of(scalar);
    return cat("(", may_be_enum ? std::string(spelling) : type(scalar), ")(", value, ")");
}

std::string Dialect::matrix_element(std::string_view row, std::string_view column) const {
    const bool by_columns = is_wgsl() || is_glsl();
    return cat("[", by_columns ? column : row, "][", by_columns ? row : column, "]");
}

std::string Dialect::array_element(std::uint64_t index) const {
    // glslang checks a constant index against the default of a length that is itself a constant.
    return cat("[", is_glsl() ? "pumice_zero + " : "", index, "]");
}

std::string Dialect::member(std::string_view type, std::string_view name) const {
    return is_wgsl() ? cat(name, ": ", type, ",\n") : cat(type, " ", name, ";\n");
}

std::string Dialect::uniform_block(std::string_view name, std::string_view members,
                                   BindingPoint place) const {
    if (is_glsl()) {
        return cat("layout(std140, set = ", place.set, ", binding = ", place.binding, ") uniform ",
                   name, "_t {\n", members, "} ", name, ";\n");
    }
    const std::string structure = cat("struct ", name, "_t {\n", members, "};\n");
    if (is_wgsl()) {
        return cat(structure, "@group(", place.set, ") @binding(", place.binding, ") var<uniform> ",
                   name, ": ", name, "_t;\n");
    }
    return cat(structure, "[[vk::binding(", place.binding, ", ", place.set, ")]] ConstantBuffer<",
               name, "_t> ", name, ";\n");
}

std::string Dialect::array(std::string_view item, std::string_view name, BindingPoint place,
                           bool is_written) const {
    if (is_wgsl()) {
        return cat("@group(", place.set, ") @binding(", place.binding, ") var<storage, ",
                   is_written ? "read_write" : "read", "> ", name, ": array<", item, ">;\n");
    }
    if (is_glsl()) {
        return cat("layout(std430, set = ", place.set, ", binding = ", place.binding, ") ",
                   is_written ? "" : "readonly ", "buffer ", name, "_t { ", item, " ", name,
                   "[]; };\n");
    }
    return cat("[[vk::binding(", place.binding, ", ", place.set, ")]] ", is_written ? "RW" : "",
               "StructuredBuffer<", item, " > ", name, ";\n");
}

std::string Dialect::global(std::string_view type, std::string_view name) const {
    if (is_wgsl()) return cat("var<private> ", name, ": ", type, ";\n");
    return cat(is_glsl() ? "" : "static ", type, " ", name, ";\n");
}

std::string Dialect::variable(std::string_view type, std::string_view name,
                              std::string_view value) const {
    return cat(is_wgsl() ? cat("var ", name, ": ", type) : cat(type, " ", name),
               value.empty() ? "" : " = ", value, ";\n");
}

std::string Dialect::loop(std::string_view counter, std::uint64_t count) const {
    return cat("for (", is_wgsl() ? "var " : "uint ", counter, " = 0u; ", counter, " < ", count,
               "u; ", counter, "++) {\n");
}

std::string Dialect::entry_point(std::string_view index) const {
    if (is_glsl()) {
        // The shader may have declared a workgroup of its own, of any shape.
        return cat("void main() {\nint pumice_zero = 0;\nuint ", index,
                   " = gl_WorkGroupID.x * (gl_WorkGroupSize.x * gl_WorkGroupSize.y * "
                   "gl_WorkGroupSize.z) + gl_LocalInvocationIndex;\n");
    }
    if (is_wgsl()) {
        return cat("@compute @workgroup_size(", compile::wrapper_workgroup_size, ") fn ",
                   compile::wrapper_entry,
                   "(@builtin(global_invocation_id) pumice_id: vec3<u32>) {\nlet ", index,
                   " = pumice_id.x;\n");
    }
    return cat("[shader(\"compute\")] [numthreads(", compile::wrapper_workgroup_size,
               ", 1, 1)]\nvoid ", compile::wrapper_entry, "(uint ", index,
               " : SV_DispatchThreadID) {\n");
}

}  // namespace pumice::function
