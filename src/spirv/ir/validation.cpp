#include "spirv/ir/validation.hpp"

#include <spirv-tools/libspirv.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <optional>
#include <unordered_map>

#include "pumice/error.hpp"
#include "spirv/ir/instructions.hpp"
#include "support/numbers/byte_order.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"

namespace pumice::spirv {
namespace {

constexpr std::uint32_t max_module_type_depth = 255;
constexpr std::uint64_t max_type_nodes = 1 << 20;
constexpr std::uint64_t max_grouped_decorations = 1 << 18;
constexpr std::uint64_t max_varying_leaves = 1 << 16;

/// A scan of the raw words that runs before the validator. It rejects small modules whose nested
/// types or decoration groups would take the validator, or pumice, unbounded time or memory.
class SizeCheck {
public:
    explicit SizeCheck(std::string_view name) : name_(name) {}

    void run(std::span<const std::uint32_t> words) {
        words = words.subspan(std::min(header_words, words.size()));
        while (!words.empty()) {
            const std::size_t count = words[0] >> spv::WordCountShift;
            if (count == 0 || count > words.size()) return;  // For the validator to report.
            const auto op = static_cast<spv::Op>(words[0] & spv::OpCodeMask);
            if (count > 2) {
                add_type(op, words[1], words.subspan(2, count - 2));
                add_decoration(op, words[1], count - 2);
            }
            if (count > 3 && op == spv::Op::OpConstant) lengths_[words[2]] = words[3];
            words = words.subspan(count);
        }
    }

private:
    /// How large a type is when it is expanded as a tree.
    struct Size {
        std::uint32_t depth = 0;
        std::uint64_t nodes = 1;
        /// The number of scalars, vectors and matrices, counting every array element. It saturates
        /// just above `max_varying_leaves`.
        std::uint64_t leaves = 1;
    };

    /// Limits a type's depth and node count, since tools walk types recursively and revisit shared
    /// parts.
    void add_type(spv::Op op, Id type, std::span<const Id> parts) {
        if (op < spv::Op::OpTypeArray || op > spv::Op::OpTypePointer) return;
        Size size;
        for (const Id part : parts.subspan(op == spv::Op::OpTypePointer ? 1 : 0)) {
            size.depth = std::max(size.depth, sizes_[part].depth + 1);
            size.nodes += sizes_[part].nodes;
        }
        if (size.depth > max_module_type_depth || size.nodes > max_type_nodes) {
            throw LimitError(text::cat(name_, " has a type that nests more than ",
                                       max_module_type_depth, " deep or has more than ",
                                       max_type_nodes, " parts. Simplify it."));
        }
        size.leaves = std::clamp<std::uint64_t>(leaves_of(op, parts), 1, max_varying_leaves + 1);
        if (op == spv::Op::OpTypePointer && parts.size() > 1) check_varying(parts[0], parts[1]);
        sizes_[type] = size;
    }

    std::uint64_t leaves_of(spv::Op op, std::span<const Id> parts) {
        if (op == spv::Op::OpTypeArray && parts.size() > 1) {
            return sizes_[parts[0]].leaves * std::max(lengths_[parts[1]], 1U);
        }
        std::uint64_t leaves = 0;
        if (op == spv::Op::OpTypeStruct) {
            for (const Id part : parts) leaves += sizes_[part].leaves;
        }
        return leaves;
    }

    /// Limits the size of a stage's input or output, since the validator lists each of its
    /// locations.
    void check_varying(std::uint32_t storage, Id type) {
        using enum spv::StorageClass;
        if (storage != word(Input) && storage != word(Output)) return;
        if (sizes_[type].leaves <= max_varying_leaves) return;
        throw LimitError(text::cat(name_, " has an input or output of more than ",
                                   max_varying_leaves, " values, the limit. Use a buffer."));
    }

    /// Limits what decoration groups expand to: each target gets a copy of each decoration.
    void add_decoration(spv::Op op, Id target, std::uint64_t operands) {
        using enum spv::Op;
        if (op == OpDecorate || op == OpDecorateId || op == OpDecorateString)
            ++decoration_counts_[target];
        if (op != OpGroupDecorate && op != OpGroupMemberDecorate) return;
        grouped_ += decoration_counts_[target] * (op == OpGroupDecorate ? operands : operands / 2);
        if (grouped_ > max_grouped_decorations) {
            throw LimitError(text::cat(name_, " has decoration groups that stand for more than ",
                                       max_grouped_decorations, " decorations, the limit."));
        }
    }

