// The device side of a shader's printf: each call becomes code that appends a message to a buffer.
// print_format.hpp is the host side.

#include <map>

#include "pumice/error.hpp"
#include "spirv/ir/instructions.hpp"
#include "spirv/ir/source_line.hpp"
#include "spirv/passes/probes/instrumentation.hpp"
#include "support/text.hpp"

namespace pumice::spirv {
namespace {

using enum spv::Op;
using Kind = PrintArgument::Kind;

PrintArgument argument_of(const Module& module, Id value) {
    if (module[value].op == OpString) {
        return {.kind = Kind::string, .text = module[value].string(0)};
    }
    const Instruction* type = module.find(module[value].type);
    if (type == nullptr || module[value].op == OpFunction) return {};
    std::uint32_t components = 1;
    if (type->op == OpTypeVector) {
        components = (*type)[1];
        type = &module[(*type)[0]];
    }
    if (type->op == OpTypeBool) return {Kind::boolean, 32, components};
    if (type->op == OpTypeFloat) return {Kind::real, (*type)[0], components};
    if (type->op == OpTypeInt) {
        return {(*type)[1] != 0 ? Kind::sint : Kind::uint, (*type)[0], components};
    }
    return {is_device_address(*type) ? Kind::pointer : Kind::other, 64, components};
}

/// Emits the function that appends a message to the buffer. It has `words` parameters: the index of
/// the format, then the words of the arguments.
void write_appender(Instrumentation& instrumentation, Id buffer, Id function, std::size_t words) {
    Module& module = instrumentation.module;
    PassBuilder code(module);
    Words message =
        code.begin_function(function, module.type(OpTypeVoid), Words(words, module.uint_type()));
    code.return_if(instrumentation.is_outside_report_range(code));
    message.insert(message.begin(), instrumentation.setting(code, offsetof(ProbeSettings, kernel)));

    const Id room = instrumentation.setting(code, offsetof(ProbeSettings, print_words));
    const auto drop_unless_room = [&](Id start) {
        code.return_if(code.compare(OpUGreaterThanEqual, start, room), [&] {
            const Id before =
                code.atomic(OpAtomicIIncrement,
                            code.word_at_byte(buffer, offsetof(PrintHeader, dropped_low)), {});
            code.return_if(code.compare(OpINotEqual, before, code.number(UINT32_MAX)));
            code.atomic(OpAtomicIIncrement,
                        code.word_at_byte(buffer, offsetof(PrintHeader, dropped_high)), {});
        });
    };
    // Testing before adding keeps the counter from wrapping around once the buffer is full.
    const Id count = code.word_at_byte(buffer, offsetof(PrintHeader, words));
    drop_unless_room(code.atomic(OpAtomicLoad, count, {}));
    const Id start = code.atomic(OpAtomicIAdd, count, {code.number(message.size())});
    drop_unless_room(start);
    for (std::size_t i = 0; i < message.size(); ++i) {
        const Id at = code.calculate(OpIAdd, start, code.number((sizeof(PrintHeader) / 4) + i));
        code.emit(OpStore, 0, {code.word_at(buffer, at), message[i]});
    }
    code.end_function();
}

}  // namespace

std::vector<PrintFormat> rewrite_prints(Instrumentation& instrumentation, std::string_view shader) {
    Module& module = instrumentation.module;
    std::vector<PrintFormat> formats;
    std::map<std::size_t, Id> appenders;
    SourceLine source;
    for (auto it = module.code.begin(); it != module.code.end();) {
        source.follow(module, *it);
        if (it->op != OpExtInst || module[(*it)[0]].string(0) != debug_printf_set) {
            ++it;
            continue;
        }
        const std::string place =
            source.line != 0 ? text::cat(source.file, ":", source.line) : std::string(shader);
        if (it->operands.size() < 3 || module[(*it)[2]].op != OpString) {
            throw CompileError(text::cat(place, ": error: the format of a printf is no literal."));
        }
        const std::span<const Id> values = std::span(it->operands).subspan(3);
        std::vector<PrintArgument> arguments;
        for (const Id value : values) arguments.push_back(argument_of(module, value));
        const std::size_t words =
            1 + formats.emplace_back(module[(*it)[2]].string(0), arguments, place).words();

        PassBuilder code(module, it);
        Id& appender = appenders[words];
        if (appender == 0) appender = module.new_id();
        Words call{appender, code.number(formats.size() - 1)};
        for (std::size_t i = 0; i < values.size(); ++i) {
            const std::uint32_t count = arguments[i].components;
            for (std::uint32_t at = 0; at < count && arguments[i].kind != Kind::string; ++at) {
                for (const Id part :
                     code.to_words(count > 1 ? code.component(values[i], at) : values[i])) {
                    call.push_back(part);
                }
            }
        }
        *it = {OpFunctionCall, module.type(OpTypeVoid), it->result, call};
    }
    if (formats.empty()) return formats;

    const Id buffer = instrumentation.add_word_buffer("<printf>");
    for (const auto& [words, function] : appenders)
        write_appender(instrumentation, buffer, function, words);
    // Linking has removed every other non-semantic instruction set, so the extension can go too.
    module.erase_if(module.imports, [](const Instruction& it) {
        return it.op == OpExtInstImport && it.string(0) == debug_printf_set;
    });
    module.erase_if(module.extensions, [](const Instruction& it) {
        return it.string(0) == "SPV_KHR_non_semantic_info";
    });
    return formats;
}

}  // namespace pumice::spirv
