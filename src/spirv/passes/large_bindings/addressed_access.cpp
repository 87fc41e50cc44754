#include "spirv/passes/large_bindings/addressed_access.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <set>

#include "spirv/ir/instructions.hpp"
#include "spirv/passes/rewriting.hpp"
#include "support/checked.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using spv::Decoration;
using spv::StorageClass;
using Mask = spv::MemoryAccessMask;

/// The address table is declared as an array of vectors of four words.
constexpr std::size_t vector_size = 16;
static_assert(sizeof(AddressHeader) == vector_size && sizeof(AddressRow) == 2 * vector_size);

/// Makes the memory operands at position `at` state an alignment, as an access through a device
/// address must. Returns the position after them.
std::size_t set_alignment(Words& operands, std::size_t at, std::uint32_t alignment) {
    if (operands.size() == at) operands.push_back(0);
    if ((operands[at] & word(Mask::Aligned)) == 0)
        operands.insert(operands.begin() + static_cast<std::ptrdiff_t>(at) + 1, alignment);
    operands[at] |= word(Mask::Aligned);
    operands[at + 1] = alignment;
    const Mask with_operand = Mask::Aligned | Mask::MakePointerAvailable | Mask::MakePointerVisible;
    return at + 1 + std::popcount(operands[at] & word(with_operand));
}

/// Returns the capabilities for arithmetic on the 8- and 16-bit types that the module only stores.
std::set<spv::Capability> missing_arithmetic(const Module& module) {
    using enum spv::Capability;
    std::set<spv::Capability> missing;
    for (const Instruction& it : module.globals) {
        if (it.op == OpTypeInt && it[0] < 32) missing.insert(it[0] == 8 ? Int8 : Int16);
        if (it.op == OpTypeFloat && it[0] == 16) missing.insert(Float16);
    }
    std::erase_if(missing, [&](spv::Capability it) { return module.has(it); });
    return missing;
}

}  // namespace

AddressedAccess::AddressedAccess(Module& module, AddressTable& table)
    : module_(&module),
      table_(&table),
      variable_(add_uniform_table(module, table.binding, 1 + (2 * table.buffers.size()))) {
    // The validator rejects an OpBitcast to a pointer to a type that may only be stored.
    std::set<spv::Capability> needed = missing_arithmetic(module);
    converts_from_int64_ = !needed.empty() && table.has_int64;
    if (converts_from_int64_) needed = {spv::Capability::Int64};
    for (const spv::Capability capability : needed) module.require(capability);
}

Wide AddressedAccess::from_row(WideBuilder& code, Id row, std::size_t offset) const {
    const Id at = code.calculate(OpIAdd, code.calculate(OpIMul, row, code.number(2)),
                                 code.number(1 + (offset / vector_size)));
    const Id type =
        module_->pointer_type(StorageClass::Uniform, module_->vector_type(module_->uint_type(), 4));
    const Id words = code.load(code.emit(OpAccessChain, type, {variable_, code.number(0), at}));
    return code.wide_at(words, static_cast<std::uint32_t>(offset % vector_size / 4));
}

Wide AddressedAccess::length(WideBuilder& code, const BufferPointer& block) const {
    const Wide length = from_row(code, block.row, offsetof(AddressRow, length));
    return {code.select(block.is_valid, length.low, code.number(0)),
            code.select(block.is_valid, length.high, code.number(0))};
}

Id AddressedAccess::is_inside(WideBuilder& code, const BufferPointer& pointer,
                              const Wide& extent) const {
    // Adding the extent to the offset could wrap around. Subtracting it from the size can also be
    // done once for all invocations.
    const Wide size = from_row(code, pointer.row, offsetof(AddressRow, size));
    const Id has_room = code.negation(code.is_less(size, extent));
    const Id is_beyond = code.is_less(code.subtract(size, extent), pointer.offset);
    return code.both(code.both(pointer.is_valid, has_room), code.negation(is_beyond));
}

Id AddressedAccess::address_or_scratch(WideBuilder& code, const BufferPointer& pointer, Id inside,
                                       bool writes) const {
    const Wide start = from_row(code, pointer.row, offsetof(AddressRow, address));
    const Id address = code.pair(code.add(start, pointer.offset));
    const std::uint32_t at =
        writes ? offsetof(AddressHeader, sink) : offsetof(AddressHeader, zeros);
    const Wide scratch = code.wide_at(code.load(code.access(variable_, {0, 0})), at / 4);
    return code.select(inside, address, code.pair(scratch));
}

