#include "array/codegen.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "array/arguments.hpp"
#include "array/statements.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::array {
namespace {

using Op = Step::Op;
using text::cat;

constexpr std::array reducer_names{"sum", "prod", "min", "max", "argmin", "argmax"};

/// A Declarations is the sink for `list_arguments` that declares the arrays and the block.
class Declarations {
public:
    explicit Declarations(const StatementWriter& writer) : writer_(&writer) {}

    void number(const ArgumentName& name, Scalar type, const void* /*bytes*/) {
        member(writer_->type(type), size_of(type),
               cat(name.word, name.first >= 0 ? cat(name.first) : "",
                   name.second >= 0 ? cat("_", name.second) : ""));
    }
    void array(const Step& step, std::uint64_t /*offset*/) {
        const auto [item, size] = writer_->item_of(step);
        extensions_.insert(writer_->extension_for(step));
        declare(cat("array", step.slot), item, size,
                !step.writes()    ? "readonly"
                : is_atomic(step) ? "coherent"
                                  : "writeonly");
    }
    void faults() { declare("faults", "uvec4", 16, "writeonly"); }

    std::string code(const DeviceInfo& device) const {
        std::string code;
        for (const std::string_view extension : extensions_) {
            if (!extension.empty()) code += cat("#extension ", extension, " : require\n");
        }
        const bool pushed = block_size_ <= device.limits.max_push_constants;
        return cat(code, arrays_, "layout(",
                   pushed ? "push_constant" : cat("std140, binding = ", array_count_),
                   ") uniform Arguments {\n", members_, "} arguments;\n");
    }

private:
    void member(std::string_view type, std::uint32_t size, const std::string& name) {
        members_ += cat(type, " ", name, ";\n");
        block_size_ = round_up(block_size_, size) + size;
    }
    void declare(const std::string& name, std::string_view item, std::uint32_t size,
                 std::string_view access) {
        arrays_ += cat("DECLARE_ARRAY(", name, ", ", item, ", ", size, ", ", array_count_++, ", ",
                       access, ")\n");
        member("uvec2", 8, name);
    }

    const StatementWriter* writer_;
    std::set<std::string_view> extensions_;
    std::string arrays_, members_;
    std::uint64_t block_size_ = 0, array_count_ = 0;
};

/// A KernelWriter writes the main function: the steps that do not vary, in their order, with a
/// loop over the inner axes for each reduction, and a last one for the stores that vary.
class KernelWriter {
public:
    KernelWriter(const Plan& plan, const Grid& grid, const Tuning& tuning,
                 const StatementWriter& statements)
        : plan_(plan), grid_(grid), tuning_(tuning), statements_(statements) {}

    std::string main_function() {
        code_ = "void main() {\nIndex workgroup = arguments.first_workgroup + gl_WorkGroupID.x;\n";
        if (grid_.reduces) {
            find_row();
        } else {
            code_ += cat("Index first = workgroup * (THREADS * ", grid_.unroll,
                         ") + gl_LocalInvocationIndex, end = arguments.row_length;\n"
                         "if (first >= end) return;\nconst uint lanes = THREADS;\nconst bool live "
                         "= true;\n");
        }
        split_index("row", 0, grid_.outer_rank);
        for (std::size_t i = 0; i < grid_.indexers.size(); ++i) {
            const bool has_start = grid_.indexers[i].start != 0;
            code_ += cat("Index row", i, " = ", has_start ? cat("arguments.start", i) : "0u",
                         offset_of(i, 0, grid_.outer_rank), ";\n");
        }
        if (grid_.chunk != 0) {
            code_ += "begin = axis0 * arguments.chunk;\nend = min(begin + arguments.chunk, end);\n";
        }

        std::vector<StepId> varying_stores;
        std::string row_stores;
        for (std::size_t index = 0; index < plan_.steps.size(); ++index) {
            const auto id = static_cast<StepId>(index);
            const Step& step = plan_.steps[id];
            if (step.varies) {
                if (step.writes()) varying_stores.push_back(id);
            } else if (step.op == Op::reduce) {
                reduce(id);
            } else if (step.op == Op::position) {
                code_ += cat(statements_.type(step.type), " ", value_of(id), " = position",
                             step.inputs[0], ";\n");
            } else {
                (step.writes() ? row_stores : code_) += statements_.statement(id, index_of(step));
            }
        }
        if (!varying_stores.empty()) loop(varying_stores, "", "", "");
        if (!row_stores.empty()) code_ += cat("if (live && lane == 0u) {\n", row_stores, "}\n");
        return code_ + "}\n";
    }

private:
    void find_row() {
        code_ +=
            cat("uint thread = ", tuning_.cooperates ? "thread_index()" : "gl_LocalInvocationIndex",
                ";\nuint lanes = 1u << arguments.lane_bits, rows_here = THREADS >> "
                "arguments.lane_bits;\n"
                "uint lane = (thread >> arguments.lane_shift) & (lanes - 1u);\n"
                "Index row = workgroup * rows_here +\n"
                "    ((arguments.lane_shift == 0u ? thread >> arguments.lane_bits : thread) & "
                "(rows_here - 1u));\n"
                // A thread past the last row only takes part in the exchanges.
                "bool live = row < arguments.rows;\n"
                "row = min(row, arguments.rows - 1u);\n"
                "Index begin = 0u, end = live ? arguments.row_length : 0u;\n");
    }

