#include "spirv/passes/naga/subgroup_size.hpp"

#include <algorithm>
#include <bit>
#include <string>

#include "pumice/error.hpp"
#include "spirv/ir/entry.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;

constexpr std::string_view constant_prefix = "pumice_hidden_subgroup_size_";

/// Returns the operands of the OpSourceExtension that is the note.
Words note_for(std::uint32_t size) { return string_words(text::cat("@subgroup_size(", size, ")")); }

}  // namespace

void note_subgroup_size(Module& module, std::string_view shader) {
    if (module.entry_points.size() != 1) return;
    const Instruction& entry = module.entry_points.front();
    const std::string name = text::cat(constant_prefix, entry.string(2));
    const auto named = std::ranges::find_if(module.debug, [&](const Instruction& it) {
        return it.op == OpName && it.string(1) == name;
    });
    if (named == module.debug.end()) return;
    const auto size = static_cast<std::uint32_t>(module.literal((*named)[0]).value_or(0));
    const std::string subject =
        text::cat(shader, ": error: the @subgroup_size of '", entry.string(2), "' is ",
                  static_cast<std::int32_t>(size));
    if (!std::has_single_bit(size)) throw CompileError(subject + ", but must be a power of two.");
    const auto shape = workgroup_size_of(module, entry[1]);
    const std::uint64_t threads = std::uint64_t{shape[0]} * shape[1] * shape[2];
    if (threads % size != 0) {
        throw CompileError(text::cat(subject, ", but its workgroup has ", threads,
                                     " threads. Make that a multiple of ", size, "."));
    }
    module.insert(module.debug, module.debug.begin(), {OpSourceExtension, 0, 0, note_for(size)});
}

std::uint32_t noted_subgroup_size(std::span<const std::uint32_t> code) {
    // This runs for every kernel, so it reads the words without parsing the module.
    constexpr std::size_t header_words = 5;
    for (std::size_t at = header_words; at < code.size();) {
        const auto op = static_cast<spv::Op>(code[at] & spv::OpCodeMask);
        const std::size_t count = code[at] >> spv::WordCountShift;
        if (op == OpFunction || count == 0 || count > code.size() - at) break;
        for (std::uint32_t size = 1; op == OpSourceExtension && size != 0; size <<= 1U) {
            if (std::ranges::equal(code.subspan(at + 1, count - 1), note_for(size))) return size;
        }
        at += count;
    }
    return 0;
}

}  // namespace pumice::spirv
