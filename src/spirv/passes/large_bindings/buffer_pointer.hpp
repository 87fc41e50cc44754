#pragma once

#include <compare>
#include <cstdint>

#include "spirv/ir/module.hpp"
#include "spirv/passes/wide_builder.hpp"

namespace pumice::spirv {

/// A Pointee is a type in a buffer, with the decorations that it inherits from the variable and the
/// struct members around it. NonWritable is left out, since another binding may write the memory.
struct Pointee {
    Id type = 0;
    /// The layout of the matrices that `type` is, holds in arrays, or is a column of.
    std::uint32_t matrix_stride = 0;
    bool is_row_major = false;
    /// The type of the matrix if `type` is a column of a row-major one, and so is not contiguous.
    Id strided_in = 0;
    bool is_coherent = false, is_volatile = false;

    auto operator<=>(const Pointee&) const = default;
};

/// A Footprint is the memory that a load or a store of some type touches.
struct Footprint {
    /// The bytes from the start of the first scalar to the end of the last.
    std::uint64_t extent = 0;
    /// The bytes of the largest scalar.
    std::uint32_t scalar_size = 1;
};
Footprint footprint_of(const Module& module, const Pointee& pointee);

/// A BufferPointer stands for a pointer into a storage buffer that is reached by address.
struct BufferPointer {
    // These three are values in the shader.

    /// The index of the buffer's AddressRow.
    Id row = 0;
    /// The bytes from the start of the buffer.
    Wide offset{};
    /// A boolean that is false if an index so far is out of bounds, whatever the buffer's size.
    Id is_valid = 0;

    Pointee pointee{};
    /// A power of two, of which the address is a multiple.
    std::uint32_t alignment = 1;
    /// The buffer's variable, or 0 if the pointer is chosen at run time.
    Id variable = 0;
    /// Whether this is a whole array of descriptors, and `row` that of its first element.
    bool is_descriptor_array = false;
    /// The index, as a word, that chose the buffer from an array of descriptors, or 0.
    Id element = 0;
    /// The type of the SPIR-V pointer that this stands for.
    Id pointer_type = 0;

    /// Applies one index of an access chain.
    void step(WideBuilder& code, Id index);
    /// Applies the Element operand of an OpPtrAccessChain, which is signed whatever its type.
    void advance(WideBuilder& code, Id count, std::uint32_t stride);

private:
    void enter_member(WideBuilder& code, std::uint32_t member);
    void enter_descriptor(WideBuilder& code, Id index);
    void move_by(WideBuilder& code, const Wide& count, std::uint32_t stride);
};

}  // namespace pumice::spirv
