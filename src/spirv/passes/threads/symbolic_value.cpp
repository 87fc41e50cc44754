#include "spirv/passes/threads/symbolic_value.hpp"

#include <spirv/unified1/GLSL.std.450.h>

#include <algorithm>
#include <utility>

#include "spirv/passes/naga/index_guards.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using Operands = std::span<const SymbolicValue>;

/// The most parts, at all levels together, that are tracked in one value.
constexpr std::size_t max_parts = 64;

std::size_t count_parts(const SymbolicValue& value) {
    std::size_t count = value.parts.size();
    for (const SymbolicValue& part : value.parts) count += count_parts(part);
    return count;
}

/// Returns the number of components of a vector type, and 1 for any other type.
std::uint64_t component_count(const Instruction& type) {
    return type.op == OpTypeVector ? type[1] : 1;
}

/// Returns the width of an integer or of a vector's integers, and 0 for any other type.
std::uint32_t integer_width(const Module& module, const Instruction& type) {
    if (type.op == OpTypeVector) return integer_width(module, module[type[0]]);
    return type.op == OpTypeInt ? type[0] : 0;
}

/// Returns the components of the operands, which are scalars and vectors, one after another.
std::vector<SymbolicValue> components_of(const Module& module, const Instruction& it,
                                         Operands operands, ReadGraph& graph) {
    std::vector<SymbolicValue> components;
    for (std::size_t at = 0; at < operands.size(); ++at) {
        const Instruction& type = module.type_of(it[at]);
        for (std::uint64_t index = 0; index < component_count(type); ++index) {
            components.push_back(type.op == OpTypeVector ? part_of(operands[at], {&index, 1}, graph)
                                                         : operands[at]);
        }
    }
    return components;
}

/// Returns whether the instruction limits a number to a range, or takes its sign.
bool is_limiter(const Instruction& it) {
    return it.op == OpExtInst &&
           ((it[1] >= GLSLstd450FMin && it[1] <= GLSLstd450SClamp) ||
            (it[1] >= GLSLstd450NMin && it[1] <= GLSLstd450NClamp) || it[1] == GLSLstd450FSign ||
            it[1] == GLSLstd450SSign || it[1] == GLSLstd450SmoothStep);
}

/// Returns a result of which only the reads are known.
SymbolicValue unknown_result(const Instruction& it, Operands operands, ReadGraph& graph) {
    // Either side of `&&` or `||` can make the other irrelevant, as in `a[i] > 0 && i < n`.
    if (it.op == OpLogicalAnd || it.op == OpLogicalOr || it.op == OpAny || it.op == OpAll)
        return SymbolicValue::conditional();
    if (it.op == OpSelect) {
        return {.reads = flattened(operands[0], graph).reads, .is_conditional = true};
    }
    ReadGraph::Node conditional_reads = 0;
    SymbolicValue result{.is_conditional = it.op == OpExtInst && it[1] == GLSLstd450Step};
    for (const SymbolicValue& operand : operands) {
        const SymbolicValue flat = flattened(operand, graph);
        result.reads = graph.join(result.reads, flat.reads);
        result.is_conditional |= flat.is_conditional;
        if (flat.is_conditional) conditional_reads = graph.join(conditional_reads, flat.reads);
    }
    // This may be a guard with no comparison, as in `a[i] * clamp(n - i, 0, 1)`.
    if (result.reads == 0 && is_limiter(it)) result.is_conditional = true;
    const bool may_mask = it.op == OpIMul || it.op == OpFMul || it.op == OpBitwiseAnd ||
                          it.op == OpVectorTimesScalar || it.op == OpMatrixTimesScalar ||
                          it.op == OpDot || it.op == OpExtInst;
    if (may_mask && result.is_conditional) result.reads = conditional_reads;
    return result;
}

/// Applies an operation to integers of at least 32 bits, or to one component of vectors of them.
SymbolicValue integer_result(const Instruction& it, Operands operands, ReadGraph& graph) {
    SymbolicValue result = unknown_result(it, operands, graph);
    const std::optional<Affine>& a = operands.front().number;
    const std::optional<Affine>& b = operands.back().number;
    if (!a || !b) return result;
    if (it.op == OpBitcast) {
        result.number = a;
    } else if (it.op == OpUConvert || it.op == OpSConvert) {
        if (a->is_never_negative()) result.number = a;
    } else if (it.op == OpSNegate) {
        result.number = apply_operation(OpISub, {}, *a);
    } else if (operands.size() == 2) {
        result.number = apply_operation(it.op, *a, *b);
    }
    return result;
}

