#pragma once

// Converts SPIR-V types to pumice's Scalar, ImageType and Type.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"
#include "spirv/reflect/reflection.hpp"

namespace pumice::spirv {

/// Converts an OpTypeBool, OpTypeInt or OpTypeFloat. Throws CompileError for any other type.
Scalar scalar_of(const Instruction& type);
/// Returns the length of an OpTypeArray, or nothing for an OpTypeRuntimeArray.
std::optional<std::uint64_t> length_of(const Module& module, const Instruction& array);

/// Converts an OpTypeImage.
ImageType image_of(const Module& module, const Instruction& type);
/// Returns GLSL's name for an image type, such as "usampler2DArray". `noun` is "sampler", "texture"
/// or "image".
std::string glsl_name(const ImageType& image, std::string_view noun);

/// Converts the types of a module's buffers to Type trees, with offsets and strides from the
/// decorations and names as in GLSL. It remembers each result.
class TypeReader {
public:
    explicit TypeReader(const Module& module, BooleanMembers booleans = {});

    /// Throws BindingError if a specialization constant has made an array overlap what follows it.
    TypePtr read(Id type) { return read(type, {}); }

private:
    /// What is known about a type from the struct member that holds it. SPIR-V puts a matrix's
    /// layout on the member, and not on the matrix type.
    struct Context {
        std::uint32_t matrix_stride = 0;
        bool row_major = false;
        bool boolean = false;
        auto operator<=>(const Context&) const = default;
    };

    TypePtr read(Id type, const Context& context);
    TypePtr make(const Instruction& type, const Context& context);
    TypePtr make_array(const Instruction& type, const Context& context);
    TypePtr make_struct(const Instruction& type);
    TypePtr make_pointer(const Instruction& type);

    const Module* module_;
    BooleanMembers booleans_;
    /// The struct types of uniform and push-constant blocks, for looking up `booleans_`.
    std::set<Id> uniform_blocks_;
    std::map<std::pair<Id, Context>, TypePtr> known_;
    /// The pointer types whose pointees are being read, to stop at cycles.
    std::set<Id> following_;
};

}  // namespace pumice::spirv
