// The front end for Slang and HLSL.

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "compile/entry_index.hpp"
#include "compile/languages.hpp"
#include "compile/slang/derivatives.hpp"
#include "compile/slang/functions/functions.hpp"
#include "compile/slang/hlsl/adapter.hpp"
#include "compile/slang/matching.hpp"
#include "compile/slang/session.hpp"
#include "platform/filesystem.hpp"
#include "pumice/error.hpp"
#include "spirv/ir/validation.hpp"
#include "spirv/link/constants.hpp"
#include "spirv/link/linking.hpp"
#include "spirv/link/remainders.hpp"
#include "spirv/passes/arithmetic.hpp"
#include "spirv/passes/slang/checkpoints.hpp"
#include "spirv/passes/slang/direct3d_packing.hpp"
#include "spirv/passes/slang/workarounds.hpp"
#include "spirv/reflect/reflection.hpp"
#include "spirv/reflect/usage.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using spirv::Module;

bool packs_as_direct3d(const Source& source) {
    return std::ranges::count(source.options.slang.arguments, direct3d_packing_argument) != 0;
}

/// Validates Slang's output, and applies the workarounds to it, updating `entry` too.
Module prepare(SlangEntry& entry, const Source& source) {
    Module module(entry.code);
    spirv::remove_stray_execution_modes(module);
    if (packs_as_direct3d(source)) {
        spirv::pad_nested_structs(module);
        spirv::free_matrix_padding(module);
    }
    if (source.language == Language::hlsl) {
        spirv::declare_atomic_formats(module);
    } else {
        for (SlangParameter& it : entry.layout.parameters) it.usual_format.clear();
    }
    module = spirv::load(module.words(), source.name);
    separate_bindings(module, entry.layout, source.name);
    spirv::restore_workgroup_size(module, entry.layout.entry);
    if (may_call_bwd_diff(source)) spirv::order_checkpoint_indices(module, source.name);
    spirv::pass_captures_by_value(module);
    spirv::wrap_shift_counts(module);
    spirv::define_nans_and_ties(module);
    if (entry.precise) spirv::forbid_contraction(module);
    entry.code = module.words();
    return Module(entry.code);
}

