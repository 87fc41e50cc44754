#pragma once

// The type and shape of what `pumice run` saves.

#include <optional>
#include <string>

#include "pumice/kernel.hpp"

namespace pumice::cli {

/// What a result's shape may come from, if the shader leaves it open. The first that is there wins.
struct ShapeSources {
    /// What the result holds before the run; otherwise zeros.
    const Value* initial = nullptr;
    const Shape* shape = nullptr;
    std::optional<Shape> usual;
};

/// Two views of the same host memory, in the shader's own type.
struct Result {
    Array bound;
    Array shaped;
};

Result make_result(const Kernel& kernel, const std::string& name, const ShapeSources& sources);

/// The dimensions that count the elements of the first input that is an array in the shader,
/// preferring a run-time array: (480, 640) for a (480, 640, 3) image in an array of vec3.
std::optional<Shape> first_input_shape(const Kernel& kernel, const Record& inputs);

}  // namespace pumice::cli