Id AddressedAccess::wrapper_of(const Pointee& pointee, std::uint32_t array_stride) {
    Module& module = *module_;
    Id& wrapper = wrappers_[{pointee, array_stride}];
    if (wrapper != 0) return wrapper;
    Id member = pointee.strided_in != 0 ? pointee.strided_in : pointee.type;
    if (array_stride != 0) {
        member = module.type(OpTypeRuntimeArray, {member});
        module.decorate(member, Decoration::ArrayStride, {array_stride});
    }
    wrapper = module.type(OpTypeStruct, {member});
    if (array_stride != 0) module.decorate(wrapper, Decoration::Block);
    module.decorate_member(wrapper, 0, Decoration::Offset, {0});
    while (is_array(module[member])) member = module[member][0];
    if (module[member].op == OpTypeMatrix) {
        module.decorate_member(wrapper, 0, Decoration::MatrixStride, {pointee.matrix_stride});
        module.decorate_member(wrapper, 0,
                               pointee.is_row_major ? Decoration::RowMajor : Decoration::ColMajor);
    }
    if (pointee.is_coherent) module.decorate_member(wrapper, 0, Decoration::Coherent);
    if (pointee.is_volatile) module.decorate_member(wrapper, 0, Decoration::Volatile);
    return wrapper;
}

Id AddressedAccess::pointer_at(WideBuilder& code, Id address, const Pointee& pointee,
                               std::uint32_t array_stride) {
    const Id type = module_->pointer_type(StorageClass::PhysicalStorageBuffer,
                                          wrapper_of(pointee, array_stride));
    if (converts_from_int64_) address = code.bitcast(module_->type(OpTypeInt, {64, 0}), address);
    const Id wrapper =
        code.emit(converts_from_int64_ ? OpConvertUToPtr : OpBitcast, type, {address});
    // A strided column is the first column of a matrix that starts where it does.
    const bool is_nested = array_stride != 0 || pointee.strided_in != 0;
    return code.access(wrapper, Words(is_nested ? 2 : 1, 0));
}

bool AddressedAccess::rewrite(Position access, std::size_t operand, const BufferPointer& pointer,
                              const AddressedBuffer* buffer) {
    Instruction& it = *access;
    if (it.op == OpCooperativeMatrixLoadKHR || it.op == OpCooperativeMatrixStoreKHR)
        return rewrite_matrix(access, pointer, buffer);
    // The extended instructions that take a pointer are modf and frexp.
    if (it.op != OpLoad && it.op != OpStore && it.op != OpCopyMemory && it.op != OpExtInst &&
        !is_atomic(it)) {
        return false;
    }
    const bool writes =
        it.op == OpCopyMemory ? operand == 0 : it.op != OpLoad && it.op != OpAtomicLoad;
    const auto [extent, scalar_size] = footprint_of(*module_, pointer.pointee);
    table_->scratch_size = std::max(table_->scratch_size, extent);

    WideBuilder code(*module_, access);
    const Id inside = is_inside(code, pointer, code.wide(extent));
    it.operands[operand] =
        pointer_at(code, address_or_scratch(code, pointer, inside, writes), pointer.pointee);
    if (it.op == OpLoad || it.op == OpStore) {
        set_alignment(it.operands, writes ? 2 : 1, std::max(pointer.alignment, scalar_size));
    } else if (it.op == OpCopyMemory) {
        // The target and the source may share their memory operands, or each have its own.
        const std::size_t second = set_alignment(it.operands, 2, scalar_size);
        if (second < it.operands.size()) set_alignment(it.operands, second, scalar_size);
    } else if (is_atomic(it) && writes && it.result != 0) {
        // The sink's contents must not show. A loop that swaps until it sees the zero that it has
        // read would never end.
        const Id old = code.emit(it.op, it.type, it.operands);
        Module::replace(it, code.select(inside, old, module_->constant(OpConstantNull, it.type)));
    }
    return true;
}

Id AddressedAccess::pointer_in_tail(WideBuilder& code, const BufferPointer& pointer,
                                    const AddressedBuffer& buffer, Id element, Id index) {
    Module& module = *module_;
    const auto stride = static_cast<std::uint32_t>(footprint_of(module, pointer.pointee).extent);
    const Id block = wrapper_of(pointer.pointee, stride);
    Id& tail = tails_[{pointer.variable, block}];
    if (tail == 0) {
        std::uint32_t count = 0;
        for (const AddressedBuffer& it : table_->buffers) {
            if (it.binding == buffer.binding) count = std::max(count, it.element + 1);
        }
        const Id type =
            element != 0 ? module.type(OpTypeArray, {block, code.number(count)}) : block;
        tail = module.add_variable(StorageClass::StorageBuffer, type);
        module.decorate(tail, Decoration::DescriptorSet, {0});
        module.decorate(tail, Decoration::Binding, {buffer.binding});
    }
    Words chain{tail, code.number(0), index};
    if (element != 0) chain.insert(chain.begin() + 1, element);
    return code.emit(OpAccessChain,
                     module.pointer_type(StorageClass::StorageBuffer, pointer.pointee.type), chain);
}

