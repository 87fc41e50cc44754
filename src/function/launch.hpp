#pragma once

// The kernel of one wrapper, and its dispatches.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "function/operands.hpp"
#include "function/wrapper.hpp"
#include "pumice/function.hpp"
#include "pumice/kernel.hpp"
#include "vulkan/memory/memory.hpp"

namespace pumice::function {

/// A Grid is the elements of a call, on as few axes as the operands allow, and at least one.
struct Grid {
    Shape lengths;
    /// The stride in bytes of each operand along the first axis, then along the second, and so on.
    std::vector<std::int64_t> strides;
};

/// Returns the most bytes that one of a wrapper's arrays may span. A larger call runs in pieces.
std::uint64_t max_descriptor_range(const DeviceInfo& device);

/// A WrapperKernel binds the shader's own resources by name, as any Kernel does, and passes the
/// wrapper's arrays and numbers by position. Threads may share it.
class WrapperKernel {
public:
    /// Compiles the wrapper. Profiles and messages call its entry point `name`.
    WrapperKernel(const Shader& shader, const std::string& name, const FunctionOptions& options,
                  const WrapperPlan& plan);

    /// Returns whether the function writes to the resource that this entry of `bind` is for.
    bool writes(std::string_view name, const Value& value) const;
    /// `plan` equals the one that the kernel was made for. `grid` is left as it was.
    void launch(const WrapperPlan& plan, const Operands& operands, Grid& grid, const Record& bind);

private:
    struct Piece;
    /// The bytes of its memory that one of the wrapper's arrays covers.
    struct Range {
        vulkan::Memory* memory = nullptr;
        std::int64_t begin = INT64_MAX, end = 0;
        bool is_written = false;
    };

    void dispatch_in_pieces(Piece& piece);
    void dispatch(const Piece& piece);
    void find_ranges(const Piece& piece);
    void write_block(const Piece& piece, std::vector<std::byte>& block) const;

    Wrapper wrapper_;
    std::uint32_t merged_workgroups_ = 1;
    Kernel kernel_;
    /// The descriptor of each array, or nothing if the compiler found that it is not used.
    std::vector<std::optional<std::size_t>> array_descriptors_;
    /// The block of numbers is a descriptor or push constants, or neither if the function has no
    /// effect.
    std::optional<std::size_t> block_descriptor_;
    bool pushes_block_ = false;

    // The kernel's mutex guards these, which calls reuse.
    std::vector<Range> ranges_;
    std::vector<std::int64_t> offsets_;
    std::vector<std::byte> block_;
};

}  // namespace pumice::function
