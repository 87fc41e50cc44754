#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cstring>
#include <string>
#include <vector>

#include "layout/packing/packing.hpp"
#include "pumice/error.hpp"
#include "pumice/value.hpp"

namespace pumice::test {

inline const TypePtr f32 = scalar_type(Scalar::f32);
inline const TypePtr u32 = scalar_type(Scalar::u32);
inline const TypePtr i32 = scalar_type(Scalar::i32);
inline const TypePtr vec3 = vector_type(f32, 3, "vec3");
inline const TypePtr vec4 = vector_type(f32, 4, "vec4");

/// A count, then any number of lights, as std430 lays them out.
inline const TypePtr light =
    struct_type({{"color", 0, vec3}, {"id", 12, u32}, {"power", 16, f32}}, 32, "Light");
inline const TypePtr scene =
    struct_type({{"count", 0, u32}, {"lights", 16, array_type(light, {}, 32)}}, 0, "Scene");

/// The message of the exception that `action` throws, which must be an `Expected`.
template <class Expected = BindingError, class Action>
std::string fault(const Action& action) {
    try {
        action();
    } catch (const Expected& error) {
        return error.what();
    }
    return "nothing was thrown";
}

template <class T = std::byte>
std::vector<T> packed(const TypePtr& type, const Value& value) {
    const layout::Packing packing(type, value, "data");
    std::vector<T> result(packing.size() / sizeof(T));
    const auto bytes = std::as_writable_bytes(std::span(result));
    std::fill(bytes.begin(), bytes.end(), std::byte{0xAB});
    packing.write(0, bytes);
    return result;
}

}  // namespace pumice::test

#define EXPECT_FAULT(Expected, statement, text) \
    EXPECT_THAT(::pumice::test::fault<Expected>([&] { statement; }), ::testing::HasSubstr(text))
