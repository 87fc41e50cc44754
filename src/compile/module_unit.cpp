#include "compile/module_unit.hpp"

#include <cstddef>
#include <map>
#include <mutex>
#include <utility>

#include "compile/entry_index.hpp"
#include "compile/languages.hpp"
#include "pumice/error.hpp"
#include "spirv/ir/validation.hpp"
#include "spirv/link/constants.hpp"
#include "spirv/link/dead_code.hpp"
#include "spirv/link/linking.hpp"
#include "spirv/link/remainders.hpp"
#include "spirv/reflect/usage.hpp"
#include "support/text.hpp"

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
        spirv::specialize_constants(parsed);
        if (info_.has_entry_point) interface_.entry_points = spirv::entry_points_of(parsed);
        auto declarations = declarations_of(parsed);
        spirv::mark_uses(parsed, declarations);
        interface_.parameters = spirv::parameters_of(std::move(declarations));
        interface_.warnings = info_.warnings;
        entries_ = EntryIndex(interface_.entry_points);
    }

    const Interface& interface() const override { return interface_; }

    spirv::Program program(const Request& request) const override {
        check_has_entry_point();
        const std::size_t index = entries_.choose(request.entry, request.stage, name());
        const EntryPoint& entry = interface_.entry_points[index];
        spirv::Module parsed = request.target.checked && info_.with_lines != nullptr
                                   ? info_.with_lines(source())
                                   : spirv::Module(part_around(index));
        spirv::specialize_constants(parsed, interface_.constants, request.constants, name());
        auto declarations = declarations_of(parsed);
        spirv::Program program =
            spirv::make_program(std::move(parsed), entry.name, entry.stage, std::move(declarations),
                                request.target.spirv_version, name());
        if (info_.unused_aliases) join_unused_aliases(program);
        const std::uint32_t length =
            spirv::fitting_array_length(program, request.target.descriptors);
        return spirv::with_array_length(std::move(program), length, name());
    }

    spirv::Words module(std::string_view entry, const Record& constants) const override {
        check_has_entry_point();
        spirv::Module parsed(words_);
        if (!constants.empty()) {
            spirv::specialize_constants(parsed, interface_.constants, constants, name());
        }
        if (!entry.empty()) {
            const EntryPoint& chosen = interface_.entry_points[entries_.choose(entry, {}, name())];
            spirv::keep_only_entry_point(parsed, chosen.name, chosen.stage);
        }
        spirv::define_signed_remainders(parsed);
        spirv::Words words = parsed.words();
        spirv::validate(words, name());
        return words;
    }

    Overloads functions(const FunctionQuery& query) const override {
        return info_.functions != nullptr ? info_.functions(*this, query) : Unit::functions(query);
    }

private:
    void check_has_entry_point() const {
        if (info_.has_entry_point) return;
        throw BindingError(text::cat(
            name(),
            " has no entry point.\n  Define `void main()`, or call one of its functions with "
            "shader.function(name) (--function)."));
    }

    std::vector<spirv::Declaration> declarations_of(spirv::Module& specialized) const {
        auto declarations = spirv::declarations_of(specialized, info_.booleans);
        if (info_.amend != nullptr) info_.amend(specialized, declarations);
        return declarations;
    }

    /// Returns a module that has entry point `index` and few others. Parsing the whole module for
    /// each entry point would take quadratic time, so it is halved repeatedly, and the halves kept.
    const spirv::Words& part_around(std::size_t index) const {
        constexpr std::size_t few_entry_points = 4;
        const std::scoped_lock lock(mutex_);
        const spirv::Words* words = &words_;
        for (Range whole{0, interface_.entry_points.size()};
             whole.second - whole.first > few_entry_points;) {
            const std::size_t middle = (whole.first + whole.second) / 2;
            const Range half =
                index < middle ? Range{whole.first, middle} : Range{middle, whole.second};
            spirv::Words& part = parts_[half];
            if (part.empty()) {
                spirv::Module parsed(*words);
                spirv::keep_entry_points(parsed, half.first - whole.first,
                                         half.second - whole.first);
                part = parsed.words();
            }
            words = &part;
            whole = half;
        }
        return *words;
    }

    /// A half-open range of indices of entry points.
    using Range = std::pair<std::size_t, std::size_t>;

    spirv::Words words_;
    FrontEndInfo info_;
    Interface interface_;
    EntryIndex entries_;
    mutable std::mutex mutex_;
    mutable std::map<Range, spirv::Words> parts_;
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
