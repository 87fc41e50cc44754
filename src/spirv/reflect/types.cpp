#include "spirv/reflect/types.hpp"

#include <algorithm>
#include <array>
#include <limits>

#include "pumice/error.hpp"
#include "spirv/ir/instructions.hpp"
#include "support/pointer_alignment.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::Decoration;

/// A pointee that lies behind more than this many pointers is left unknown.
constexpr std::size_t max_pointer_depth = 4;

/// GLSL's name for a scalar type, and the prefix of its vectors and images, such as the u of uvec3.
struct Spelling {
    std::string_view scalar, prefix;
};

Spelling glsl_spelling(Scalar scalar) {
    // In the order of Scalar.
    static constexpr auto spellings = std::to_array<Spelling>({{"bool", "b"},
                                                               {"int8_t", "i8"},
                                                               {"uint8_t", "u8"},
                                                               {"int16_t", "i16"},
                                                               {"uint16_t", "u16"},
                                                               {"int", "i"},
                                                               {"uint", "u"},
                                                               {"int64_t", "i64"},
                                                               {"uint64_t", "u64"},
                                                               {"float16_t", "f16"},
                                                               {"bfloat16_t", "bf16"},
                                                               {"float", ""},
                                                               {"double", "d"},
                                                               {"floate4m3_t", "fe4m3"},
                                                               {"floate5m2_t", "fe5m2"}});
    return spellings.at(static_cast<std::size_t>(scalar));
}

/// Returns WGSL's name for a spv::ImageFormat, which is empty for Unknown.
std::string_view wgsl_format(std::uint32_t format) {
    // In the order of spv::ImageFormat.
    static constexpr auto names = std::to_array<std::string_view>(
        {"",           "rgba32float", "rgba16float",   "r32float",   "rgba8unorm",  "rgba8snorm",
         "rg32float",  "rg16float",   "rg11b10ufloat", "r16float",   "rgba16unorm", "rgb10a2unorm",
         "rg16unorm",  "rg8unorm",    "r16unorm",      "r8unorm",    "rgba16snorm", "rg16snorm",
         "rg8snorm",   "r16snorm",    "r8snorm",       "rgba32sint", "rgba16sint",  "rgba8sint",
         "r32sint",    "rg32sint",    "rg16sint",      "rg8sint",    "r16sint",     "r8sint",
         "rgba32uint", "rgba16uint",  "rgba8uint",     "r32uint",    "rgb10a2uint", "rg32uint",
         "rg16uint",   "rg8uint",     "r16uint",       "r8uint",     "r64uint",     "r64sint"});
    return names.at(format);
}

/// Throws if a type takes more than the `room` bytes before the next member or element.
void check_fits(const Type& type, std::uint64_t room, std::string_view what) {
    if (type.extent <= room) return;
    if (type.extent > std::numeric_limits<std::int32_t>::max()) {
        throw LimitError(text::cat("In a block, ", what, " (", type.name, ") takes ",
                                   text::byte_count(type.extent),
                                   ", but offsets and strides end at 2 GiB. Put it last."));
    }
    throw BindingError(text::cat(
        "With these constants ", what, " (", type.name, ") takes ", type.extent,
        " bytes, but what follows it starts after ", room,
        ": offsets are fixed at the constants' defaults. Put the array last in its block, or give "
        "the constant a larger default."));
}

/// Returns the largest alignment that a load or a store through a pointer of this type assumes.
std::uint32_t assumed_alignment(const Module& module, Id pointer_type) {
    std::uint32_t alignment = 0;
    for (const Instruction& it : module.code) {
        if (it.op != OpLoad && it.op != OpStore) continue;
        const std::size_t mask = it.op == OpLoad ? 1 : 2;
        if (it.operands.size() < mask + 2 || (it[mask] & word(spv::MemoryAccessMask::Aligned)) == 0)
            continue;
        const Instruction* base = &module[it[0]];
        while (is_access_chain(*base) || base->op == OpPtrAccessChain) base = &module[(*base)[0]];
        if (base->type == pointer_type) alignment = std::max(alignment, it[mask + 1]);
    }
    return alignment;
}

}  // namespace