    std::string_view name_;
    std::unordered_map<Id, Size> sizes_;
    std::unordered_map<Id, std::uint32_t> lengths_;
    std::unordered_map<Id, std::uint64_t> decoration_counts_;
    std::uint64_t grouped_ = 0;
};

/// Runs SPIRV-Tools' validator, and returns its message, or nothing if the module is valid.
std::optional<std::string> validation_error(std::span<const std::uint32_t> words,
                                            bool scalar_layout) {
    const std::unique_ptr<spv_context_t, void (*)(spv_context)> context(
        spvContextCreate(SPV_ENV_VULKAN_1_3), spvContextDestroy);
    const std::unique_ptr<spv_validator_options_t, void (*)(spv_validator_options)> options(
        spvValidatorOptionsCreate(), spvValidatorOptionsDestroy);
    // Every Vulkan 1.2 device supports relaxed block layout and standard uniform buffer layout.
    spvValidatorOptionsSetRelaxBlockLayout(options.get(), true);
    spvValidatorOptionsSetUniformBufferStandardLayout(options.get(), true);
    spvValidatorOptionsSetScalarBlockLayout(options.get(), scalar_layout);
    spvValidatorOptionsSetWorkgroupScalarBlockLayout(options.get(), scalar_layout);
    // Friendly names cost time, and only the message of the attempt with scalar layout is shown.
    spvValidatorOptionsSetFriendlyNames(options.get(), scalar_layout);

    spv_const_binary_t binary{words.data(), words.size()};
    spv_diagnostic found = nullptr;
    const spv_result_t result =
        spvValidateWithOptions(context.get(), options.get(), &binary, &found);
    const std::unique_ptr<spv_diagnostic_t, void (*)(spv_diagnostic)> diagnostic(
        found, spvDiagnosticDestroy);
    if (result == SPV_SUCCESS) return {};
    std::string message = text::valid_utf8(diagnostic ? diagnostic->error : "no cause given");
    message.erase(message.find_last_not_of('\n') + 1);
    return message;
}

/// Rejects entry point names that are not UTF-8. The validator accepts any bytes, but pumice passes
/// the name to the driver as text.
void check_entry_names(const Module& module, std::string_view name) {
    for (const Instruction& it : module.entry_points) {
        const std::string entry = it.string(2);
        if (std::memcmp(entry.data(), &it.operands[2], entry.size()) == 0) continue;
        throw CompileError(text::cat(name, ": error: the name of the entry point '", entry,
                                     "' is not UTF-8. Compile the module again."));
    }
}

}  // namespace

bool validate(std::span<const std::uint32_t> words, std::string_view name) {
    if (words.size_bytes() > max_module_bytes) {
        throw LimitError(text::cat(name, " is ", text::byte_count(words.size_bytes()),
                                   " of SPIR-V, but the limit is ",
                                   text::byte_count(max_module_bytes), "."));
    }
    SizeCheck(name).run(words);
    if (!validation_error(words, false)) return false;
    if (const auto fault = validation_error(words, true)) {
        throw CompileError(text::cat(name, ": error: not valid SPIR-V for Vulkan: ", *fault));
    }
    return true;
}

std::string_view validator_version() { return spvSoftwareVersionDetailsString(); }

bool is_module(std::string_view bytes) {
    return bytes.starts_with("\x03\x02\x23\x07") || bytes.starts_with("\x07\x23\x02\x03");
}

Words words_of(std::string_view bytes, std::string_view name) {
    if (!is_module(bytes)) {
        throw CompileError(text::cat(name,
                                     ": error: not a SPIR-V module, which starts with the number "
                                     "0x07230203. Give source code as text."));
    }
    if (bytes.size() % 4 != 0 || bytes.size() < header_words * 4) {
        throw CompileError(text::cat(name,
                                     ": error: the SPIR-V is cut short or damaged: ", bytes.size(),
                                     " bytes are not a header and whole words. Compile it again."));
    }
    Words words(bytes.size() / 4);
    std::memcpy(words.data(), bytes.data(), bytes.size());
    if (words[0] != spv::MagicNumber) {
        for (std::uint32_t& it : words) it = byteswap(it);
    }
    return words;
}

Module load(std::span<const std::uint32_t> words, std::string_view name) {
    validate(words, name);
    Module module(words);
    // Validate again if decoration groups were expanded, since the validator checks grouped
    // decorations less strictly than plain ones.
    const Words expanded = module.words();
    if (!std::ranges::equal(expanded, words)) validate(expanded, name);
    check_entry_names(module, name);
    return module;
}

}  // namespace pumice::spirv
