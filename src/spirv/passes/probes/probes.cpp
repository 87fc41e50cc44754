#include "spirv/passes/probes/probes.hpp"

#include <algorithm>

#include "spirv/ir/instructions.hpp"
#include "spirv/passes/probes/bounds.hpp"
#include "spirv/passes/probes/probe_code.hpp"
#include "spirv/passes/rewriting.hpp"
#include "support/text.hpp"

namespace pumice::spirv {

std::string BoundsSite::name(std::span<const std::uint32_t, max_outer> outer) const {
    std::string result = path.front();
    for (std::size_t i = 0; i + 1 < path.size(); ++i) {
        if (i == 0 && outer[0] < resources.size()) {
            result = resources[outer[0]];
        } else if (!result.empty()) {
            result += i < max_outer ? text::cat("[", outer[i], "]") : "[]";
        }
        if (!result.empty()) result += path[i + 1];
    }
    return result.starts_with('[') ? "" : result;
}

bool prints(const Program& program) {
    static const Words name = string_words(print_instructions);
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

std::optional<Probed> with_probes(const Program& program, bool checked, std::string_view shader) {
    const bool has_prints = prints(program);
    if (!has_prints && !checked) return {};
    Module module = checked ? with_accesses_in_sight(program.code) : Module(program.code);
    Probes probes;
    std::vector<Guard> guards;
    if (checked) guards = find_guards(program, module, probes.measured);
    if (!has_prints && guards.empty()) return {};

    Program probed = program;
    Probing probing(probed, module);
    probing.add_settings(probes.measured.size());
    probes.formats = rewrite_prints(probing, shader);
    if (!guards.empty()) probes.sites = write_guards(probing, guards);
    if (probes.formats.empty() && probes.sites.empty()) return {};
    finish_pass(probed, module);
    return Probed{std::move(probed), std::move(probes)};
}

}  // namespace pumice::spirv
