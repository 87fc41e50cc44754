#pragma once

// Helpers of the tiling pass, which analyse and rewrite the instructions that use images.

#include <cstddef>
#include <functional>
#include <span>

#include <spirv/unified1/GLSL.std.450.h>

#include "spirv/ir/module.hpp"
#include "spirv/passes/pass_builder.hpp"
#include "spirv/passes/tiling/tiling.hpp"

namespace pumice::spirv {

/// Parses a module, and inlines its calls if any function takes or returns an image or a sampler.
/// After that, `image_variable` can trace every image to its variable.
Module with_image_calls_inlined(std::span<const std::uint32_t> code);

/// Returns the global variable that an image, a sampled image or a pointer to one comes from.
/// Throws Untileable if the shader chooses it at run time.
Id image_variable(const Module& module, Id image);

/// Removes the Offset or ConstOffset image operand from an instruction, and returns its id, or 0 if
/// there is none. `mask` is the position of the mask of image operands.
Id take_offset(Instruction& instruction, std::size_t mask);

/// A builder with shorthands for arithmetic on image coordinates, which are vectors with a
/// component for each of two or three axes.
class CoordinateCode : public PassBuilder {
public:
    CoordinateCode(const Builder& builder, std::uint32_t axes);

    /// Takes the leading components of a vector of 32-bit numbers, and makes integers signed.
    Id coordinates(Id vector);
    /// These return a constant vector with `value` in each component.
    Id ints(std::int32_t value) const;
    Id floats(float value) const;
    using Builder::calculate;
    /// Calls a GLSL.std.450 function whose result has the type of its first operand.
    Id calculate(GLSLstd450 function, const Words& operands);
    /// Tests whether 0 <= position < size on all axes.
    Id inside(Id position, Id size);

    const std::uint32_t axes;
    /// The ids of common types.
    const Id boolean, int_vector, float_vector;
};

/// Replaces each sample or gather of a selected image by a size query and fetches from its first
/// mip level, with the filtering and wrapping done in code. `sampling_of` gives the settings for
/// the variable of a sampler or a combined image sampler.
void lower_sampling_to_fetches(Module& module, std::uint32_t axes,
                               const std::function<bool(Id variable)>& is_selected,
                               const std::function<Sampling(Id variable)>& sampling_of);

}  // namespace pumice::spirv
