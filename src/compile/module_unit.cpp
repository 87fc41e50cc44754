#include "compile/module_unit.hpp"

#include "compile/languages.hpp"
#include "spirv/ir/validation.hpp"
#include "spirv/link/constants.hpp"
#include "spirv/link/dead_code.hpp"
#include "spirv/link/linking.hpp"
#include "spirv/reflect/usage.hpp"

namespace pumice::compile {
namespace {

/// Gives each unused block the slot of a used block with the same binding, so that the buffer they
/// alias can be bound by either name.
void join_unused_aliases(spirv::Program& program) {
    const auto may_alias = [](const Parameter& it) {
        return !it.block_name.empty() && it.name.find('[') == std::string::npos;
    };
    for (std::size_t used = 0; used < program.parameters.size(); ++used) {
        const Parameter& block = program.parameters[used];
        if (!program.slots[used] || !may_alias(block)) continue;
        for (std::size_t other = 0; other < program.parameters.size(); ++other) {
            Parameter& alias = program.parameters[other];
            if (alias.used || !may_alias(alias) || alias.kind != block.kind ||
                alias.set != block.set || alias.binding != block.binding) {
                continue;
            }
            alias.used = true;
            program.slots[other] = program.slots[used];
        }
    }
}

/// A Unit that makes every Program from one SPIR-V module.
class ModuleUnit final : public Unit {
public:
    ModuleUnit(Source source, spirv::Words words, FrontEndInfo info)
        : Unit(std::move(source)), words_(std::move(words)), info_(std::move(info)) {
        spirv::Module parsed = spirv::load(words_, name());
        interface_.constants = spirv::constants_of(parsed);
        spirv::specialize_constants(parsed, {}, {}, name());
        interface_.entry_points = spirv::entry_points_of(parsed);
        auto declarations = spirv::declarations_of(parsed, info_.booleans);
        spirv::mark_uses(parsed, declarations);
        interface_.parameters = spirv::parameters_of(std::move(declarations));
        interface_.warnings = info_.warnings;
    }

    const Interface& interface() const override { return interface_; }

    spirv::Program program(const Request& request) const override {
        const EntryPoint& entry =
            spirv::choose_entry(interface_.entry_points, request.entry, request.stage, name());
        spirv::Module parsed = request.target.checked && info_.with_lines != nullptr
                                   ? info_.with_lines(source())
                                   : spirv::Module(words_);
        spirv::specialize_constants(parsed, interface_.constants, request.constants, name());
        auto declarations = spirv::declarations_of(parsed, info_.booleans);
        spirv::Program program =
            spirv::make_program(std::move(parsed), entry.name, entry.stage, std::move(declarations),
                                request.target.spirv_version, name());
        if (info_.unused_aliases) join_unused_aliases(program);
        return program;
    }

    spirv::Words module(std::string_view entry, const Record& constants) const override {
        spirv::Module parsed(words_);
        if (!constants.empty()) {
            spirv::specialize_constants(parsed, interface_.constants, constants, name());
        }
        if (!entry.empty()) {
            const EntryPoint& chosen =
                spirv::choose_entry(interface_.entry_points, entry, {}, name());
            spirv::keep_only_entry_point(parsed, chosen.name, chosen.stage);
        }
        spirv::Words words = parsed.words();
        spirv::validate(words, name());
        return words;
    }

private:
    spirv::Words words_;
    FrontEndInfo info_;
    Interface interface_;
};

}  // namespace

std::shared_ptr<const Unit> unit_of_module(Source source, spirv::Words words, FrontEndInfo info) {
    return std::make_shared<ModuleUnit>(std::move(source), std::move(words), std::move(info));
}

std::shared_ptr<const Unit> compile_spirv(Source source) {
    spirv::Words words = spirv::words_of(source.text, source.name);
    return unit_of_module(std::move(source), std::move(words));
}

}  // namespace pumice::compile
