#pragma once

// Makes the host arrays that receive the outputs of `pumice run`, and decides their types and
// shapes.

#include <optional>
#include <string>

#include "pumice/kernel.hpp"

namespace pumice::cli {

/// ResultSources holds everything that can give a result its initial contents or its shape.
struct ResultSources {
    /// The initial contents, or null for zeros.
    const Value* initial = nullptr;
    /// The shape from --shape, or null. It replaces that of `initial`, and must have as many
    /// values.
    const Shape* shape = nullptr;
    /// The shape to use if neither the shader nor any other member here gives one.
    std::optional<Shape> fallback_shape;
    /// Initial values for parts of the result, by path within it. They overwrite `initial`.
    Record parts{};
};

/// A Result is the host memory that receives one output, in the shader's own element type.
struct Result {
    /// The view that is bound to the kernel.
    Array bound;
    /// The same memory, in the shape in which it is saved.
    Array shaped;
    /// The layout in the shader, with the actual length of any run-time array.
    Layout layout;
};

/// Returns the current contents of the result at a path within it, reshaped if `shape` is not null.
Array part_of(const Kernel& kernel, const Result& result, const std::string& path,
              const Shape* shape);

/// Allocates and fills the host memory for the block, member or texture called `name`.
Result make_result(const Kernel& kernel, const std::string& name, const ResultSources& sources);

/// Returns the shape, in the shader's elements, of the first input that binds to an array or a
/// texture: (480, 640) for a (480, 640, 3) image bound to an array of vec3. An array of fixed
/// length counts only if there is no other.
std::optional<Shape> first_input_shape(const Kernel& kernel, const Record& inputs);

}  // namespace pumice::cli