/// Maps a file name in Slang's debug information back to the name that the Source knows. Slang
/// makes paths absolute, or calls an included file "name:HASH" with no folder.
std::string original_name(const std::string& given, const Source& source) {
    const auto is_given = [&](const fs::path& path) {
        return !path.empty() &&
               fs::absolute(path).lexically_normal() == fs::path(given).lexically_normal();
    };
    if (given == source.name || is_given(source.path)) return source.name;
    const bool has_folder = fs::path(given).has_parent_path();
    const std::string stem = has_folder ? given : given.substr(0, given.rfind(':'));
    std::map<fs::path, std::string> namesakes;
    for (const auto& [path, content] : source.files->contents()) {
        if (!content) continue;
        const fs::path file = path;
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
    std::set<spirv::Id> added;
    for (const spirv::Id id : named) {
        const std::string name = original_name(module[id].string(0), source);
        if (hlsl::is_added_module(name)) added.insert(id);
        module[id].operands = spirv::string_words(name);
    }
    // Code that is inlined from pumice's modules belongs to the user's line before it.
    module.erase_if(module.code, [&](const spirv::Instruction& it) {
        return it.op == spv::Op::OpLine && added.contains(it[0]);
    });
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
        Listed listed;
        for (SlangEntry& entry : entries_) {
            Module module = prepare(entry, source());
            add_constants(module, entry.layout);
            spirv::specialize_constants(module);
            add_entry(module, entry.layout, listed);
        }
        if (entries_[0].layout.entry.name == placeholder_entry) interface_.entry_points.clear();
        index_ = EntryIndex(interface_.entry_points);
    }

    const Interface& interface() const override { return interface_; }

    Overloads functions(const FunctionQuery& query) const override {
        return slang_functions(source(), query);
    }

    spirv::Program program(const Request& request) const override {
        if (interface_.entry_points.empty()) {
            throw BindingError(text::cat(name(),
                                         " has no entry point.\n  Mark a function with "
                                         "[numthreads(x, y, z)], or call one with 'function'."));
        }
        spirv::Program program = link(request, spirv::unsized_array_length);
        if (!request.target.scalar_layout) reject_direct3d_packing(program);
        const std::uint32_t length =
            spirv::fitting_array_length(program, request.target.descriptors);
        if (length == spirv::unsized_array_length) return program;
        // Link again, since the handles among the parameters follow the heap's unsized part.
        return spirv::with_array_length(link(request, length), length, name());
    }

    std::vector<std::uint32_t> module(std::string_view wanted,
                                      const Record& constants) const override {
        Module module = select(wanted);
        if (!constants.empty()) {
            spirv::specialize_constants(module, interface_.constants, constants, name());
        }
        spirv::define_signed_remainders(module);
        return module.words();
    }

private:
    /// The parameters and paths that the Interface lists so far.
    struct Listed {
        /// The position of each parameter, by its name and its block's name.
        std::map<std::pair<std::string, std::string>, std::ptrdiff_t> parameters;
        std::set<std::string> paths;
    };

    spirv::Program link(const Request& request, std::uint32_t heap_length) const {
        const std::size_t index = index_.choose(request.entry, request.stage, name());
        const SlangEntry& entry = entries_[index];
        Module module = request.target.checked ? with_lines(index) : Module(entry.code);
        if (may_call_bwd_diff(source()) && spirv::uses_checkpoints(module)) {
            if (!request.target.checked && may_bound_loops(source())) module = with_lines(index);
            guard_loop_bounds(module, source());
        }
        spirv::specialize_constants(module, interface_.constants, request.constants, name());
        const SlangMatching matching(module, entry.layout, heap_length);
        const std::string symbol = spirv::entry_points_of(module).at(0).name;
        spirv::Program program =
            spirv::make_program(std::move(module), symbol, request.stage, matching.declarations(),
                                request.target.spirv_version, name());
        matching.merge(program);
        program.entry.name = entry.layout.entry.name;
        return program;
    }

    /// Throws FeatureError if a program needs scalarBlockLayout because of Direct3D's packing.
    void reject_direct3d_packing(const spirv::Program& program) const {
        if (std::ranges::count(program.requirements.features, "scalarBlockLayout") == 0 ||
            !packs_as_direct3d(source())) {
            return;
        }
        throw FeatureError(text::cat(
            name(),
            " packs a buffer as Direct3D does, which needs the feature scalarBlockLayout, "
            "and the device lacks it.\n  Give the Slang argument -fvk-use-gl-layout for Vulkan's "
            "standard layout, or choose another device."));
    }

    /// Returns an entry point's module with line information, for checked mode.
    Module with_lines(std::size_t index) const {
        const std::scoped_lock lock(mutex_);
        if (entries_with_lines_.empty()) {
            Source again = source();
            again.options.slang.arguments.emplace_back("-g1");
            entries_with_lines_ = run_slang(again).entries;
        }
        SlangEntry entry = entries_with_lines_.at(index);
        Module module = prepare(entry, source());
        restore_file_names(module, source());
        return module;
    }

    /// Returns the module of one entry point, or of all of them if `wanted` is empty.
    Module select(std::string_view wanted) const {
        const std::vector<EntryPoint>& all = interface_.entry_points;
        if (wanted.empty() && all.size() > 1) {
            SlangEntry whole = run_slang_together(source());
            return prepare(whole, source());
        }
        return Module(entries_[index_.choose(wanted, {}, name())].code);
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
    void add_entry(Module& module, const SlangLayout& layout, Listed& listed) {
        EntryPoint entry = spirv::entry_points_of(module).at(0);
        entry.name = layout.entry.name;
        interface_.entry_points.push_back(std::move(entry));

        const SlangMatching matching(module, layout);
        std::vector<spirv::Declaration> declarations = matching.declarations();
        spirv::mark_uses(module, declarations);
        std::vector<Parameter>& known = interface_.parameters;
        for (Parameter& parameter : matching.merge(spirv::parameters_of(std::move(declarations)))) {
            const auto [position, is_new] = listed.parameters.try_emplace(
                {parameter.name, parameter.block_name}, std::ssize(known));
            const auto same = known.begin() + position->second;
            if (is_new) {
                known.push_back(std::move(parameter));
            } else if (same->used) {
                spirv::add_uses(*same, parameter);
            } else {
                // Prefer the later entry point, since only SPIR-V that uses a block has its true
                // layout.
                *same = std::move(parameter);
            }
        }
        for (const std::string& path : layout.declaration_order) {
            if (listed.paths.insert(path).second) interface_.declaration_order.push_back(path);
        }
    }

    std::vector<SlangEntry> entries_;
    Interface interface_;
    EntryIndex index_;
    mutable std::mutex mutex_;
    /// The entry points with line information. It is empty until checked mode needs one.
    mutable std::vector<SlangEntry> entries_with_lines_;
};

}  // namespace

std::shared_ptr<const Unit> compile_slang(Source source) {
    if (source.wrapper.empty()) return std::make_shared<const SlangUnit>(std::move(source));
    try {
        return std::make_shared<const SlangUnit>(with_wrapper_as_entry(source));
    } catch (const CompileError& error) {
        throw CompileError(failed_call_message(source, error.what()));
    }
}

}  // namespace pumice::compile
