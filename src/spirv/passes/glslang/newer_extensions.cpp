#include "spirv/passes/glslang/newer_extensions.hpp"

#include <algorithm>
#include <bit>
#include <string>
#include <vector>

#include "pumice/error.hpp"
#include "spirv/ir/instructions.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

// The SPIR-V headers may be too old to name these.
constexpr std::string_view decode_vector_extension = "SPV_NV_cooperative_matrix_decode_vector";
constexpr std::uint32_t decode_vector_capability = 5447, decode_vector_operand = 4;

/// Removes DecodeVectorFunc, which is the last, from the words that follow the opcode of an
/// OpCooperativeMatrixLoadTensorNV.
void remove_vector_function(Words& operands) {
    using Access = spv::MemoryAccessMask;
    constexpr std::size_t memory_mask = 5;
    constexpr std::uint32_t with_operand = word(Access::Aligned) |
                                           word(Access::MakePointerAvailable) |
                                           word(Access::MakePointerVisible);
    std::uint32_t& tensor_mask =
        operands.at(memory_mask + 1 + std::popcount(operands.at(memory_mask) & with_operand));
    if ((tensor_mask & decode_vector_operand) == 0) return;
    tensor_mask &= ~decode_vector_operand;
    operands.pop_back();
}

}  // namespace

Module parse_glslang_output(const Words& words, std::string_view shader) {
    Words kept(words.begin(), words.begin() + header_words);
    std::vector<std::string> extensions;
    Instruction it;
    for (std::span rest = std::span(words).subspan(header_words); !rest.empty();) {
        // The count overflows in an instruction that is too long, which the parser reports.
        const std::span own =
            rest.first(std::clamp<std::size_t>(rest[0] >> spv::WordCountShift, 1, rest.size()));
        rest = rest.subspan(own.size());
        it.op = static_cast<spv::Op>(own[0] & spv::OpCodeMask);
        it.operands.assign(own.begin() + 1, own.end());
        if (it.op == OpCapability && it[0] == decode_vector_capability) continue;
        if (it.op == OpExtension && it.string(0) == decode_vector_extension) continue;
        if (it.op == OpExtension) extensions.push_back(it.string(0));
        if (it.op == OpCooperativeMatrixLoadTensorNV) remove_vector_function(it.operands);
        kept.push_back(word(it.op) | static_cast<std::uint32_t>(it.operands.size() + 1)
                                         << spv::WordCountShift);
        kept.insert(kept.end(), it.operands.begin(), it.operands.end());
    }
    try {
        return Module(kept);
    } catch (const CompileError&) {
        if (extensions.empty()) throw;
        throw CompileError(text::cat(shader, ": error: this needs ", text::join(extensions),
                                     ", of which one is newer than pumice's SPIR-V validator. Do "
                                     "without it, or build pumice with a newer SPIRV-Tools."));
    }
}

}  // namespace pumice::spirv
