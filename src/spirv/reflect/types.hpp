#pragma once

// Reads SPIR-V's types as pumice's.

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "pumice/interface.hpp"
#include "spirv/ir/module.hpp"
#include "spirv/reflect/reflection.hpp"

namespace pumice::spirv {

/// Of an OpTypeBool, OpTypeInt or OpTypeFloat.
Scalar scalar_of(const Instruction& type);
/// The length of an OpTypeArray; nothing for an OpTypeRuntimeArray.
std::optional<std::uint64_t> length_of(const Module& module, const Instruction& array);

/// Of an OpTypeImage.
ImageType image_of(const Module& module, const Instruction& type);
/// "usampler2DArray", where `noun` is "sampler".
std::string glsl_name(const ImageType& image, std::string_view noun);

/// Makes type trees with the offsets and strides of the decorations, spelled as in GLSL.
class TypeReader {
public:
    explicit TypeReader(const Module& module, BooleanMembers booleans = {});

    /// A BindingError if a constant has made an array too long for its place.
    TypePtr read(Id type) { return read(type, {}); }

private:
    /// What a member of a struct says of the matrices and scalars in it.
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
    /// Only for looking up `booleans_`.
    std::set<Id> uniform_blocks_;
    std::map<std::pair<Id, Context>, TypePtr> known_;
    /// The pointers whose pointees are being read.
    std::set<Id> following_;
};

}  // namespace pumice::spirv
