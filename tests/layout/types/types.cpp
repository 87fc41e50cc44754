// Types, member paths, and whether a Buffer's layout is a shader's.

#include "layout/helpers.hpp"
#include "layout/packing/matching.hpp"

namespace pumice::test {
namespace {

using layout::buffer_type;
using testing::HasSubstr;

TEST(Type, RefusesAbsurdSizesWithoutOverflow) {
    EXPECT_FAULT(LimitError, array_type(f32, std::uint64_t{1} << 62U, 4), "256 TiB");
    EXPECT_FAULT(LimitError, array_type(f32, 4, std::uint64_t{1} << 62U), "256 TiB");
    EXPECT_FAULT(LimitError, struct_type({{"a", ~std::uint64_t{0}, f32}}), "256 TiB");
    EXPECT_FAULT(LimitError, Array::empty(f32, {1ULL << 32U, 1ULL << 32U}), "64 bits");
    EXPECT_FAULT(LimitError, Array::empty(f32, {0, 1ULL << 40U, 1ULL << 40U}), "256 TiB");
    EXPECT_FAULT(LimitError, layout::with_length(scene, 1ULL << 60U), "256 TiB");
    EXPECT_FAULT(BindingError, array_type(vec3, 2, 8), "overlap");
}

TEST(Layout, RunsEndWithTheirPlace) {
    const TypePtr lamps = array_type(struct_type({{"light", 0, light}, {"n", 32, u32}}, 48), 2, 48);
    const Layout lights = Layout(lamps, "lamps")["light"];
    EXPECT_EQ(lights.size(), 68);
    EXPECT_THAT(layout::data_runs(*lights.type()),
                testing::ElementsAre(testing::FieldsAre(0, 32), testing::FieldsAre(48, 20)));
}

TEST(Type, RefusesAbsurdNesting) {
    TypePtr deep = f32;
    for (std::uint32_t i = 0; i < max_type_depth; ++i) deep = array_type(deep, 1, 4);
    EXPECT_FAULT(LimitError, array_type(deep, 1, 4), "64 levels");

    TypePtr wide = f32;
    const auto double_up = [&] {
        for (;;) wide = struct_type({{"a", 0, wide}, {"b", wide->size, wide}});
    };
    EXPECT_FAULT(LimitError, double_up(), "the limit is 65536");
}

TEST(Layout, FollowsPaths) {
    const Layout block(scene, "data");
    const Layout color = block["lights[2].color"];
    EXPECT_EQ(color.offset(), 80);
    EXPECT_EQ(color.size(), 12);
    EXPECT_EQ(color.path(), "data.lights[2].color");
    EXPECT_EQ(color["z"].offset(), 88);
    EXPECT_EQ(block["lights"][2]["color[1]"].offset(), 84);
    EXPECT_EQ(block["lights"].stride(), 32);
}

TEST(Layout, SaysWhatIsWrongWithAPath) {
    const Layout block(scene, "data");
    EXPECT_FAULT(BindingError, block["lights[0].colour"], "Did you mean 'color'?");
    EXPECT_FAULT(BindingError, block["lights[0].x"], "color, id, power");
    EXPECT_FAULT(BindingError, block["lights.color"], "'data.lights[0]'");
    EXPECT_FAULT(BindingError, block["lights[0].color[3]"], "which has 3 elements");
    EXPECT_FAULT(BindingError, block["lights[0].color.w"], "x, y, z");
    EXPECT_FAULT(BindingError, block["count[0]"], "takes no index");
    EXPECT_FAULT(LimitError, block["lights[9999999999999999999]"], "64 bits");
    for (const char* path :
         {"lights[", "lights[]", "lights[-1]", "lights[0]id", "lights[0].", "]", "lights[1 ]"}) {
        EXPECT_FAULT(BindingError, block[path], "A path looks like") << path;
    }
}

TEST(Layout, IndexesMatricesByRowThenColumn) {
    const Layout by_column(matrix_type(f32, 3, 4, 16, false), "m");
    const Layout by_row(matrix_type(f32, 3, 4, 16, true), "m");
    EXPECT_EQ(by_column["[1][3]"].offset(), 52);
    EXPECT_EQ(by_row["[1][3]"].offset(), 28);

    std::vector<std::uint64_t> offsets;
    for (const auto run : layout::data_runs(*by_column.slice(0, 2, 2).type())) {
        EXPECT_EQ(run.size, 4);
        offsets.push_back(run.offset);
    }
    EXPECT_THAT(offsets, testing::ElementsAre(0, 8, 16, 24, 32, 40, 48, 56));
}

TEST(Layout, EndsASliceAtItsLastElement) {
    const Layout all(buffer_type({10}, f32), "a");
    const Layout some = all.slice(1, 3, 4);
    EXPECT_EQ(some.offset(), 4);
    EXPECT_EQ(some.size(), 36);
    EXPECT_EQ(some[2].offset(), 36);
    EXPECT_EQ(layout::data_runs(*some.type()).size(), 3);
    EXPECT_EQ(layout::data_runs(*all.slice(2, 8).type()).size(), 1);
    EXPECT_FAULT(BindingError, all.slice(2, 3, 4), "index 10 is out of range");
}

TEST(Layout, KeepsAMemberOffTheOneInItsPadding) {
    const TypePtr pair = struct_type({{"d", 0, scalar_type(Scalar::f64)}, {"f", 8, f32}}, 16);
    const Layout block(struct_type({{"pairs", 0, array_type(pair, 2, 16)}, {"next", 28, f32}}),
                       "b");
    EXPECT_EQ(block["pairs"].size(), 28);
    EXPECT_EQ(block["pairs[0]"].size(), 16);
    EXPECT_EQ(block["pairs[1]"].size(), 12);
}

std::string verdict(const TypePtr& declared, const Shape& shape, const TypePtr& element = f32) {
    return fault([&] { layout::check_same_layout(declared, buffer_type(shape, element), "data"); });
}
const std::string fits = fault([] {});

TEST(SameLayout, TakesPlainBuffersWhereTheScalarsLineUp) {
    const TypePtr floats = array_type(f32, {}, 4);
    EXPECT_EQ(verdict(floats, {7, 3}), fits);
    EXPECT_EQ(verdict(struct_type({{"values", 0, floats}}), {7}), fits);
    EXPECT_EQ(verdict(array_type(u32, {}, 4), {7}, i32), fits);
    EXPECT_EQ(verdict(array_type(vec4, {}, 16), {8}), fits);
    EXPECT_EQ(verdict(array_type(vec4, {}, 16), {3, 8}), fits);
    EXPECT_EQ(verdict(array_type(vec3, {}, 16), {5, 2, 4}), fits);
    EXPECT_EQ(verdict(array_type(vec3, {}, 12), {5, 3}), fits);
    EXPECT_EQ(verdict(array_type(f32, 4, 4), {5}), fits);
    EXPECT_EQ(verdict(u32, {1}, u32), fits);
    EXPECT_EQ(verdict(array_type(matrix_type(f32, 4, 4, 16, true), {}, 64), {2, 4, 4}), fits);
    EXPECT_EQ(verdict(array_type(scalar_type(Scalar::bf16), {}, 2), {3}, scalar_type(Scalar::u16)),
              fits);
}

TEST(SameLayout, RefusesWhatTheShaderWouldMisread) {
    EXPECT_THAT(verdict(array_type(f32, {}, 4), {7}, i32), HasSubstr("the Buffer holds int32"));
    EXPECT_THAT(verdict(array_type(f32, {}, 16), {8}), HasSubstr("stride of 16 bytes"));
    EXPECT_THAT(verdict(array_type(f32, {}, 16), {8, 4}), HasSubstr("shader.buffer"));
    EXPECT_THAT(verdict(array_type(vec3, {}, 16), {4, 3}), HasSubstr("stride is 12 bytes"));
    EXPECT_THAT(verdict(array_type(vec3, {}, 16), {1, 3}), HasSubstr("stride is 12 bytes"));
    EXPECT_THAT(verdict(array_type(vec3, {}, 16), {12}), HasSubstr("shape (12,)"));
    EXPECT_THAT(verdict(array_type(vec4, {}, 16), {4, 3}), HasSubstr("shape (4, 3)"));
    EXPECT_THAT(verdict(array_type(f32, 4, 4), {3}), HasSubstr("shape (3,)"));
    EXPECT_THAT(verdict(array_type(array_type(f32, 3, 4), 2, 12), {3, 2}),
                HasSubstr("shape (3, 2)"));
    EXPECT_THAT(verdict(array_type(matrix_type(f32, 4, 4, 16, false), {}, 64), {2, 4, 4}),
                HasSubstr("transposed"));
}

TEST(SameLayout, ComparesStructsByNameAndOffset) {
    const TypePtr lights = array_type(light, {}, 32);
    const auto host = [](const char* second, std::uint64_t last_offset, std::uint64_t size) {
        return struct_type(
            {{"color", 0, array_type(f32, 3, 4)}, {second, 12, i32}, {"power", last_offset, f32}},
            size);
    };
    EXPECT_EQ(verdict(lights, {5}, host("id", 16, 32)), fits);
    EXPECT_THAT(verdict(lights, {5}, host("id", 16, 20)), HasSubstr("stride is 20 bytes"));
    EXPECT_THAT(verdict(lights, {5}, host("id", 20, 32)),
                HasSubstr("'data.power' is at offset 16"));
    EXPECT_THAT(verdict(lights, {5}, host("key", 16, 32)), HasSubstr("'data.id' is missing"));
    EXPECT_THAT(verdict(lights, {5, 8}), HasSubstr("the Buffer holds float32"));
    EXPECT_NO_THROW(layout::check_same_layout(scene, layout::with_length(scene, 3), "data"));
    EXPECT_NO_THROW(layout::check_same_layout(scene, layout::with_length(scene, 0), "data"));
}

}  // namespace
}  // namespace pumice::test
