// The front end for Slang and HLSL.

#include <algorithm>
#include <map>
#include <set>

#include "compile/languages.hpp"
#include "compile/slang/matching.hpp"
#include "compile/slang/session.hpp"
#include "spirv/ir/validation.hpp"
#include "spirv/link/constants.hpp"
#include "spirv/link/linking.hpp"
#include "spirv/passes/slang/workarounds.hpp"
#include "spirv/reflect/reflection.hpp"
#include "spirv/reflect/usage.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using spirv::Module;

/// Validates Slang's output, and applies the workarounds to it, updating `entry` too.
Module prepare(SlangEntry& entry, std::string_view shader) {
    Module module = spirv::load(entry.code, shader);
    separate_bindings(module, entry.layout, shader);
    spirv::restore_workgroup_size(module, entry.layout.entry);
    spirv::pass_captures_by_value(module);
    entry.code = module.words();
    return Module(entry.code);
}

/// Maps a file name in Slang's debug information back to the name that the Source knows. Slang
/// makes paths absolute, or calls an included file "name:HASH" with no folder.
std::string original_name(const std::string& given, const Source& source) {
    const auto is_given = [&](const std::filesystem::path& path) {
        return !path.empty() && std::filesystem::absolute(path).lexically_normal() == given;
    };
    if (given == source.name || is_given(source.path)) return source.name;
    const bool has_folder = std::filesystem::path(given).has_parent_path();
    const std::string stem = has_folder ? given : given.substr(0, given.rfind(':'));
    std::map<std::filesystem::path, std::string> namesakes;
    for (const auto& [path, content] : source.files->contents()) {
        if (!content) continue;
        const std::filesystem::path file = path;
        if (is_given(file)) return path;
        if (text::lower(file.filename().string()) == text::lower(stem))
            namesakes[file.lexically_normal()] = path;
    }
    return namesakes.size() == 1 ? namesakes.begin()->second : stem;
}

void restore_file_names(Module& module, const Source& source) {
    std::set<spirv::Id> named;
    for (const spirv::Instruction& it : module.code) {
        if (it.op == spv::Op::OpLine) named.insert(it[0]);
    }
    for (const spirv::Id id : named)
        module[id].operands = spirv::string_words(original_name(module[id].string(0), source));
}

template <class Item, class Key>
auto find_by(std::vector<Item>& items, const Item& item, Key Item::* key) {
    return std::ranges::find(items, item.*key, key);
}

class SlangUnit final : public Unit {
public:
    explicit SlangUnit(Source given) : Unit(std::move(given)) {
        SlangOutput output = run_slang(source());
        entries_ = std::move(output.entries);
        interface_.implementations = std::move(output.implementations);
        interface_.warnings = std::move(output.warnings);
        for (SlangEntry& entry : entries_) {
            Module module = prepare(entry, name());
            add_constants(module, entry.layout);
            spirv::specialize_constants(module);
            add_entry(module, entry.layout);
        }
    }

    const Interface& interface() const override { return interface_; }

    spirv::Program program(const Request& request) const override {
        const SlangEntry& entry = entry_for(
            spirv::choose_entry(interface_.entry_points, request.entry, request.stage, name()));
        Module module = request.target.checked ? with_lines(entry) : Module(entry.code);
        spirv::specialize_constants(module, interface_.constants, request.constants, name());
        const SlangMatching matching(module, entry.layout);
        const std::string symbol = spirv::entry_points_of(module).at(0).name;
        spirv::Program program =
            spirv::make_program(std::move(module), symbol, request.stage, matching.declarations(),
                                request.target.spirv_version, name());
        matching.merge(program);
        program.entry.name = entry.layout.entry.name;
        return program;
    }

    std::vector<std::uint32_t> module(std::string_view wanted,
                                      const Record& constants) const override {
        Module module = select(wanted);
        if (!constants.empty()) {
            spirv::specialize_constants(module, interface_.constants, constants, name());
        }
        return module.words();
    }

private:
    const SlangEntry& entry_for(const EntryPoint& entry) const {
        return entries_[static_cast<std::size_t>(&entry - interface_.entry_points.data())];
    }

    /// Compiles an entry point again with line information, for checked mode.
    Module with_lines(const SlangEntry& entry) const {
        Source again = source();
        again.options.slang.arguments.emplace_back("-g1");
        SlangOutput output = run_slang(again);
        Module module = prepare(output.entries.at(&entry - entries_.data()), name());
        restore_file_names(module, source());
        return module;
    }

    /// Returns the module of one entry point, or of all of them if `wanted` is empty.
    Module select(std::string_view wanted) const {
        const std::vector<EntryPoint>& all = interface_.entry_points;
        if (wanted.empty() && all.size() > 1) {
            SlangEntry whole = run_slang_together(source());
            return prepare(whole, name());
        }
        const auto named = std::ranges::find(all, wanted, &EntryPoint::name);
        const Stage stage = named != all.end() ? named->stage : all[0].stage;
        return Module(entry_for(spirv::choose_entry(all, wanted, stage, name())).code);
    }

    /// Merges an entry point's constants into the Interface. Slang's reflection lists them all,
    /// while the SPIR-V has only the used ones, but with their exact types and defaults.
    void add_constants(const Module& module, const SlangLayout& layout) {
        std::vector<Constant>& known = interface_.constants;
        for (const Constant& constant : layout.constants) {
            if (find_by(known, constant, &Constant::id) == known.end()) known.push_back(constant);
        }
        for (const Constant& constant : spirv::constants_of(module)) {
            const auto same = find_by(known, constant, &Constant::id);
            if (same == known.end()) {
                known.push_back(constant);
            } else {
                same->type = constant.type;
                same->default_value = constant.default_value;
            }
        }
    }

    /// Merges an entry point and its parameters into the Interface.
    void add_entry(Module& module, const SlangLayout& layout) {
        EntryPoint entry = spirv::entry_points_of(module).at(0);
        entry.name = layout.entry.name;
        interface_.entry_points.push_back(std::move(entry));

        const SlangMatching matching(module, layout);
        std::vector<spirv::Declaration> declarations = matching.declarations();
        spirv::mark_uses(module, declarations);
        std::vector<Parameter>& known = interface_.parameters;
        for (Parameter& parameter : matching.merge(spirv::parameters_of(std::move(declarations)))) {
            const auto same = std::ranges::find_if(known, [&](const Parameter& other) {
                return other.name == parameter.name && other.block_name == parameter.block_name;
            });
            if (same == known.end()) {
                known.push_back(std::move(parameter));
            } else if (same->used) {
                spirv::add_uses(*same, parameter);
            } else {
                // Prefer the later entry point, since only SPIR-V that uses a block has its true
                // layout.
                *same = std::move(parameter);
            }
        }
        std::vector<std::string>& order = interface_.declaration_order;
        for (const std::string& path : layout.declaration_order) {
            if (std::ranges::find(order, path) == order.end()) order.push_back(path);
        }
    }

    std::vector<SlangEntry> entries_;
    Interface interface_;
};

}  // namespace

std::shared_ptr<const Unit> compile_slang(Source source) {
    return std::make_shared<const SlangUnit>(std::move(source));
}

}  // namespace pumice::compile
