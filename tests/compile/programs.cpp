// Checks the Programs that the front ends produce. tests/python/compile/test_languages.py runs
// shaders.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "compile/archive.hpp"
#include "compile/unit.hpp"
#include "pumice/error.hpp"
#include "spirv/ir/module.hpp"
#include "spirv/passes/grid.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using spirv::Program;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;

Program wgsl(const std::string& source, const Request& request = {}) {
    return from_source(source, {})->program(request);
}

Program glsl(const std::string& source, const Request& request = {}) {
    return wgsl("#version 460\n" + source, request);
}

std::string text_of(const std::vector<ByteRange>& ranges) {
    std::string result;
    for (const auto& [begin, end] : ranges) {
        result += text::cat(" ", begin, "-", end == ByteRange::endless ? "" : std::to_string(end));
    }
    return result;
}

/// Describes each parameter's uses, in the form "name: reads 0-4 8-, writes".
std::vector<std::string> uses(const Program& program) {
    std::vector<std::string> all;
    all.reserve(program.parameters.size());
    for (const Parameter& it : program.parameters) {
        all.push_back(it.used ? text::cat(it.name, ": reads", text_of(it.reads), ", writes",
                                          text_of(it.writes))
                              : text::cat(it.name, ": unused"));
    }
    return all;
}

std::ptrdiff_t count(const Program& program, spv::Op op) {
    return std::ranges::count(spirv::Module(program.code).code, op, &spirv::Instruction::op);
}

TEST(Usage, IsExactForConstantIndices) {
    const Program program = glsl(R"(
        layout(binding = 0) uniform U { vec4 v; mat3 m; float list[3]; } u;
        layout(binding = 1) buffer B { uint n; uint counter; float fixed_[4]; float rest[]; } b;
        layout(binding = 2) buffer Sized { float items[]; } sized;
        layout(binding = 3) buffer Spare { float items[]; } spare;
        void uncalled() { spare.items[0] = 1; }
        void main() {
            b.fixed_[b.n] = u.v.z + u.m[1].y + u.list[2];
            b.rest[3] = atomicAdd(b.counter, sized.items.length());
        })");
    EXPECT_THAT(uses(program),
                ElementsAre("u: reads 8-12 36-40 96-100, writes", "b: reads 0-8, writes 4-",
                            "sized: reads, writes", "spare: unused"));
    EXPECT_THAT(program.slots, ElementsAre(0, 1, 2, std::nullopt));
}

TEST(Usage, SeesThroughNagasWrappersAndSplitMatrices) {
    const Program program = wgsl(R"(
        struct U { a: f32, m: mat2x2f, b: vec2f }
        @group(3) @binding(1) var<uniform> u: U;
        @group(0) @binding(0) var<storage, read_write> out: array<f32>;
        @group(0) @binding(0) var<storage, read_write> other: array<u32>;
        @compute @workgroup_size(1) fn main() { out[0] = u.b.y; }
        @compute @workgroup_size(1) fn second() { other[0] = 1; })",
                                 {.entry = "main"});
    EXPECT_THAT(uses(program),
                ElementsAre("u: reads 28-32, writes", "out: reads, writes 0-", "other: unused"));
    EXPECT_EQ(program.parameters[0].set, 3);
    EXPECT_EQ(program.parameters[0].type->members.at(1).type->name, "mat2x2<f32>");
}

TEST(Usage, CoversImagesAndSamplers) {
    const Program program = glsl(R"(
        layout(binding = 0) uniform texture2D picture;
        layout(binding = 1) uniform sampler filter_;
        layout(binding = 2, rgba8) uniform image2D target;
        layout(binding = 3, r32ui) uniform uimage3D counts;
        layout(binding = 4) uniform sampler2DArrayShadow measured;
        layout(binding = 5) uniform samplerBuffer texels;
        vec4 look(texture2D it) { return textureLod(sampler2D(it, filter_), vec2(0), 0); }
        void main() {
            imageStore(target, textureSize(measured, 0).xy, look(picture) + texelFetch(texels, 0));
            imageAtomicAdd(counts, ivec3(0), 1);
        })");
    EXPECT_THAT(uses(program),
                ElementsAre("picture: reads 0-, writes", "filter_: reads 0-, writes",
                            "target: reads, writes 0-", "counts: reads 0-, writes 0-",
                            "measured: reads, writes", "texels: reads 0-, writes"));
    EXPECT_EQ(program.parameters[2].image.format, "rgba8unorm");
    EXPECT_EQ(program.parameters[3].type_name, "uimage3D");
    EXPECT_EQ(program.parameters[4].type_name, "sampler2DArrayShadow");
    EXPECT_EQ(program.parameters[4].kind, ParameterKind::combined_texture);
    EXPECT_EQ(program.parameters[5].kind, ParameterKind::uniform_texel_buffer);
}

