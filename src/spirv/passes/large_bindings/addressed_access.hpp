#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <utility>

#include "spirv/passes/large_bindings/buffer_pointer.hpp"
#include "spirv/passes/large_bindings/large_bindings.hpp"

namespace pumice::spirv {

/// This class rewrites the instructions that access memory through a BufferPointer.
class AddressedAccess {
public:
    /// Declares the address table, with a row for each of the table's buffers.
    AddressedAccess(Module& module, AddressTable& table);

    /// Makes an instruction use a bounds-checked device address in place of the pointer at
    /// `operand`. Returns false if it is not known which bytes the instruction touches. `buffer` is
    /// the first element of the pointer's variable, or null if it has none.
    bool rewrite(Position access, std::size_t operand, const BufferPointer& pointer,
                 const AddressedBuffer* buffer);

    /// Emits the length of the run-time array of the block that `block` points to.
    Wide length(WideBuilder& code, const BufferPointer& block) const;

private:
    /// Emits a load of the member of an AddressRow at this byte offset.
    Wide from_row(WideBuilder& code, Id row, std::size_t offset) const;
    /// Emits the test of whether `extent` bytes from the pointer on lie within its buffer.
    Id is_inside(WideBuilder& code, const BufferPointer& pointer, const Wide& extent) const;
    /// Emits the pointer's address if `inside` is true, and otherwise that of the sink or the
    /// zeros.
    Id address_or_scratch(WideBuilder& code, const BufferPointer& pointer, Id inside,
                          bool writes) const;
    /// Emits a pointer to `pointee` at an address. With an `array_stride`, it points into an array.
    Id pointer_at(WideBuilder& code, Id address, const Pointee& pointee,
                  std::uint32_t array_stride = 0);
    /// Finds or adds a struct whose only member is the pointee or an array of it. A pointer type
    /// cannot carry the pointee's decorations, but a member can.
    Id wrapper_of(const Pointee& pointee, std::uint32_t array_stride);

    /// Does the work of `rewrite` for the load or the store of a cooperative matrix.
    bool rewrite_matrix(Position access, const BufferPointer& pointer,
                        const AddressedBuffer* buffer);
    /// Emits a pointer to the item at `index` of a buffer's tail, which is taken for an array of
    /// the pointer's type. `element` chooses from an array of descriptors, or is 0.
    Id pointer_in_tail(WideBuilder& code, const BufferPointer& pointer,
                       const AddressedBuffer& buffer, Id element, Id index);

    Module* module_;
    AddressTable* table_;
    Id variable_;
    /// Whether an address becomes a pointer by way of a 64-bit integer.
    bool converts_from_int64_ = false;
    std::map<std::pair<Pointee, std::uint32_t>, Id> wrappers_;
    /// The variables that view tails, by the buffer's own variable and the wrapper of the elements.
    std::map<std::pair<Id, Id>, Id> tails_;
};

}  // namespace pumice::spirv
