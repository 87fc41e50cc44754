#pragma once

// The type and shape of what `pumice run` saves.

#include <optional>
#include <string>

#include "pumice/kernel.hpp"

namespace pumice::cli {

/// What a result starts as, and what its shape may come from.
struct ShapeSources {
    /// What the result holds before the run; otherwise zeros.
    const Value* initial = nullptr;
    /// From --shape. It replaces the shape of `initial`, and must count as many values.
    const Shape* shape = nullptr;
    /// For a length that the shader leaves open, and that nothing else gives.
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

/// The values with each whole before its parts, which then cover it. A BindingError if two names
/// stand for one thing.
Record wholes_first(const Kernel& kernel, const Record& values);

/// What the result holds now at a path in it, in `shape` if that is given.
Array part_of(const Kernel& kernel, const Result& result, const std::string& path,
              const Shape* shape);

Result make_result(const Kernel& kernel, const std::string& name, const ShapeSources& sources);

/// The dimensions that count the elements of the first input that is an array or a texture in the
/// shader, preferring one of open length: (480, 640) for a (480, 640, 3) image in an array of vec3.
std::optional<Shape> first_input_shape(const Kernel& kernel, const Record& inputs);

}  // namespace pumice::cli
