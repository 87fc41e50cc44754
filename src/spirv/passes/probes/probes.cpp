#include "spirv/passes/probes/probes.hpp"

#include <algorithm>
#include <span>

#include "spirv/ir/instructions.hpp"
#include "spirv/passes/bounds/search.hpp"
#include "spirv/passes/probes/instrumentation.hpp"
#include "spirv/passes/rewriting.hpp"

namespace pumice::spirv {

bool uses_printf(const Program& program) {
    static const Words name = string_words(debug_printf_set);
    for (std::span code = std::span(program.code).subspan(header_words); !code.empty();) {
        const auto op = static_cast<spv::Op>(code[0] & spv::OpCodeMask);
        const std::span instruction = code.first(code[0] >> spv::WordCountShift);
        if (op == spv::Op::OpMemoryModel) break;
        if (op == spv::Op::OpExtInstImport && std::ranges::equal(instruction.subspan(2), name)) {
            return true;
        }
        code = code.subspan(instruction.size());
    }
    return false;
}

std::optional<ProbedProgram> with_probes(const Program& program, bool checked,
                                         std::string_view shader) {
    const bool has_prints = uses_printf(program);
    if (!has_prints && !checked) return {};
    Module module = checked ? parse_with_accesses_inlined(program.code) : Module(program.code);
    ProbeTables probes;
    std::vector<GuardedAccess> guards;
    if (checked) guards = find_guarded_accesses(program, module, probes.measured);
    if (!has_prints && guards.empty()) return {};

    Program probed = program;
    Instrumentation instrumentation(probed, module);
    instrumentation.add_settings(probes.measured.size());
    probes.formats = rewrite_prints(instrumentation, shader);
    if (!guards.empty()) probes.sites = add_bounds_checks(instrumentation, guards);
    if (probes.formats.empty() && probes.sites.empty()) return {};
    finish_pass(probed, module);
    return ProbedProgram{std::move(probed), std::move(probes)};
}

}  // namespace pumice::spirv