bool AddressedAccess::rewrite_matrix(Position access, const BufferPointer& pointer,
                                     const AddressedBuffer* buffer) {
    Module& module = *module_;
    Instruction& it = *access;
    const bool writes = it.op == OpCooperativeMatrixStoreKHR;
    const std::size_t stride_at = writes ? 3 : 2;
    const std::uint64_t order = module.literal(it[stride_at - 1]).value_or(UINT32_MAX);
    if (order > 1 || it.operands.size() <= stride_at) return false;

    // In memory the matrix is `lines` rows or columns, whose stride counts the pointer's type.
    const Instruction& matrix = writes ? module.type_of(it[1]) : module[it.type];
    const std::uint64_t lines = module.literal(matrix[2 + order]).value_or(1);
    const std::uint64_t line_size =
        module.literal(matrix[3 - order]).value_or(1) * (module[matrix[0]][0] / 8);
    const auto [item_size, scalar_size] = footprint_of(module, pointer.pointee);
    const auto unit = static_cast<std::uint32_t>(item_size);
    if (!std::has_single_bit(unit)) return false;
    const std::uint64_t packed_stride = divide_up(line_size, unit);
    table_->scratch_size = std::max(table_->scratch_size, lines * packed_stride * unit);

    WideBuilder code(module, access);
    const Id stride = code.to_words(it[stride_at])[0];
    const Wide last_line =
        code.multiply({stride, code.number(0)}, static_cast<std::uint32_t>((lines - 1) * unit));
    const Id inside = is_inside(code, pointer, code.add(last_line, code.wide(line_size)));
    const Id address = address_or_scratch(code, pointer, inside, writes);
    const Id safe_stride = code.select(inside, stride, code.number(packed_stride));
    Words operands = it.operands;
    set_alignment(operands, stride_at + 1, std::max(pointer.alignment, scalar_size));
    if (!table_->clips_matrices || buffer == nullptr) {
        operands[0] = pointer_at(code, address, pointer.pointee, unit);
        operands[stride_at] = safe_stride;
        it.operands = operands;
        return true;
    }

    // A branch needs a function of its own. It is uniform, as all operands of the access must be.
    const Wide in_tail = code.subtract(
        pointer.offset, from_row(code, pointer.row, offsetof(AddressRow, tail_offset)));
    const Id is_clipped = code.both(code.both(pointer.is_valid, code.negation(inside)),
                                    code.is_less(in_tail, code.wide(std::uint64_t{1} << 31U)));
    const Id index = code.calculate(OpUDiv, in_tail.low, code.number(unit));
    const Id element = pointer.element != 0 ? pointer.element : code.number(0);
    Words arguments{is_clipped, element, index, stride, address, safe_stride};
    if (writes) arguments.push_back(it[1]);
    Words types;
    for (const Id argument : arguments) types.push_back(module[argument].type);

    const Id function = module.new_id();
    const Id result_type = writes ? module.type(OpTypeVoid) : it.type;
    WideBuilder body(module);
    const Words given = body.begin_function(function, result_type, types);
    const auto finish_with = [&](Id start, Id line_stride) {
        operands[0] = start;
        if (writes) operands[1] = given.back();
        operands[stride_at] = line_stride;
        const Id loaded = body.emit(it.op, it.type, operands);
        if (!writes) body.emit(OpReturnValue, 0, {loaded});
    };
    body.return_if(given[0], [&] {
        const Id chosen = pointer.element != 0 ? given[1] : 0;
        finish_with(pointer_in_tail(body, pointer, *buffer, chosen, given[2]), given[3]);
    });
    finish_with(pointer_at(body, given[4], pointer.pointee, unit), given[5]);
    if (writes) body.emit(OpReturn);
    body.emit(OpFunctionEnd);

    arguments.insert(arguments.begin(), function);
    const Id result = code.emit(OpFunctionCall, result_type, arguments);
    if (writes) {
        it = {OpNop};
    } else {
        Module::replace(it, result);
    }
    return true;
}

}  // namespace pumice::spirv
