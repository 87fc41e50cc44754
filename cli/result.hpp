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
    /// Values for parts of the result, by their paths in it. They cover `initial`.
    Record parts{};
};

/// Two views of the same host memory, in the shader's own type.
struct Result {
    Array bound;
    Array shaped;
    /// With the length that its run-time array was given.
    Layout layout;
};

/// The path from `outer` to `inner`, if that is a part of it. It is empty if both name one thing.
std::optional<std::string> path_between(const Kernel& kernel, const std::string& outer,
                                        const std::string& inner);

/// What the result holds now at a path in it, in `shape` if that is given.
Array part_of(const Kernel& kernel, const Result& result, const std::string& path,
              const Shape* shape);

Result make_result(const Kernel& kernel, const std::string& name, const ShapeSources& sources);

/// The dimensions that count the elements of the first input that is an array in the shader,
/// preferring a run-time array: (480, 640) for a (480, 640, 3) image in an array of vec3.
std::optional<Shape> first_input_shape(const Kernel& kernel, const Record& inputs);

}  // namespace pumice::cli
