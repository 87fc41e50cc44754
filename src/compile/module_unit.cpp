#include "compile/module_unit.hpp"

#include "compile/languages.hpp"
#include "spirv/constants.hpp"
#include "spirv/validation.hpp"

namespace pumice::compile {
namespace {

class ModuleUnit final : public Unit {
public:
    ModuleUnit(Source source, spirv::Words words, spirv::BooleanMembers booleans,
               std::string warnings, WithLines with_lines)
        : Unit(std::move(source)),
          words_(std::move(words)),
          booleans_(std::move(booleans)),
          with_lines_(std::move(with_lines)) {
        spirv::Module parsed = spirv::load(words_, name());
        interface_.constants = spirv::constants_of(parsed);
        spirv::fix_constants(parsed, {}, {}, name());
        interface_.entry_points = spirv::entry_points_of(parsed);
        auto declarations = spirv::declarations_of(parsed, booleans_);
        spirv::mark_uses(parsed, declarations);
        interface_.parameters = spirv::parameters_of(std::move(declarations));
        interface_.warnings = std::move(warnings);
    }

    const Interface& interface() const override { return interface_; }

    spirv::Program program(const Request& request) const override {
        const EntryPoint& entry =
            spirv::choose_entry(interface_.entry_points, request.entry, request.stage, name());
        spirv::Module parsed =
            request.target.checked && with_lines_ ? with_lines_(source()) : spirv::Module(words_);
        spirv::fix_constants(parsed, interface_.constants, request.constants, name());
        auto declarations = spirv::declarations_of(parsed, booleans_);
        return spirv::make_program(std::move(parsed), entry.name, entry.stage,
                                   std::move(declarations), request.target.spirv_version, name());
    }

    spirv::Words module(std::string_view entry, const Record& constants) const override {
        spirv::Module parsed(words_);
        if (!constants.empty()) {
            spirv::fix_constants(parsed, interface_.constants, constants, name());
        }
        if (!entry.empty()) {
            const EntryPoint& chosen =
                spirv::choose_entry(interface_.entry_points, entry, {}, name());
            spirv::keep_entry(parsed, chosen.name, chosen.stage);
        }
        spirv::Words words = parsed.words();
        spirv::validate(words, name());
        return words;
    }

private:
    spirv::Words words_;
    spirv::BooleanMembers booleans_;
    WithLines with_lines_;
    Interface interface_;
};

}  // namespace

std::shared_ptr<const Unit> unit_of_module(Source source, spirv::Words words,
                                           spirv::BooleanMembers booleans, std::string warnings,
                                           WithLines with_lines) {
    return std::make_shared<ModuleUnit>(std::move(source), std::move(words), std::move(booleans),
                                        std::move(warnings), std::move(with_lines));
}

std::shared_ptr<const Unit> compile_spirv(Source source) {
    spirv::Words words = spirv::words_of(source.text, source.name);
    return unit_of_module(std::move(source), std::move(words));
}

}  // namespace pumice::compile