    /// Declares `axisN` for the axes from `first` to `last`, along which `index` is row-major.
    void split_index(std::string_view index, std::size_t first, std::size_t last) {
        if (first == last) return;
        code_ += cat("Index axis", last - 1, " = ", index, ";\n");
        for (std::size_t axis = last - 1; axis > first; --axis) {
            const std::string own = cat("axis", axis), length = cat("arguments.length", axis);
            code_ += cat("Index axis", axis - 1, " = ",
                         grid_.wide ? cat(own, " / ", length)
                                    : cat("divide_index(", own, ", ", length,
                                          ", arguments.reciprocal", axis, ")"),
                         ";\n", own, " -= axis", axis - 1, " * ", length, ";\n");
        }
    }

    /// Returns the terms that the axes from `first` to `last` add to an indexer.
    std::string offset_of(std::size_t indexer, std::size_t first, std::size_t last) const {
        std::string terms;
        for (std::size_t axis = first; axis < last; ++axis) {
            const std::int64_t stride = grid_.indexers[indexer].strides[axis];
            if (stride != 0) terms += cat(" + axis", axis);
            if (stride != 0 && stride != 1) terms += cat(" * arguments.stride", indexer, "_", axis);
        }
        return terms;
    }

    std::string index_of(const Step& step) const {
        if (!step.has_reference()) return {};
        const std::size_t indexer = grid_.placements[step.slot].indexer;
        return step.varies ? cat("index", indexer, "[u]") : cat("row", indexer);
    }

    /// Returns the varying steps that `roots` need, in order.
    std::vector<StepId> varying_steps(std::span<const StepId> roots) const {
        std::set<StepId> needed;
        for (std::vector<StepId> open(roots.begin(), roots.end()); !open.empty();) {
            const StepId id = open.back();
            open.pop_back();
            if (id == no_step || !plan_.steps[id].varies || !needed.insert(id).second) continue;
            const auto inputs = plan_.steps[id].used();
            open.insert(open.end(), inputs.begin(), inputs.end());
        }
        return {needed.begin(), needed.end()};
    }

    /// Writes a loop over this thread's share of the inner axes, which evaluates `roots` and then
    /// `each` for every element. A batch of elements is loaded before any is used, so that the
    /// loads wait for memory together; `before` and `after` go around each batch.
    void loop(std::span<const StepId> roots, std::string_view before, std::string_view each,
              std::string_view after) {
        const std::vector<StepId> steps = varying_steps(roots);
        const std::string batch =
            cat("[[unroll]] for (uint u = 0u; u < ", grid_.unroll, "u; ++u) {\n");
        code_ += grid_.reduces
                     ? cat("[[dont_unroll]] for (Index first = begin + lane; first < end; "
                           "first += lanes * ",
                           grid_.unroll, "u) {\n")
                     : "{\n";
        std::set<std::size_t> indexers;
        std::string loads, rest;
        for (const StepId id : steps) {
            const Step& step = plan_.steps[id];
            if (step.has_reference()) indexers.insert(grid_.placements[step.slot].indexer);
            if (step.op != Op::load) {
                rest += statements_.statement(id, index_of(step));
                continue;
            }
            const std::string_view type = statements_.type(step.type);
            code_ += cat(type, " loaded", id, "[", grid_.unroll, "];\n");
            loads += cat("loaded", id, "[u] = ", statements_.load(step, index_of(step)), ";\n");
            rest += cat(type, " ", value_of(id), " = loaded", id, "[u];\n");
        }
        for (const std::size_t i : indexers)
            code_ += cat("Index index", i, "[", grid_.unroll, "];\n");
        code_ += batch;
        split_index("min(first + u * lanes, end - 1u)", grid_.outer_rank, grid_.rank);
        for (const std::size_t i : indexers)
            code_ +=
                cat("index", i, "[u] = row", i, offset_of(i, grid_.outer_rank, grid_.rank), ";\n");
        code_ += cat(loads, "}\n", before, batch, "if (u == 0u || first + u * lanes < end) {\n",
                     rest, each, "}\n}\n", after, "}\n");
    }

