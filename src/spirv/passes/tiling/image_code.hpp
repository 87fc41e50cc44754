#pragma once

// Reading and rewriting the instructions that use images.

#include <cstddef>
#include <functional>
#include <span>

#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/ir/module.hpp"
#include "spirv/passes/tiling/tiling.hpp"
#include "spirv/passes/word_code.hpp"

namespace pumice::spirv {

/// The module, with calls inlined if any passes an image or a sampler, so that `image_variable` can
/// see where each comes from.
Module with_images_in_sight(std::span<const std::uint32_t> code);

/// The global variable behind an image, a sampled image, or a pointer to one. Throws Untileable if
/// it is chosen at run time.
Id image_variable(const Module& module, Id image);

/// Removes the offset from the image operands that start at operand `mask`, and gives it, or 0.
Id take_offset(Instruction& instruction, std::size_t mask);

/// Writes arithmetic on pairs of numbers.
class PairCode : public WordCode {
public:
    PairCode(Module& module, Position before);
    explicit PairCode(const Builder& builder);

    /// The first two components of a vector of 32-bit numbers, with integers made signed.
    Id pair(Id vector);
    Id ints(std::int32_t value) const;
    Id floats(float value) const;
    using Builder::calculate;
    /// A function whose result has the type of its first operand.
    Id calculate(GLSLstd450 function, const Words& operands);
    /// Whether 0 <= position < size on both axes.
    Id inside(Id position, Id size);

    const Id boolean, bool2, int2, float2;
};

/// Replaces each sampling or gather of an image that `chosen` takes by loads and a size query of
/// its first mip level. `sampling_of` is given the variable of a sampler or a combined texture.
void spell_out_sampling(Module& module, const std::function<bool(Id variable)>& chosen,
                        const std::function<Sampling(Id variable)>& sampling_of);

}  // namespace pumice::spirv
