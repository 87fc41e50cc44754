#pragma once

// How a plain function becomes a kernel.
//
// Each parameter is divided into *leaves*: arrays of one scalar type. A `vec3f` is one leaf of
// shape (3,), and a struct has a leaf for each of its innermost members. A call then takes these
// steps:
//
// 1. overloads.hpp pairs the arguments with the parameters of the overload that fits them best.
// 2. operands.hpp turns each argument into one *operand* for each leaf: a strided view on the
//    device, or a few numbers. Their leading axes broadcast to the shape of the call.
// 3. mapping.hpp separates operands that overlap, and decides how each is addressed.
// 4. wrapper.hpp writes an entry point for that way of addressing, in the shader's own language,
//    unless there is one. It loads every leaf, calls the function, and stores the results.
//
// Lengths, strides and numbers are arguments of the wrapper, so it serves arrays of any size.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "compile/functions.hpp"
#include "pumice/array.hpp"
#include "pumice/type.hpp"

namespace pumice::function {

/// The most scalars that the parameters and the result of a function may hold together. Each
/// invocation has its own copy, and lavapipe takes minutes to compile much larger ones.
inline constexpr std::uint64_t max_scalars = 8192;
/// A leaf of up to this many scalars is moved without a loop, and can be passed as numbers.
inline constexpr std::uint64_t max_unrolled_scalars = 32;

/// A Step leads from a value to a part of it: a member, or an item along one axis. A matrix takes
/// two axes, its row and its column, in one step.
struct Step {
    Type::Kind from = Type::Kind::structure;
    std::string member{};
};

/// A Part is a parameter, a function's result, or a member of either. Arrays, vectors and matrices
/// are not Parts: they are the axes of the scalar or the struct inside them.
struct Part {
    /// The index of the parameter. The result comes after the last one.
    std::size_t parameter = 0;
    /// The path as messages show it, such as "lights.color".
    std::string path;
    /// The type as the source spells it.
    std::string type_name;
    /// The Part's own axes, which start with those of the arrays around it.
    Shape shape;
    /// The scalar or the struct that the axes hold, as a Buffer stores it.
    TypePtr element;
    /// All the Part's values, with no gaps.
    TypePtr type;
    /// This is empty for a leaf. Otherwise it has a Part for each member of `element`.
    std::vector<Part> members{};
    bool is_read = false, is_written = false;

    /// The way from the parameter to this Part.
    std::vector<Step> steps{};
    /// For a leaf, the scalar's type as the source spells it.
    std::string scalar_name{};

    bool is_leaf() const { return element->kind == Type::Kind::scalar; }
    bool ends_in_vector() const {
        return !steps.empty() && steps.back().from == Type::Kind::vector;
    }
};

/// A Callable is one overload of a function, divided into Parts. It never moves, since operands and
/// wrappers point to those.
struct Callable {
    /// Throws a LimitError if the function takes more than `max_scalars`.
    explicit Callable(compile::FunctionDeclaration declaration);
    Callable(const Callable&) = delete;
    Callable& operator=(const Callable&) = delete;

    const compile::FunctionDeclaration declaration;
    /// A Part for each parameter, and then one for the result if there is any.
    std::vector<Part> parts;
};

}  // namespace pumice::function
