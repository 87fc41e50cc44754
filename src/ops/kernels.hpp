#pragma once

// Compiles the GLSL kernels of the tuned operations.
//
// Each operation has a folder, with its shaders in shaders/; the build embeds them in the library.
// A shader is specialized by preprocessor macros, for element types, tile sizes and so on. A
// Variant is one shader with one set of macros, and `kernel_for` compiles each Variant once for
// each device. An operation checks its arguments with Operand (operands.hpp), asks for its kernels,
// and binds and dispatches them like any user's.

#include <cstdint>
#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

#include "pumice/kernel.hpp"
#include "support/text.hpp"

namespace pumice::ops {

/// A Subgroups describes the subgroups that a shader with subgroups.glsl is compiled for.
struct Subgroups {
    std::uint32_t lanes;
    /// Whether they are emulated in shared memory, in which case only a workgroup of one subgroup
    /// may use them in a branch on the subgroup's id.
    bool emulated;
};

/// A shader file with the macros and options to compile it with.
struct Variant {
    struct Define {
        std::string_view name;
        text::Piece value;
    };

    /// `file` is the operation's folder and the name in its shaders/, such as "scan/scan.comp".
    Variant(std::string_view file, std::initializer_list<Define> defines = {});
    Variant& define(std::initializer_list<Define> more);
    /// Sets up a shader that includes subgroups.glsl, for workgroups of `count` full subgroups.
    Variant& with_subgroups(std::uint32_t count, const DeviceInfo& device);

    std::string file;
    std::map<std::string, std::string> defines;
    /// Generated files that the shader may include, as text by name.
    std::map<std::string, std::string> includes;
    /// The subgroup size to require of the pipeline, or 0 to require none.
    std::uint32_t subgroup_size = 0;
    /// Whether to clamp array indices. pumice's own shaders stay in bounds, but a user's code that
    /// is included in them may not.
    bool bounds_checks = false;
};

/// Returns a new Kernel with nothing bound. The compiled pipeline is cached on the device.
Kernel kernel_for(const Variant& variant, const Device& device);
/// Returns the cached Kernel of a shader that takes its arguments from a runtime::ArrayArguments.
/// Such a shader has no `#version` line, since it is completed by array::with_library. Its macros
/// may name routines of that library.
Kernel array_kernel_for(const Variant& variant, const Device& device);

/// Returns the subgroups that `with_subgroups` uses. They are the device's own, of 32 lanes if it
/// offers that, provided that it has the operations and can promise full subgroups of one size.
Subgroups subgroups_for(const DeviceInfo& device);

/// Returns the largest size of a one-dimensional workgroup.
std::uint32_t max_threads(const DeviceInfo& device);

/// Returns whether the device's shaders can load and store this type in a storage buffer.
bool stores(Scalar scalar, const DeviceInfo& device);
/// Returns whether the device's shaders can have values of this type.
bool computes_with(Scalar scalar, const DeviceInfo& device);

/// Returns the macro that stands for a scalar type in shaders/types.glsl, such as "FLOAT32".
std::string_view type_macro(Scalar scalar);

}  // namespace pumice::ops
