#pragma once

// Makes the host arrays that receive the outputs of a command, and decides their types and
// shapes.

#include <cstdint>
#include <optional>
#include <string>

#include "pumice/kernel.hpp"

namespace pumice::cli {

/// DefaultShapes holds the shapes for results that get none from the shader or from --shape. Each
/// is empty if nothing makes it certain.
struct DefaultShapes {
    std::optional<Shape> array, texture;
};

/// A ThreadCount says how many threads a run is meant to have. With --groups that is a range, since
/// the last workgroups may be partly idle.
struct ThreadCount {
    std::uint64_t least = 0, most = 0;
    /// Whether only a shape that all the inputs have may be taken.
    bool needs_agreement = false;
};

/// ResultSources holds everything that can give a result its initial contents or its shape.
struct ResultSources {
    /// The initial contents, or null for zeros.
    const Value* initial = nullptr;
    /// The shape from --shape, or null. It replaces that of `initial`, and must have as many
    /// values.
    const Shape* shape = nullptr;
    DefaultShapes defaults;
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

/// Returns the host shape of one element of an array: (3) for a vec3.
Shape element_shape(const Type& array);

/// Returns the result at a path within it as the shader has it in memory, padding included.
Array bytes_of(const Kernel& kernel, const Result& result, const std::string& path);

/// Returns the current contents of the result at a path within it, reshaped if `shape` is not null.
Array part_of(const Kernel& kernel, const Result& result, const std::string& path,
              const Shape* shape);

/// Allocates and fills the host memory for the block, member or texture called `name`.
Result make_result(const Kernel& kernel, const std::string& name, const ResultSources& sources);

/// Returns the shape that the inputs and the number of threads agree on, whatever the order of the
/// inputs. Shapes count the shader's elements: (480, 640) for a (480, 640, 3) image that is bound
/// to an array of vec3. Arrays of fixed length count only if there are no others.
DefaultShapes default_shapes(const Kernel& kernel, const Record& inputs, ThreadCount threads);

}  // namespace pumice::cli