TEST(Parameters, ArraysAndAliasesShareASlot) {
    const Program program = glsl(R"(
        #extension GL_EXT_nonuniform_qualifier : require
        layout(set = 2, binding = 4) buffer Floats { float x[]; } floats;
        layout(set = 2, binding = 4) buffer Words { uint x[]; } words;
        layout(set = 3, binding = 0) buffer Pair { uint x; } pair[2];
        layout(set = 4, binding = 0) buffer Many { uint x; } many[];
        void main() { floats.x[0] = words.x[1] + pair[1].x + many[words.x[0]].x; })");
    ASSERT_EQ(program.parameters.size(), 4 + 64);
    EXPECT_THAT(std::span(program.slots).first(6), ElementsAre(0, 0, 1, 1, 2, 2));
    EXPECT_EQ(uses(program)[2], "pair[0]: reads, writes");
    EXPECT_EQ(uses(program)[3], "pair[1]: reads 0-4, writes");
    EXPECT_EQ(uses(program).back(), "many[63]: reads 0-4, writes");
    EXPECT_TRUE(program.parameters.back().optional);
    EXPECT_THAT(program.requirements.capabilities,
                Not(Contains(spirv::word(spv::Capability::RuntimeDescriptorArray))));
}

TEST(Parameters, ReferencesArePointersEvenToThemselves) {
    const Program program = glsl(R"(
        #extension GL_EXT_buffer_reference : require
        layout(buffer_reference) buffer Node;
        layout(buffer_reference, std430) buffer Node { Node next; bool last; };
        layout(push_constant) uniform Push { Node head; };
        layout(binding = 0) buffer Out { bool found; };
        void main() { found = head.next.last; })");
    const Type& head = *program.parameters.at(1).type->members.at(0).type;
    EXPECT_EQ(head.scalar, Scalar::pointer);
    EXPECT_EQ(head.element->members.at(0).type->scalar, Scalar::pointer);
    EXPECT_EQ(head.element->members.at(1).type->scalar, Scalar::boolean);
    EXPECT_TRUE(program.reads_pointers);
    EXPECT_FALSE(program.writes_pointers);
}

TEST(Requirements, ScalarLayoutOnlyWhereItMakesADifference) {
    const auto features = [](const std::string& members) {
        return glsl(
                   "#extension GL_EXT_scalar_block_layout : require\n"
                   "layout(scalar, binding = 0) buffer B { float a; " +
                   members + " };\nvoid main() { a = 1; }")
            .requirements.features;
    };
    EXPECT_THAT(features("vec3 b;"), IsEmpty());
    EXPECT_THAT(features("vec3 b[2];"), ElementsAre("scalarBlockLayout"));
}

TEST(Requirements, NameTheKindOfAtomic) {
    const Program program = glsl(R"(
        #extension GL_EXT_shader_atomic_float : require
        #extension GL_EXT_shader_atomic_int64 : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(binding = 0) buffer B { uint64_t big; uint small; };
        shared float sum;
        void main() { atomicAdd(sum, 1.0); atomicMax(big, 1ul); atomicAdd(small, 1); })");
    EXPECT_THAT(program.requirements.features,
                ElementsAre("shaderBufferInt64Atomics", "shaderSharedFloat32AtomicAdd"));
}

TEST(Requirements, FollowTheConstants) {
    const Program program = glsl(R"(
        #extension GL_KHR_cooperative_matrix : require
        #extension GL_KHR_memory_scope_semantics : require
        #extension GL_EXT_shader_explicit_arithmetic_types : require
        layout(local_size_x_id = 0, local_size_y = 2) in;
        layout(constant_id = 1) const uint K = 8;
        const uint depth = K * 2;
        layout(binding = 0) buffer B { uint pad; float16_t data[]; } b;
        shared vec3 tile[gl_WorkGroupSize.x * gl_WorkGroupSize.y + K / 4];
        void main() {
            coopmat<float16_t, gl_ScopeSubgroup, 16, depth, gl_MatrixUseA> left;
            coopMatLoad(left, b.data, 0, 16, gl_CooperativeMatrixLayoutRowMajor);
            coopmat<float, gl_ScopeSubgroup, 16, 8, gl_MatrixUseAccumulator> sum;
            sum = coopMatMulAdd(
                left, coopmat<float16_t, gl_ScopeSubgroup, depth, 8, gl_MatrixUseB>(1), sum);
            tile[0].x = sum[0];
        })",
                                 {.constants = {{"0", 32}, {"K", 16}}});
    EXPECT_EQ(program.requirements.shared_memory, (32 * 2 + 4) * 16);
    const spirv::MatrixProduct& product = program.requirements.products.at(0);
    EXPECT_EQ(product.a.columns, 32);
    EXPECT_EQ(product.b.rows, 32);
    EXPECT_EQ(product.result.scalar, Scalar::f32);
    EXPECT_THAT(uses(program), ElementsAre("b: reads 4-, writes"));
}

