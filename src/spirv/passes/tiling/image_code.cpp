#include "spirv/passes/tiling/image_code.hpp"

#include <algorithm>
#include <bit>

#include "spirv/ir/instructions.hpp"
#include "spirv/passes/inlining.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using Mask = spv::ImageOperandsMask;

/// A sample this close to a texel's centre takes that texel alone, as it does in hardware, whose
/// weights have 8 bits. Otherwise rounding in the coordinates would widen the halo.
constexpr float snap_distance = 1.0F / 1024;
/// Coordinates are clamped to this, so that adding `positive_bias` cannot overflow.
constexpr float max_coordinate = 1 << 29;
constexpr std::int32_t positive_bias = (1 << 30) + (1 << 28);

bool is_opaque(const Module& module, Id type) {
    const Instruction& it = module[type];
    if (it.op == OpTypePointer) return it[0] == word(spv::StorageClass::UniformConstant);
    return is_handle(it);
}

/// Traces a value back to its global variable. At an OpSampledImage it follows operand `part`: 0
/// for the image, 1 for the sampler.
Id source_variable(const Module& module, Id value, std::size_t part) {
    for (;;) {
        const Instruction& it = module[value];
        switch (it.op) {
            case OpSampledImage:
                value = it[part];
                break;
            case OpLoad:
            case OpImage:
            case OpCopyObject:
            case OpAccessChain:
            case OpInBoundsAccessChain:
                value = it[0];
                break;
            default:
                if (it.op == OpVariable && it[0] == word(spv::StorageClass::UniformConstant))
                    return value;
                throw Untileable("it chooses a texture or a sampler at run time");
        }
    }
}

/// Emits the fetches and arithmetic that give the result of one sample or gather instruction.
class SampleEmulator {
public:
    SampleEmulator(Module& module, Position at, std::uint32_t axes, Sampling sampling)
        : code_(Builder(module, at), axes), sampling_(sampling), texel_type_(at->type) {
        image_ = code_.emit(OpImage, module.type_of((*at)[0])[0], {(*at)[0]});
        size_ = code_.emit(OpImageQuerySizeLod, code_.int_vector, {image_, module.int_constant(0)});
        position_ = code_.calculate(OpFMul, code_.coordinates((*at)[1]),
                                    code_.emit(OpConvertSToF, code_.float_vector, {size_}));
        const Id offset = take_offset(*at, at->op == OpImageGather ? 3 : 2);
        offset_ = offset != 0 ? code_.coordinates(offset) : code_.ints(0);
    }

    Id sample() {
        Module& module = code_.module();
        if (!sampling_.linear || module[module[texel_type_][0]].op != OpTypeFloat) {
            return fetch(wrapped(texel_at(position_)));
        }
        const Id position = position_from_centres();
        const Id weights = code_.calculate(GLSLstd450Fract, {position});
        const Id first = texel_at(position);
        const Id blends = code_.compare(OpFOrdGreaterThan, weights, code_.floats(0));
        Words texels = fetch_block(first, code_.select(blends, code_.ints(1), code_.ints(0)));
        for (std::uint32_t axis = 0; axis < code_.axes; ++axis) {
            const Id weight = code_.emit(OpVectorShuffle, texel_type_,
                                         {weights, weights, axis, axis, axis, axis});
            Words blended;
            for (std::size_t i = 0; i < texels.size(); i += 2)
                blended.push_back(
                    code_.calculate(GLSLstd450FMix, {texels[i], texels[i + 1], weight}));
            texels = blended;
        }
        return texels[0];
    }

    Id gather(Id component) {
        Words values;
        const Words block = fetch_block(texel_at(position_from_centres()), code_.ints(1));
        // A gather gives left and right below, then right and left above.
        for (const Id texel : {block[2], block[3], block[1], block[0]}) {
            values.push_back(code_.emit(OpVectorExtractDynamic, code_.module()[texel_type_][0],
                                        {texel, component}));
        }
        return code_.emit(OpCompositeConstruct, texel_type_, values);
    }

private:
    /// Returns the sample position in texels, measured from the centre of the first texel.
    Id position_from_centres() {
        const Id position = code_.calculate(OpFSub, position_, code_.floats(0.5F));
        const Id centre = code_.calculate(GLSLstd450Round, {position});
        const Id distance =
            code_.calculate(GLSLstd450FAbs, {code_.calculate(OpFSub, position, centre)});
        return code_.select(code_.compare(OpFOrdLessThan, distance, code_.floats(snap_distance)),
                            centre, position);
    }

    Id texel_at(Id position) {
        const Id held = code_.calculate(GLSLstd450NClamp, {position, code_.floats(-max_coordinate),
                                                           code_.floats(max_coordinate)});
        const Id texel =
            code_.emit(OpConvertFToS, code_.int_vector, {code_.calculate(GLSLstd450Floor, {held})});
        return code_.calculate(OpIAdd, texel, offset_);
    }

    /// Returns `value` modulo `period`. Vulkan leaves the remainder of a negative number undefined,
    /// so a large multiple of the period is added first.
    Id modulo(Id value, Id period) {
        const Id periods = code_.calculate(OpSDiv, code_.ints(positive_bias), period);
        const Id bias = code_.calculate(OpIMul, periods, period);
        return code_.calculate(OpSMod, code_.calculate(OpIAdd, value, bias), period);
    }

