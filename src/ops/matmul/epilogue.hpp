#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "ops/kernels.hpp"
#include "pumice/buffer.hpp"
#include "pumice/value.hpp"

namespace pumice::ops {

/// A GLSL expression from the user, such as a bias and an activation, that is applied to each
/// element of a matrix product before it is stored. It is compiled into the product's kernel, and
/// may read arrays of its own.
class Epilogue {
public:
    /// Makes an empty epilogue, which stores the sums as they are.
    Epilogue() = default;
    Epilogue(const std::string& expression, const Record& arrays, const Device& device);

    bool has_arrays() const { return !arrays_.empty(); }
    /// Whether one of its arrays shares memory with `buffer`.
    bool reads(const Buffer& buffer) const;
    /// Throws a BindingError if the expression always indexes an array by `row`, `column` or
    /// `batch`, and the array is too short for that.
    void check_lengths(std::uint64_t rows, std::uint64_t columns, std::uint64_t batches) const;
    /// Returns the variant's kernel with this epilogue compiled in and its arrays bound. A
    /// CompileError points into the user's expression.
    Kernel kernel_for(Variant variant, const Device& device) const;

private:
    /// Rewrites a compiler's message so that it is about the expression, and lists the names in
    /// scope.
    std::string explain(const std::string& message) const;

    std::string expression_;
    /// The generated source that the shaders include as epilogue_function.glsl.
    std::string function_;
    /// The arrays, each with the name that the expression uses for it.
    std::vector<std::pair<std::string, Buffer>> arrays_;
};

}  // namespace pumice::ops
