#pragma once

// The pieces of syntax in which the wrappers of WGSL, GLSL and Slang differ. HLSL is Slang's.

#include <cstdint>
#include <string>
#include <string_view>

#include "pumice/shader_options.hpp"
#include "pumice/type.hpp"

namespace pumice::function {

/// The descriptor set and the binding of a resource.
struct BindingPoint {
    std::uint32_t set = 0, binding = 0;
};

class Dialect {
public:
    explicit Dialect(Language language) : language_(language) {}

    /// Returns the name of a scalar, or of a vector if `width` is above 1. It is empty if the
    /// language has no such type that a buffer can hold.
    std::string type(Scalar scalar, std::uint32_t width = 1) const;
    /// Returns the expression that converts `value` to a leaf's scalar, which the source spells as
    /// `spelling`. That may be the name of an enum.
    std::string convert(Scalar scalar, std::string_view spelling, std::string_view value) const;
    /// These return the subscripts of an element.
    std::string array_element(std::uint64_t index) const;
    std::string matrix_element(std::string_view row, std::string_view column) const;

    // These return declarations or statements, each with a final line break.

    std::string member(std::string_view type, std::string_view name) const;
    std::string uniform_block(std::string_view name, std::string_view members,
                              BindingPoint place) const;
    std::string array(std::string_view item, std::string_view name, BindingPoint place,
                      bool is_written) const;
    std::string global(std::string_view type, std::string_view name) const;
    std::string variable(std::string_view type, std::string_view name,
                         std::string_view value = {}) const;
    /// Opens a loop of `counter` from 0 up to `count`.
    std::string loop(std::string_view counter, std::uint64_t count) const;
    /// Opens the entry point, and declares `index` as the number of the invocation.
    std::string entry_point(std::string_view index) const;

private:
    bool is_wgsl() const { return language_ == Language::wgsl; }
    bool is_glsl() const { return language_ == Language::glsl; }

    Language language_;
};

}  // namespace pumice::function