    /// Applies the sampler's address mode to a texel coordinate.
    Id wrapped(Id texel) {
        const auto last_of = [&](Id count) {
            return code_.calculate(OpISub, count, code_.ints(1));
        };
        switch (sampling_.wrap) {
            case Wrap::clamp:
                return code_.calculate(GLSLstd450SClamp, {texel, code_.ints(0), last_of(size_)});
            case Wrap::repeat:
                return modulo(texel, size_);
            case Wrap::mirror: {
                const Id period = code_.calculate(OpIAdd, size_, size_);
                const Id phase = modulo(texel, period);
                return code_.calculate(GLSLstd450SMin,
                                       {phase, code_.calculate(OpISub, last_of(period), phase)});
            }
            default:
                return texel;  // A load outside the image gives the border's colour.
        }
    }

    Id fetch(Id texel) {
        Module& module = code_.module();
        const Id colour = code_.emit(OpImageFetch, texel_type_,
                                     {image_, texel, word(Mask::Lod), module.int_constant(0)});
        if (!sampling_.clears_border) return colour;
        return code_.select(code_.inside(texel, size_), colour,
                            module.constant(OpConstantNull, texel_type_));
    }

    /// Fetches a block of two texels a side, with x changing fastest.
    Words fetch_block(Id first, Id step) {
        const Id low = wrapped(first);
        const Id high = wrapped(code_.calculate(OpIAdd, first, step));
        Words texels;
        for (std::uint32_t corner = 0; corner < 1U << code_.axes; ++corner) {
            Words operands{low, high};
            for (std::uint32_t axis = 0; axis < code_.axes; ++axis)
                operands.push_back(axis + ((corner >> axis & 1U) * code_.axes));
            texels.push_back(fetch(code_.emit(OpVectorShuffle, code_.int_vector, operands)));
        }
        return texels;
    }

    CoordinateCode code_;
    Sampling sampling_;
    Id texel_type_;
    Id image_ = 0, size_ = 0, position_ = 0, offset_ = 0;
};

}  // namespace

Module with_image_calls_inlined(std::span<const std::uint32_t> code) {
    Module module(code);
    const bool passes_images = std::ranges::any_of(module.code, [&](const Instruction& it) {
        return (it.op == OpFunctionParameter || it.op == OpFunction) && is_opaque(module, it.type);
    });
    if (!passes_images) return module;
    const std::optional<Words> inlined = with_calls_inlined(code);
    if (!inlined) throw Untileable("it passes textures to functions that cannot be inlined");
    return Module(*inlined);
}

Id image_variable(const Module& module, Id image) { return source_variable(module, image, 0); }

Id take_offset(Instruction& instruction, std::size_t mask) {
    Words& operands = instruction.operands;
    if (operands.size() <= mask) return 0;
    if ((operands[mask] & (word(Mask::ConstOffsets) | word(Mask::Offsets))) != 0) {
        throw Untileable("it gathers with four separate offsets");
    }
    const std::uint32_t offset_bits = word(Mask::ConstOffset) | word(Mask::Offset);
    if ((operands[mask] & offset_bits) == 0) return 0;
    // A bias and a level take one word each, and gradients two.
    const int before = std::popcount(operands[mask] & (word(Mask::ConstOffset) - 1)) +
                       std::popcount(operands[mask] & word(Mask::Grad));
    const auto place = operands.begin() + static_cast<std::ptrdiff_t>(mask) + 1 + before;
    const Id offset = *place;
    operands.erase(place);
    operands[mask] &= ~offset_bits;
    return offset;
}

CoordinateCode::CoordinateCode(const Builder& builder, std::uint32_t axes)
    : PassBuilder(builder),
      axes(axes),
      boolean(module().bool_type()),
      int_vector(module().vector_type(module().int_type(), axes)),
      float_vector(module().vector_type(module().float_type(), axes)) {}

Id CoordinateCode::coordinates(Id vector) {
    const Instruction& type = module().type_of(vector);
    const Instruction& scalar = module()[type[0]];
    if (scalar[0] != 32) throw Untileable("it has coordinates that are not of 32 bits");
    if (type[1] != axes) {
        Words operands{vector, vector, 0, 1, 2};
        operands.resize(2 + axes);
        vector = emit(OpVectorShuffle, module().vector_type(scalar.result, axes), operands);
    }
    return scalar.op == OpTypeFloat ? vector : bitcast(int_vector, vector);
}

Id CoordinateCode::ints(std::int32_t value) const {
    return module().splat(module().int_constant(value), axes);
}

Id CoordinateCode::floats(float value) const {
    return module().splat(module().float_constant(value), axes);
}

Id CoordinateCode::calculate(GLSLstd450 function, const Words& operands) {
    Words words{module().import("GLSL.std.450"), word(function)};
    words.insert(words.end(), operands.begin(), operands.end());
    return emit(OpExtInst, module()[operands[0]].type, words);
}

Id CoordinateCode::inside(Id position, Id size) {
    return emit(OpAll, boolean, {compare(OpULessThan, position, size)});
}

void lower_sampling_to_fetches(Module& module, std::uint32_t axes,
                               const std::function<bool(Id)>& is_selected,
                               const std::function<Sampling(Id)>& sampling_of) {
    for (auto it = module.code.begin(); it != module.code.end(); ++it) {
        const bool samples =
            it->op == OpImageSampleExplicitLod || it->op == OpImageSampleImplicitLod;
        if ((!samples && it->op != OpImageGather) || !is_selected(image_variable(module, (*it)[0])))
            continue;
        SampleEmulator emulator(module, it, axes,
                                sampling_of(source_variable(module, (*it)[0], 1)));
        Module::replace(*it, samples ? emulator.sample() : emulator.gather((*it)[2]));
    }
}

}  // namespace pumice::spirv
