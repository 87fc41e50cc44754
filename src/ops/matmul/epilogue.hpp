#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "ops/kernels.hpp"
#include "ops/matmul/index_checks.hpp"
#include "pumice/buffer.hpp"
#include "pumice/value.hpp"

namespace pumice::ops {

/// A GLSL expression from the user, such as a bias and an activation, that is applied to each
/// element of a matrix product before it is stored. It is compiled into the product's kernel, and
/// may read arrays of its own.
class Epilogue {
public:
    /// A Position says where a block lies in the user's whole product, which has `rows` by
    /// `columns` results in each matrix. It is laid out as in shaders/matmul.glsl.
    struct Position {
        std::uint32_t first_row = 0, first_column = 0, first_matrix = 0, rows = 0, columns = 0;
    };

    /// Makes an empty epilogue, which stores the sums as they are.
    Epilogue() = default;
    Epilogue(const std::string& expression, const Record& arrays, const Device& device);

    bool empty() const { return expression_.empty(); }
    bool has_arrays() const { return !arrays_.empty(); }
    /// Whether one of its arrays shares memory with `buffer`.
    bool reads(const Buffer& buffer) const;
    /// Sets `position`, and the checks of its indices, for a result that is not empty. Call it
    /// before `kernel_for`. It throws as `with_index_checks` does.
    void set_shape(const ResultShape& shape, const Device& device);
    /// Makes its kernels record an index that is out of range where no wait looks.
    void ignore_faults();
    /// Returns text that two epilogues share if they compile to the same code.
    std::string key() const;
    /// Returns the variant's kernel with this epilogue compiled in. A CompileError points into the
    /// user's expression.
    Kernel kernel_for(Variant variant, const Device& device) const;
    /// Returns what to bind to one of that kernel's parameters outside set 0. Throws a LimitError
    /// if that is an array which the device cannot bind.
    Buffer argument_for(const Parameter& parameter) const;

    Position position;

private:
    /// Returns the source that the shaders include as epilogue_function.glsl.
    std::string function(bool with_checks) const;
    Kernel compile(Variant variant, bool with_checks, const Device& device) const;
    /// Rewrites a compiler's message so that it is about the expression, and lists the names in
    /// scope.
    std::string explain(const std::string& message) const;

    std::string expression_;
    EpilogueArrays arrays_;
    /// If an index must be checked on the device, these hold the expression with its checks, and
    /// the Buffer in which those record a fault.
    std::optional<std::string> checked_expression_;
    std::optional<Buffer> faults_;
};

}  // namespace pumice::ops
