// Fuzzes all that happens to a SPIR-V file before the driver gets it: validation, reflection, and
// each pass. A valid module must stay valid. The generator word of the header supplies the choices
// that a user would make, such as the entry point.

#include <algorithm>
#include <map>
#include <set>
#include <string>

#include "fuzz/targets/targets.hpp"
#include "spirv/ir/validation.hpp"
#include "spirv/link/constants.hpp"
#include "spirv/link/linking.hpp"
#include "spirv/link/unsized_arrays.hpp"
#include "spirv/passes/arithmetic.hpp"
#include "spirv/passes/array_length.hpp"
#include "spirv/passes/drivers/addresses.hpp"
#include "spirv/passes/drivers/exact_ranges.hpp"
#include "spirv/passes/drivers/half_packing.hpp"
#include "spirv/passes/drivers/storage_formats.hpp"
#include "spirv/passes/grid.hpp"
#include "spirv/passes/large_bindings/large_bindings.hpp"
#include "spirv/passes/loop_check.hpp"
#include "spirv/passes/naga/index_guards.hpp"
#include "spirv/passes/naga/layouts.hpp"
#include "spirv/passes/naga/memory_model.hpp"
#include "spirv/passes/probes/probes.hpp"
#include "spirv/passes/push_constants.hpp"
#include "spirv/passes/slang/direct3d_packing.hpp"
#include "spirv/passes/slang/workarounds.hpp"
#include "spirv/passes/threads/thread_indices.hpp"
#include "spirv/passes/threads/thread_limit.hpp"
#include "spirv/passes/threads/workgroup_use.hpp"
#include "spirv/passes/tiling/tiling.hpp"
#include "spirv/reflect/reflection.hpp"
#include "spirv/reflect/usage.hpp"
#include "spirv/reflect/varyings.hpp"

namespace pumice::fuzz {
namespace {

using namespace pumice::spirv;

constexpr std::string_view name = "fuzz.spv";

/// A source of small choices, which are taken from the digits of one number.
class Choices {
public:
    explicit Choices(std::uint32_t bits) : bits_(bits) {}