    /// Returns the statement that merges a value, and its position, into the result of step `id`.
    std::string merge(StepId id, const std::string& value, const std::string& position) const {
        const Step& step = plan_.steps[id];
        const std::string own = value_of(id);
        constexpr std::array functions{"add",     "multiply",    "minimum",
                                       "maximum", "ranks_below", "ranks_above"};
        const std::string function = statements_.routine(functions.at(step.mode), step.type);
        if (step.input_count == 1) return cat(own, " = ", function, "(", own, ", ", value, ");\n");
        return cat("if (", function, "(", value, ", ", own, ", ", position, " < position", id,
                   ")) {\n", own, " = ", value, ";\nposition", id, " = ", position, ";\n}\n");
    }

    /// Returns a value as the thread whose index differs in `bit` has it.
    std::string exchanged(Scalar type, const std::string& value) const {
        return cat(statements_.routine("from_words", type), "(exchange(",
                   statements_.routine("to_words", type), "(", value, "), bit))");
    }

    void reduce(StepId id) {
        const Step& step = plan_.steps[id];
        const std::string own = value_of(id), element = value_of(step.inputs[0]);
        const std::string_view type = statements_.type(step.type);
        constexpr std::array identities{"zero", "one", "highest", "lowest", "highest", "lowest"};
        const std::string identity =
            statements_.routine(identities.at(step.mode), step.type) + "()";
        code_ += cat(type, " ", own, " = ", identity, ";\n");
        const bool finds = step.input_count == 2;
        const Scalar position = finds ? plan_.steps[step.inputs[1]].type : Scalar::i32;
        if (finds) {
            code_ += cat(statements_.type(position), " position", id, " = ",
                         statements_.routine("highest", position), "();\n");
        }

        if (static_cast<Reducer>(step.mode) == Reducer::sum && is_float(real_type_of(step.type))) {
            // Sum each batch plainly, and the batches with compensation for what rounding loses.
            const std::string lost = cat("lost", id);
            code_ += cat(type, " ", lost, " = ", identity, ";\n");
            loop(step.used(), cat(type, " batch;\n"),
                 cat("batch = u == 0u ? ", element, " : ", statements_.routine("add", step.type),
                     "(batch, ", element, ");\n"),
                 cat(statements_.routine("accumulate", step.type), "(", own, ", ", lost,
                     ", batch);\n"));
        } else {
            loop(step.used(), "", merge(id, element, value_of(step.inputs[1])), "");
        }
        if (!tuning_.cooperates) return;

        // A butterfly leaves the row's result in all of its lanes.
        code_ +=
            cat("for (uint bit = 1u << arguments.lane_shift; bit < lanes << arguments.lane_shift; "
                "bit <<= 1) {\n",
                type, " other = ", exchanged(step.type, own), ";\n");
        if (finds) {
            code_ += cat(statements_.type(position),
                         " other_position = ", exchanged(position, cat("position", id)), ";\n");
        }
        code_ += merge(id, "other", "other_position") + "}\n";
    }

    const Plan& plan_;
    const Grid& grid_;
    const Tuning& tuning_;
    const StatementWriter& statements_;
    std::string code_;
};

}  // namespace

std::string generate_kernel(const Plan& plan, const Grid& grid, const Tuning& tuning,
                            const DeviceInfo& device, std::uint32_t fault_site) {
    const StatementWriter statements(plan, grid, device, fault_site);
    Declarations declarations(statements);
    list_arguments(plan, grid, declarations);
    const bool shuffles = grid.reduces && tuning.subgroup_size != 0;
    return with_library(
        cat("layout(local_size_x = THREADS) in;\n", declarations.code(device),
            KernelWriter(plan, grid, tuning, statements).main_function()),
        device,
        cat("#define THREADS ", tuning.workgroup_size, "\n#define Index ",
            grid.wide ? "uint64_t" : "uint", "\n#define SHUFFLE_WIDTH ",
            shuffles ? tuning.subgroup_size : 0, "\n",
            shuffles ? "#extension GL_KHR_shader_subgroup_shuffle : require\n" : ""));
}

std::string kernel_name(const Plan& plan) {
    constexpr std::size_t most_words = 6;
    std::vector<std::string> words;
    bool loads = false;
    for (const Step& step : plan.steps) {
        loads = loads || step.op == Op::load;
        std::string word;
        if (step.op == Op::call) word = step.routine->name.substr(0, step.routine->name.rfind('_'));
        if (step.op == Op::reduce) word = reducer_names.at(step.mode);
        if (step.op == Op::gather) word = "gather";
        if (step.op == Op::scatter) word = "scatter";
        if (!word.empty() && std::ranges::find(words, word) == words.end()) words.push_back(word);
    }
    if (words.empty()) return loads ? "copy" : "fill";
    if (words.size() > most_words) {
        words.erase(words.begin() + most_words - 2, words.end() - 2);
        words[most_words - 2] = "...";
    }
    return text::join(words, "+");
}

}  // namespace pumice::array
