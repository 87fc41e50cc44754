#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "ops/kernels.hpp"
#include "pumice/buffer.hpp"
#include "pumice/value.hpp"

namespace pumice::ops {

/// A user's expression for the elements of a matrix product, and the arrays that it reads.
class Epilogue {
public:
    /// None: the sums are stored as they are.
    Epilogue() = default;
    Epilogue(const std::string& expression, const Record& arrays, const Device& device);

    bool has_arrays() const { return !arrays_.empty(); }
    bool reads(const Buffer& buffer) const;
    /// A BindingError if the expression always indexes an array by `row`, `column` or `batch`, and
    /// the array is too short for that.
    void check_lengths(std::uint64_t rows, std::uint64_t columns, std::uint64_t batches) const;
    /// The kernel with this epilogue in it and its arrays bound. A CompileError points into the
    /// expression.
    Kernel kernel_for(Variant variant, const Device& device) const;

private:
    std::string explain(const std::string& message) const;

    std::string expression_;
    /// The text of epilogue_function.glsl.
    std::string function_;
    /// By the user's names.
    std::vector<std::pair<std::string, Buffer>> arrays_;
};

}  // namespace pumice::ops
