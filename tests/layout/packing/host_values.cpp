// C++ containers and structs as values.

#include <array>
#include <numeric>

#include "layout/helpers.hpp"

namespace elsewhere {
struct Vector {
    float x, y, z;
};
struct Matrix {
    std::array<float, 6> columns;
};
}  // namespace elsewhere

template <>
struct pumice::HostType<elsewhere::Vector> : pumice::HostType<float[3]> {};
template <>
struct pumice::HostType<elsewhere::Matrix> : pumice::ColumnMajor<float, 2, 3> {};

namespace pumice::test {
namespace {

using testing::ElementsAre;

enum class Id : std::uint16_t {};

struct Lamp {
    double power;
    Id id;
    int undescribed;
    elsewhere::Vector color;
};
PUMICE_STRUCT(Lamp, color, id, power);

struct SameLamp {
    std::array<float, 3> color;
    std::uint32_t id;
    float power;
    std::array<float, 3> padding;
};
PUMICE_STRUCT(SameLamp, color, id, power);

const TypePtr floats = array_type(f32, {}, 4);
const TypePtr lights = array_type(light, {}, 32);

static_assert(!std::is_convertible_v<decltype("text"), Value>);
static_assert(!std::is_convertible_v<std::string, Value>);
static_assert(!std::is_convertible_v<float*, Value>);

TEST(HostValue, ViewsVariablesAndKeepsTemporaries) {
    std::vector<float> numbers{1, 2};
    const Array variable = *Value(numbers).get_if<Array>();
    EXPECT_EQ(variable.as<float>().data(), numbers.data());
    EXPECT_TRUE(Value(std::span(numbers)).get_if<Array>()->writable);
    EXPECT_FALSE(Value(std::as_const(numbers)).get_if<Array>()->writable);
    EXPECT_NE(Value(std::as_bytes(std::span(numbers))).get_if<Bytes>(), nullptr);

    const Value temporary = std::vector<double>{3, 4, 5};
    EXPECT_THAT(packed<float>(floats, temporary), ElementsAre(3, 4, 5));
}

TEST(HostValue, TakesShapesAndStrides) {
    std::vector<float> numbers(6);
    std::iota(numbers.begin(), numbers.end(), 0.F);
    EXPECT_THAT(packed<float>(array_type(vec3, {}, 16), Array::of(numbers, {2, 3})),
                ElementsAre(0, 1, 2, 0, 3, 4, 5, 0));
    EXPECT_THAT(packed<float>(floats, Array::of(numbers, {3, 2}, {4, 12})),
                ElementsAre(0, 3, 1, 4, 2, 5));
    EXPECT_THAT(packed<float>(floats, Array::of(numbers, {3}, {-8}, 5)), ElementsAre(5, 3, 1));
    EXPECT_FAULT(BindingError, Array::of(numbers, {2, 2}), "the container has 6");
    EXPECT_FAULT(BindingError, Array::of(numbers, {4}, {8}), "outside its container");
    EXPECT_FAULT(BindingError, Array::of(numbers, {3}, {-8}, 3), "outside its container");
}

TEST(HostValue, KnowsAColumnMajorMatrix) {
    const elsewhere::Matrix matrix{{1, 4, 2, 5, 3, 6}};
    EXPECT_THAT(packed<float>(matrix_type(f32, 2, 3, 16, true), matrix),
                ElementsAre(1, 2, 3, 0, 4, 5, 6, 0));
}

TEST(HostValue, MatchesStructsByMemberName) {
    const std::vector<Lamp> lamps{{0.5, Id{7}, -1, {1, 2, 3}}, {1.5, Id{8}, -1, {4, 5, 6}}};
    const auto device = packed<SameLamp>(lights, lamps);
    ASSERT_EQ(device.size(), 2);
    EXPECT_THAT(device[1].color, ElementsAre(4, 5, 6));
    EXPECT_EQ(device[1].id, 8);
    EXPECT_EQ(device[1].power, 1.5);
    EXPECT_THAT(device[0].padding, ElementsAre(0, 0, 0));
    EXPECT_EQ(packed<SameLamp>(light, lamps[0]).at(0).id, 7);

    std::vector<Lamp> back(2, {.undescribed = 99});
    layout::Unpacking(lights, Array::of(back), "data").read(0, std::as_bytes(std::span(device)));
    EXPECT_EQ(back[1].color.z, 6);
    EXPECT_EQ(back[1].id, Id{8});
    EXPECT_EQ(back[0].power, 0.5);
    EXPECT_EQ(back[1].undescribed, 99);
}

TEST(HostValue, CopiesAMatchingStructWhole) {
    const std::vector<SameLamp> lamps{{{1, 2, 3}, 4, 5, {6, 7, 8}},
                                      {{9, 10, 11}, 12, 13, {14, 15, 16}}};
    EXPECT_THAT(packed(lights, lamps), testing::ElementsAreArray(std::as_bytes(std::span(lamps))));
}

TEST(HostValue, GivesTypedResults) {
    const std::vector<std::int64_t> numbers{1, 2, 3, 4, 5, 300};
    const Array array = Array::of(numbers, {2, 3});
    using Row = std::array<std::int64_t, 3>;
    EXPECT_THAT(array.as<const Row>()[1], ElementsAre(4, 5, 300));
    EXPECT_THAT(array.to_vector<float>(), ElementsAre(1, 2, 3, 4, 5, 300));
    EXPECT_EQ(array.to_vector<elsewhere::Vector>().at(1).y, 5);
    EXPECT_THAT(Array::of(numbers, {3}, {16}).to<Row>(), ElementsAre(1, 3, 5));

    EXPECT_FAULT(BindingError, array.as<const double>(), "to_vector");
    EXPECT_FAULT(BindingError, array.as<std::int64_t>(), "read-only");
    EXPECT_FAULT(BindingError, Array::of(numbers, {3}, {16}).as<const std::int64_t>(), "strides");
    EXPECT_FAULT(BindingError, Array::of(numbers).to_vector<Row>(), "must end in (3,)");
    EXPECT_FAULT(BindingError, array.to_vector<std::uint8_t>(), "'array[1][2]'");
}

TEST(HostValue, NestsInRecords) {
    const std::array<float, 2> powers{0.25, 0.75};
    const Record columns{{"id", List{1, 2}},
                         {"power", powers},
                         {"color", List{List{1, 2, 3}, std::array{4., 5., 6.}}}};
    const auto words = packed<float>(scene, Record{{"lights", columns}, {"count", 0}});
    ASSERT_EQ(words.size(), 20);
    EXPECT_THAT(std::span(words).subspan(12, 3), ElementsAre(4, 5, 6));
    EXPECT_EQ(std::bit_cast<std::uint32_t>(words[15]), 2);
    EXPECT_EQ(words[16], 0.75);
}

}  // namespace
}  // namespace pumice::test