/// Returns whether an instruction takes one or two integers, or vectors of them, and gives a result
/// of the same shape and of at least 32 bits.
bool is_integer_operation(const Module& module, const Instruction& it) {
    const Instruction& type = module[it.type];
    const auto is_alike = [&](Id operand) {
        const Instruction* own = module.find(module[operand].type);
        return own != nullptr && integer_width(module, *own) != 0 &&
               component_count(*own) == component_count(type);
    };
    const std::size_t count = it.operands.size();
    return integer_width(module, type) >= 32 && count >= 1 && count <= 2 &&
           count == it.id_operands.size() && std::ranges::all_of(it.operands, is_alike);
}

SymbolicValue componentwise_result(const Instruction& it, std::uint64_t count, Operands operands,
                                   ReadGraph& graph) {
    SymbolicValue result;
    for (std::uint64_t index = 0; index < count; ++index) {
        std::vector<SymbolicValue> components;
        for (const SymbolicValue& operand : operands)
            components.push_back(part_of(operand, {&index, 1}, graph));
        result.parts.push_back(integer_result(it, components, graph));
    }
    return result;
}

}  // namespace

ReadGraph::Node ReadGraph::leaf(std::size_t read) {
    entries_.push_back({.read = read});
    return entries_.size() - 1;
}

ReadGraph::Node ReadGraph::join(Node a, Node b) {
    if (a == 0 || b == 0 || a == b) return std::max(a, b);
    entries_.push_back({.left = a, .right = b});
    return entries_.size() - 1;
}

std::vector<std::size_t> ReadGraph::take(Node node) {
    std::vector<std::size_t> reads;
    for (std::vector<Node> pending{node}; !pending.empty();) {
        const Entry entry = std::exchange(entries_[pending.back()], {});
        pending.pop_back();
        if (entry.read) reads.push_back(*entry.read);
        if (entry.left != 0) pending.insert(pending.end(), {entry.right, entry.left});
    }
    return reads;
}

SymbolicValue flattened(const SymbolicValue& value, ReadGraph& graph) {
    SymbolicValue result{.reads = value.reads, .is_conditional = value.is_conditional};
    for (const SymbolicValue& part : value.parts) {
        const SymbolicValue flat = flattened(part, graph);
        result.reads = graph.join(result.reads, flat.reads);
        result.is_conditional |= flat.is_conditional;
    }
    return result;
}

SymbolicValue part_of(const SymbolicValue& whole, IndexPath path, ReadGraph& graph) {
    if (path.empty()) return whole;
    // Indexing a local array is another way to select.
    if (path[0] == dynamic_index && !whole.parts.empty()) return SymbolicValue::conditional();
    SymbolicValue part;
    if (path[0] < whole.parts.size()) part = part_of(whole.parts[path[0]], path.subspan(1), graph);
    part.reads = graph.join(part.reads, whole.reads);
    part.is_conditional |= whole.is_conditional;
    return part;
}

void set_part(SymbolicValue& whole, IndexPath path, SymbolicValue part, ReadGraph& graph) {
    if (path.empty()) {
        whole = std::move(part);
        return;
    }
    if (path[0] < max_parts) {
        if (path[0] >= whole.parts.size()) whole.parts.resize(path[0] + 1);
        set_part(whole.parts[path[0]], path.subspan(1), std::move(part), graph);
    }
    if (path[0] >= max_parts || count_parts(whole) > max_parts)
        whole = SymbolicValue::conditional();
}

SymbolicValue evaluate(const Module& module, const Instruction& it, Operands operands,
                       ReadGraph& graph) {
    const Instruction& type = module[it.type];
    const std::vector<std::uint64_t> literals(it.operands.begin() + std::ssize(operands),
                                              it.operands.end());
    SymbolicValue result;
    if (it.op == OpCopyObject || it.op == OpCopyLogical) return operands[0];
    if (it.op == OpSelect && is_index_guard(module, it.result)) return operands[1];
    if (it.op == OpCompositeExtract) return part_of(operands[0], literals, graph);
    if (it.op == OpCompositeInsert) {
        result = operands[1];
        set_part(result, literals, operands[0], graph);
    } else if (it.op == OpVectorShuffle) {
        const std::vector<SymbolicValue> all = components_of(module, it, operands, graph);
        for (const std::uint64_t index : literals)
            result.parts.push_back(index < all.size() ? all[index] : SymbolicValue());
    } else if (it.op == OpCompositeConstruct || it.op == OpConstantComposite) {
        result.parts = type.op == OpTypeVector ? components_of(module, it, operands, graph)
                                               : std::vector(operands.begin(), operands.end());
    } else if (!is_integer_operation(module, it)) {
        result = unknown_result(it, operands, graph);
    } else if (type.op == OpTypeVector) {
        result = componentwise_result(it, type[1], operands, graph);
    } else {
        result = integer_result(it, operands, graph);
    }
    return count_parts(result) > max_parts ? SymbolicValue::conditional() : result;
}

}  // namespace pumice::spirv