    std::uint32_t below(std::size_t count) {
        const auto choice = static_cast<std::uint32_t>(bits_ % count);
        bits_ = static_cast<std::uint32_t>(bits_ / count);
        return choice;
    }

private:
    std::uint32_t bits_;
};

/// Runs a pass. It may reject the module, but the validation of its own output must not fail.
template <class Pass>
void run_pass(const Pass& pass) {
    accepts([&] {
        try {
            pass();
        } catch (const CompileError& error) {
            const std::string message = error.what();
            promise(message.find("not valid SPIR-V") == std::string::npos &&
                        message.find("which it does not define") == std::string::npos,
                    ("a pass keeps a module valid: " + message).c_str());
        }
    });
}

void check_ranges(const std::vector<ByteRange>& ranges) {
    for (std::size_t i = 0; i < ranges.size(); ++i) {
        promise(ranges[i].begin <= ranges[i].end && (i == 0 || ranges[i - 1].end < ranges[i].begin),
                "ranges are sorted and disjoint");
    }
}

void check_program(const Program& program) {
    promise(program.slots.size() == program.parameters.size(), "each parameter has a slot");
    for (std::size_t i = 0; i < program.slots.size(); ++i) {
        const Parameter& it = program.parameters[i];
        promise(
            program.slots[i].has_value() == (it.used && it.kind != ParameterKind::push_constants),
            "what is used has a descriptor");
        check_ranges(it.reads);
        check_ranges(it.writes);
    }
    queries_array_length(program.code);
}

void probe(const Program& program, bool checked) {
    const std::optional<ProbedProgram> probed = with_probes(program, checked, name);
    if (!probed) return;
    check_program(probed->program);
    for (const PrintFormat& format : probed->probes.formats) format.text(Words(format.words(), 1));
    for (const BoundsSite& site : probed->probes.sites)
        site.name(BoundsFault{.outer = {0, 1, 99}}.outer);
}

/// Tiles a program with the textures that `apply` would choose: plain 2D or 3D ones.
std::optional<Program> tiled(const Program& program, Choices& choices) {
    Tiling tiling{.axes = choices.below(4) == 0 ? 3U : 2U};
    const Dimension dimension = tiling.axes == 3 ? Dimension::d3 : Dimension::d2;
    const Sampling sampling{choices.below(2) == 0, static_cast<Wrap>(choices.below(4))};
    for (std::size_t i = 0; i < program.parameters.size(); ++i) {
        const Parameter& it = program.parameters[i];
        if (it.kind == ParameterKind::sampler || it.kind == ParameterKind::combined_texture) {
            tiling.samplers[i] = sampling;
        }
        if (it.type || it.kind == ParameterKind::sampler || it.image.dimension != dimension ||
            it.image.arrayed || it.image.multisampled) {
            continue;
        }
        if (it.writes.empty()) {
            tiling.inputs.push_back({i, static_cast<Addressing>(choices.below(3))});
        } else {
            tiling.targets.push_back(i);
        }
    }
    if (tiling.inputs.empty() && tiling.targets.empty()) return {};
    return with_tiling(program, tiling);
}

/// Analyses how a program uses its threads, and adds the thread limit to its rewritten version.
void limit_threads(const Program& program, const Program& rewritten, Choices& choices) {
    Module module(program.code);
    const bool needs_whole = needs_whole_workgroups(module);
    for (const ThreadIndex& it : find_thread_indices(program, module)) {
        promise(it.parameter ? *it.parameter < program.parameters.size() && it.stride != 0
                             : it.length != 0,
                "an array has a length or a buffer");
    }
    if (needs_whole) return;
    const Program limited =
        with_thread_limit(rewritten, 0, choices.below(2) == 0 ? 0 : 256).program;
    validate(limited.code, name);
    validate(with_fixed_thread_limit(rewritten, {5, 0, 2}).code, name);
    check_program(limited);
}

/// Runs the passes that serve a driver or its limits, each on the original program.
void adapt_to_drivers(const Program& program) {
    run_pass([&] { check_program(with_addresses_as_integers(program)); });
    run_pass([&] { check_program(with_half_overflow_workaround(program)); });
    run_pass([&] {
        const std::uint32_t length = fitting_array_length(program, {8, 8, 8, 8, 8});
        check_program(with_array_length(program, length, name));
    });

    RangeTable table;
    std::map<std::uint32_t, std::string> formats;
    for (std::size_t i = 0; i < program.slots.size(); ++i) {
        const std::optional<std::uint32_t>& slot = program.slots[i];
        if (!slot) continue;
        const ParameterKind kind = program.parameters[i].kind;
        if (kind == ParameterKind::storage_buffer)
            table.first_descriptors.emplace(*slot, table.descriptor_count);
        if (kind == ParameterKind::storage_texture) formats.emplace(*slot, "rgba8unorm");
        ++table.descriptor_count;
        table.binding = std::max(table.binding, *slot + 1);
    }
    if (!table.first_descriptors.empty())
        run_pass([&] { validate(with_exact_ranges(program.code, table, true), name); });
    std::set<std::uint32_t> large;
    for (const auto& entry : table.first_descriptors) {
        large.insert(entry.first);
        // Try the first buffer alone, and all of them with robust cooperative matrices.
        const bool is_last = large.size() == table.first_descriptors.size();
        if (large.size() > 1 && !is_last) continue;
        AddressTable addresses{
            .binding = table.binding, .clips_matrices = is_last, .has_int64 = !is_last};
        run_pass(
            [&] { validate(with_large_bindings(program.code, large, addresses, name), name); });
    }
    // The result of this pass may be invalid, which its caller reports.
    if (!formats.empty()) accepts([&] { with_storage_formats(program.code, formats); });
}

void run_program(const Program& program, Choices& choices) {
    check_program(program);
    adapt_to_drivers(program);
    if (has_loops(program)) run_pass([&] { check_program(with_loop_check(program, 1)); });
    if (program.entry.stage != Stage::compute) {
        varyings_of(program);
        return;
    }
    run_pass([&] { check_program(with_array_length_workaround(program)); });
    const auto free_slot = static_cast<std::uint32_t>(program.slots.size());
    run_pass([&] { with_buffered_push_constants(program, free_slot); });
    std::optional<Program> rewritten;
    run_pass([&] { rewritten = tiled(program, choices); });
    if (!rewritten && choices.below(2) == 0)
        run_pass([&] { rewritten = with_grid_offset(program); });
    if (rewritten) check_program(*rewritten);
    run_pass([&] { limit_threads(program, rewritten ? *rewritten : program, choices); });
    probe(rewritten ? *rewritten : program, choices.below(4) != 3);
}

void reflect(const Words& words, Module module, Choices& choices) {
    const std::vector<Constant> constants = constants_of(module);
    Record given;
    if (!constants.empty() && choices.below(2) == 1) {
        given.emplace_back(constants[choices.below(constants.size())].name, choices.below(8));
    }
    specialize_constants(module, constants, given, name);
    // The validator skips checks that depend on specialization constants, so the specialized module
    // may turn out to be invalid.
    const Module original(words);
    const bool specialized = std::ranges::any_of(original.globals, [](const Instruction& it) {
        return (it.op >= spv::Op::OpSpecConstantTrue && it.op <= spv::Op::OpSpecConstantOp) ||
               it.op == spv::Op::OpSpecConstantCompositeReplicateEXT;
    });
    const std::vector<EntryPoint> entries = entry_points_of(module);
    std::vector<Declaration> declarations = declarations_of(module);
    mark_uses(module, declarations);
    if (entries.empty() || (specialized && !accepts([&] { validate(module.words(), name); }))) {
        return;
    }

    const EntryPoint& entry = entries[choices.below(entries.size())];
    const std::uint32_t version = choices.below(2) == 0 ? version_1_6 : version_1_5;
    run_program(make_program(std::move(module), entry.name, entry.stage, std::move(declarations),
                             version, name),
                choices);
}

/// Runs the workarounds for naga. They must not crash, but need not keep other modules valid.
void apply_naga_workarounds(const Words& words, bool robust) {
    Module module(words);
    if (module.version < version_1_4) return;
    confine_layouts_to_buffers(module);
    adopt_vulkan_memory_model(module);
    with_index_guards(module.words(), robust);
}

/// Runs the corrections to Slang's output. They must not crash, but need not keep other modules
/// valid.
void apply_slang_workarounds(const Words& words) {
    Module module(words);
    remove_stray_execution_modes(module);
    pad_nested_structs(module);
    free_matrix_padding(module);
    module.words();
}

/// Runs the passes that give arithmetic the meaning that it has in a source language.
void define_arithmetic(const Words& words) {
    Module module(words);
    wrap_shift_counts(module);
    widen_by_operand_sign(module);
    define_nans_and_ties(module);
    make_inequality_unordered(module);
    forbid_contraction(module);
    validate(module.words(), name);
}

}  // namespace

bool spirv(std::string_view input) {
    Words words;
    std::optional<Module> module;
    if (!accepts([&] { module = load(words = words_of(input, name), name); })) return false;
    Choices choices(words[2]);
    const std::uint32_t front_end = choices.below(4);
    if (front_end < 2) accepts([&] { apply_naga_workarounds(words, front_end == 0); });
    if (front_end == 2) accepts([&] { apply_slang_workarounds(words); });
    if (front_end == 3) run_pass([&] { define_arithmetic(words); });
    run_pass([&] { reflect(words, std::move(*module), choices); });
    return true;
}

}  // namespace pumice::fuzz