Scalar scalar_of(const Instruction& type) {
    if (type.op == OpTypeBool) return Scalar::boolean;
    if (type.op == OpTypeInt) {
        const bool is_signed = type[1] != 0;
        if (type[0] == 8) return is_signed ? Scalar::i8 : Scalar::u8;
        if (type[0] == 16) return is_signed ? Scalar::i16 : Scalar::u16;
        if (type[0] == 32) return is_signed ? Scalar::i32 : Scalar::u32;
        if (type[0] == 64) return is_signed ? Scalar::i64 : Scalar::u64;
    } else if (type.op == OpTypeFloat && type.operands.size() == 1) {
        if (type[0] == 16) return Scalar::f16;
        if (type[0] == 32) return Scalar::f32;
        if (type[0] == 64) return Scalar::f64;
    } else if (type.op == OpTypeFloat) {
        if (type[1] == word(spv::FPEncoding::BFloat16KHR)) return Scalar::bf16;
        if (type[1] == word(spv::FPEncoding::Float8E4M3EXT)) return Scalar::f8e4m3;
        if (type[1] == word(spv::FPEncoding::Float8E5M2EXT)) return Scalar::f8e5m2;
    }
    throw CompileError(text::cat("The SPIR-V has the type %", type.result, " (opcode ",
                                 word(type.op), ") where pumice needs a number."));
}

std::optional<std::uint64_t> length_of(const Module& module, const Instruction& array) {
    if (array.op == OpTypeRuntimeArray) return {};
    if (const auto length = module.literal(array[1])) return length;
    throw CompileError(
        "The length of an array in a block or in workgroup memory must be an integer expression "
        "of constants.");
}

ImageType image_of(const Module& module, const Instruction& type) {
    ImageType image{.arrayed = type[3] != 0,
                    .multisampled = type[4] != 0,
                    .depth = type[2] == 1,
                    .sampled = scalar_of(module[type[0]]),
                    .format = std::string(wgsl_format(type[6]))};
    const auto dimension = static_cast<spv::Dim>(type[1]);
    if (dimension == spv::Dim::Dim1D) image.dimension = Dimension::d1;
    if (dimension == spv::Dim::Dim3D) image.dimension = Dimension::d3;
    if (dimension == spv::Dim::Cube) image.dimension = Dimension::cube;
    if (dimension == spv::Dim::Buffer) image.dimension = Dimension::buffer;
    return image;
}

std::string glsl_name(const ImageType& image, std::string_view noun) {
    static constexpr std::array dimensions{"1D", "2D", "3D", "Cube", "Buffer"};
    return text::cat(glsl_spelling(image.sampled).prefix, noun,
                     dimensions.at(static_cast<std::size_t>(image.dimension)),
                     image.multisampled ? "MS" : "", image.arrayed ? "Array" : "",
                     image.depth && noun == "sampler" ? "Shadow" : "");
}

TypeReader::TypeReader(const Module& module, BooleanMembers booleans)
    : module_(&module), booleans_(std::move(booleans)) {
    if (booleans_.empty()) return;
    for (const Instruction& it : module.globals) {
        if (it.op != OpVariable || (it[0] != word(spv::StorageClass::Uniform) &&
                                    it[0] != word(spv::StorageClass::PushConstant))) {
            continue;
        }
        uniform_blocks_.insert(element_type_of(module, it.result).result);
    }
}

TypePtr TypeReader::read(Id type, const Context& context) {
    const auto found = known_.find({type, context});
    if (found != known_.end()) return found->second;
    TypePtr made = make((*module_)[type], context);
    known_[{type, context}] = made;
    return made;
}

