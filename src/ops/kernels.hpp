#pragma once

// Kernels from the files in shaders/, compiled once for each device.

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

#include "pumice/kernel.hpp"
#include "support/text.hpp"

namespace pumice::ops {

/// One way to compile a shader file.
struct Variant {
    struct Define {
        std::string_view name;
        text::Piece value;
    };

    Variant(std::string_view file, std::initializer_list<Define> defines = {});
    Variant& define(std::initializer_list<Define> more);
    /// For a shader that includes subgroups.glsl.
    Variant& with_subgroups(std::uint32_t count, const DeviceInfo& device);

    std::string file;
    std::map<std::string, std::string> defines;
    /// Files for it to include, beside those in shaders/.
    std::map<std::string, std::string> includes;
    std::uint32_t subgroup_size = 0;
    /// The shaders stay inside their buffers, but a user's code in them may not.
    bool bounds_checks = false;
};

/// A kernel with nothing bound, which is the caller's own.
Kernel kernel_for(const Variant& variant, const Device& device);

/// The subgroup size that `with_subgroups` asks for.
std::uint32_t lanes_of(const DeviceInfo& device);

/// What shaders/types.glsl calls a type.
std::string_view define_for(Scalar scalar);

}  // namespace pumice::ops