TEST(Requirements, TensorLoadsNeedTheNewestVersion) {
    const std::string source = R"(
        #extension GL_KHR_cooperative_matrix : require
        #extension GL_NV_cooperative_matrix2 : require
        #extension GL_KHR_memory_scope_semantics : require
        layout(local_size_x = 128) in;
        layout(binding = 0) buffer In { float x[]; } source;
        layout(binding = 1) buffer Out { float x[]; } target;
        layout(binding = 2) uniform Scale { float x; } scale;
        float scaled(const in uint row, const in uint column, const in float it) {
            return it * scale.x;
        }
        void main() {
            coopmat<float, gl_ScopeWorkgroup, 32, 32, gl_MatrixUseAccumulator> m;
            tensorLayoutNV<2> shape = setTensorLayoutDimensionNV(createTensorLayoutNV(2), 32, 32);
            coopMatLoadTensorNV(m, source.x, 0, shape);
            coopMatPerElementNV(m, m, scaled);
            coopMatStoreTensorNV(m, target.x, 0, shape);
        })";
    const Program program = glsl(source);
    EXPECT_THAT(uses(program), ElementsAre("source: reads 0-, writes", "target: reads, writes 0-",
                                           "scale: reads 0-4, writes"));
    EXPECT_EQ(program.requirements.matrices.at(0).scope, MatrixScope::workgroup);
    EXPECT_EQ(program.requirements.version, spirv::version_1_6);
}

TEST(Requirements, HalfFloatsInWgslAskForNoMoreThanTheyUse) {
    const Program program = wgsl(R"(
        enable f16;
        @group(0) @binding(0) var<storage, read_write> x: array<f16>;
        @compute @workgroup_size(1) fn main() { x[0] *= 2.0h; })");
    using enum spv::Capability;
    EXPECT_THAT(program.requirements.capabilities,
                testing::UnorderedElementsAre(spirv::word(Shader), spirv::word(Float16),
                                              spirv::word(StorageBuffer16BitAccess)));
}

TEST(Wgsl, ChecksBoundsOnlyWhereTheDeviceDoesNot) {
    const std::string add = R"(
        @group(0) @binding(0) var<storage> a: array<vec4f>;
        @group(0) @binding(1) var<storage, read_write> b: array<vec4f>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
            b[id.x] += a[id.x];
        })";
    const Program robust = wgsl(add, {.target = {.robust_buffers = true}});
    EXPECT_EQ(count(robust, spv::Op::OpArrayLength), 0);
    EXPECT_EQ(count(robust, spv::Op::OpBranchConditional), 0);
    EXPECT_EQ(count(wgsl(add), spv::Op::OpBranchConditional), 3);
}

TEST(Wgsl, ZeroesWorkgroupMemoryOneWayOrTheOther) {
    const std::string source = R"(
        override n = 4u;
        var<workgroup> tile: array<f32, n * 2>;
        @compute @workgroup_size(n) fn main() { tile[1] += 1; })";
    const Program native =
        wgsl(source, {.constants = {{"n", 8}}, .target = {.zeroes_workgroup_memory = true}});
    EXPECT_THAT(native.requirements.features, ElementsAre("shaderZeroInitializeWorkgroupMemory"));
    EXPECT_EQ(native.requirements.shared_memory, 64);
    EXPECT_THAT(wgsl(source).requirements.features, IsEmpty());
    EXPECT_EQ(count(wgsl(source), spv::Op::OpControlBarrier), 1);
    EXPECT_EQ(spirv::with_grid_offset(native).requirements.shared_memory, 64);
}

TEST(Stages, ComeFromThePragmaOrTheName) {
    const std::string vertex = "#version 460\nvoid main() { gl_Position = vec4(gl_VertexIndex); }";
    EXPECT_EQ(
        from_source(vertex, {.name = "a.VERT.glsl"})->program({.stage = Stage::vertex}).symbol,
        "main");
    const Program fragment = glsl(R"(
        #pragma shader_stage(fragment)
        layout(binding = 0) buffer B { uint hits; };
        void main() { atomicAdd(hits, 1); })",
                                  {.stage = Stage::fragment});
    EXPECT_THAT(fragment.requirements.features, ElementsAre("fragmentStoresAndAtomics"));
    EXPECT_THAT([] { wgsl("@fragment fn shade() {}"); },
                ThrowsMessage<BindingError>(HasSubstr("no compute entry point.\n  It declares: "
                                                      "shade (fragment)")));
}

TEST(Archive, KeepsAProgramAndRefusesLess) {
    const Program program = glsl(R"(
        struct Light { vec3 color; mat2x3 turn; };
        layout(binding = 0, row_major) buffer B { Light first; Light rest[]; } b;
        void main() { b.first = b.rest[1]; })");
    const std::string bytes = to_bytes(program);
    const auto copy = from_bytes<Program>(bytes);
    EXPECT_EQ(copy.code, program.code);
    EXPECT_EQ(uses(copy), uses(program));
    EXPECT_TRUE(same_type(*copy.parameters.at(0).type, *program.parameters[0].type));
    EXPECT_EQ(to_bytes(copy), bytes);
    for (std::size_t size = 0; size < bytes.size(); size += 7) {
        EXPECT_THROW(from_bytes<Program>(bytes.substr(0, size)), Error);
    }
}

}  // namespace
}  // namespace pumice::compile