TypePtr TypeReader::make(const Instruction& type, const Context& context) {
    switch (type.op) {
        case OpTypeVector:
        case OpTypeVectorIdEXT: {
            const TypePtr scalar = read(type[0], context);
            const auto count = static_cast<std::uint32_t>(
                type.op == OpTypeVector ? type[1] : module_->literal(type[1]).value_or(1));
            return vector_type(scalar, count,
                               text::cat(glsl_spelling(scalar->scalar).prefix, "vec", count));
        }
        case OpTypeMatrix: {
            const TypePtr column = read(type[0], context);
            const auto rows = static_cast<std::uint32_t>(column->count);
            std::string name = text::cat(glsl_spelling(column->scalar).prefix, "mat", type[1]);
            if (rows != type[1]) name += text::cat("x", rows);
            return matrix_type(column->element, rows, type[1],
                               context.matrix_stride != 0 ? context.matrix_stride : column->size,
                               context.row_major, name);
        }
        case OpTypeArray:
        case OpTypeRuntimeArray:
            return make_array(type, context);
        case OpTypeStruct:
            return make_struct(type);
        case OpTypePointer:
        case OpTypeUntypedPointerKHR:
            return make_pointer(type);
        default: {
            const Scalar scalar = context.boolean ? Scalar::boolean : scalar_of(type);
            return scalar_type(scalar, {.size = scalar == Scalar::boolean ? 4U : 0U,
                                        .name = std::string(glsl_spelling(scalar).scalar)});
        }
    }
}

TypePtr TypeReader::make_array(const Instruction& type, const Context& context) {
    const TypePtr element = read(type[0], context);
    const std::optional<std::uint64_t> length = length_of(*module_, type);
    const auto declared = module_->decoration(type.result, Decoration::ArrayStride);
    const std::uint64_t stride = declared ? *declared : element->size;
    check_fits(*element, stride, "an element of an array");
    return array_type(element, length, stride);
}

TypePtr TypeReader::make_struct(const Instruction& type) {
    const Module& module = *module_;
    const std::string name = module.name(type.result);
    const bool uniform = uniform_blocks_.contains(type.result);
    std::vector<Member> members;
    std::set<std::uint64_t> offsets;
    std::set<std::string> names;
    for (std::uint32_t index = 0; index < type.operands.size(); ++index) {
        const auto decoration = [&](Decoration which) {
            return module.decoration(type.result, index, which);
        };
        Member member{.name = module.member_name(type.result, index),
                      .offset = decoration(Decoration::Offset).value_or(0),
                      .type = {}};
        member.type =
            read(type[index], {.matrix_stride = decoration(Decoration::MatrixStride).value_or(0),
                               .row_major = decoration(Decoration::RowMajor).has_value(),
                               .boolean = booleans_.contains({uniform, name, member.name})});
        if (member.name.empty() || names.contains(member.name)) {
            member.name = text::cat("member", index);
        }
        while (!names.insert(member.name).second) member.name += '_';
        offsets.insert(member.offset);
        members.push_back(std::move(member));
    }
    for (const Member& member : members) {
        const auto next = offsets.upper_bound(member.offset);
        if (next == offsets.end()) continue;
        check_fits(*member.type, *next - member.offset, text::cat("'", member.name, "'"));
    }
    return struct_type(std::move(members), 0, name.empty() ? "struct" : name);
}

TypePtr TypeReader::make_pointer(const Instruction& type) {
    if (type.op == OpTypeUntypedPointerKHR) return pumice::pointer_type(nullptr, "void*");
    TypePtr pointee;
    if ((*module_)[type[1]].op != OpTypeVoid && following_.size() < max_pointer_depth &&
        following_.insert(type.result).second) {
        pointee = read(type[1]);
        following_.erase(type.result);
    }
    std::string name = module_->name(type[1]);
    if (name.empty()) name = text::cat(pointee ? pointee->name : "void", "*");
    // A pointer's ArrayStride can be larger than the size of its pointee.
    Type pointer = *pumice::pointer_type(pointee, name);
    pointer.stride = module_->decoration(type.result, Decoration::ArrayStride).value_or(0);
    pointer_alignment(pointer) = assumed_alignment(*module_, type.result);
    return std::make_shared<const Type>(std::move(pointer));
}

}  // namespace pumice::spirv
