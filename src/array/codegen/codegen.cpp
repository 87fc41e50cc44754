#include "array/codegen/codegen.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <vector>

#include "array/arguments.hpp"
#include "array/codegen/accumulator.hpp"
#include "array/codegen/statements.hpp"
#include "array/index_width.hpp"
#include "support/checked.hpp"
#include "support/text.hpp"

namespace pumice::array {
namespace {

using Op = Step::Op;
using text::cat;

constexpr std::array reducer_names{"sum", "prod", "min", "max", "argmin", "argmax"};

/// A Declarations is the sink for `list_arguments` that declares the arrays and the block.
class Declarations {
public:
    Declarations(const StatementWriter& writer, const Grid& grid)
        : writer_(&writer), grid_(&grid) {}

    void number(const ArgumentName& name, Scalar type, const void* /*bytes*/) {
        member(writer_->type(type), size_of(type),
               cat(name.word, name.first >= 0 ? cat(name.first) : "",
                   name.second >= 0 ? cat("_", name.second) : ""));
    }
    void array(const Step& step, std::uint64_t /*offset*/) {
        const auto [item, size] = writer_->item_of(step);
        extensions_.insert(writer_->extension_for(step));
        const char* access = !step.writes()    ? "readonly"
                             : is_atomic(step) ? "coherent"
                                               : "writeonly";
        declare(cat("array", step.slot), item, size, access);
        if (grid_->elements_per_load * grid_->rows_per_thread > 1 &&
            grid_->moves_as_vectors(step)) {
            const auto [vector, bytes] = writer_->vector_of(step);
            arrays_ += cat("DECLARE_ARRAY(vectors", step.slot, ", ", vector, ", ", bytes, ", 0, ",
                           access, ")\n");
        }
    }
    void meeting_place() {
        extensions_.insert("GL_KHR_memory_scope_semantics");
        declare("partials", "uvec4", 16, "coherent");
        declare("arrivals", "uint", 4, "coherent");
        arrays_ += "shared bool is_last;\n";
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
    const Grid* grid_;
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
        } else if (grid_.tiled) {
            find_tile();
        } else {
            code_ +=
                cat("Index begin = workgroup * (THREADS * ", grid_.unroll * grid_.elements_per_load,
                    "), end = arguments.row_length;\n"
                    "const uint lanes = THREADS, lane = gl_LocalInvocationIndex;\n"
                    "if (begin + lane >= end) return;\nconst bool live = true;\n");
        }
        split_index("row", 0, grid_.outer_rank);
        for (std::size_t i = 0; i < grid_.indexers.size(); ++i) {
            const bool has_start = grid_.indexers[i].start != 0;
            code_ += cat("Index row", i, " = ", has_start ? cat("arguments.start", i) : "0u",
                         offset_of(i, 0, grid_.outer_rank), ";\n");
        }
        if (grid_.chunk != 0)
            code_ += "begin = axis0 * arguments.chunk;\nend = min(begin + arguments.chunk, end);\n";

        // A thread with several rows reduces them together, and then finishes each by itself.
        const bool has_several_rows = grid_.rows_per_thread > 1;
        if (has_several_rows) {
            const auto reduction = std::ranges::find(plan_.steps, Op::reduce, &Step::op);
            reduce(static_cast<StepId>(reduction - plan_.steps.begin()));
            code_ += unrolled("c", grid_.rows_per_thread);
        }
        std::vector<StepId> varying_stores;
        std::string row_stores;
        for (std::size_t index = 0; index < plan_.steps.size(); ++index) {
            const auto id = static_cast<StepId>(index);
            const Step& step = plan_.steps[id];
            if (step.varies) {
                if (step.writes()) varying_stores.push_back(id);
            } else if (step.op == Op::reduce || step.op == Op::position) {
                const bool is_position = step.op == Op::position;
                if (!is_position && !has_several_rows) reduce(id);
                code_ +=
                    cat(statements_.type(step.type), " ", value_of(id), " = ",
                        accumulator(is_position ? step.inputs[0] : id).result(is_position), ";\n");
            } else {
                (step.writes() ? row_stores : code_) +=
                    statements_.statement(id, index_of(step, has_several_rows));
            }
        }
        if (!varying_stores.empty()) loops(varying_stores, {});
        if (!row_stores.empty()) code_ += cat("if (live && lane == 0u) {\n", row_stores, "}\n");
        return code_ + (has_several_rows ? "}\n}\n" : "}\n");
    }

private:
    /// A Range is the part of a row that a loop covers, from this thread's `first` element on.
    struct Range {
        std::string first;
        std::string_view end;
        std::uint32_t unroll;
        bool moves_vectors;
    };

    static std::string unrolled(std::string_view variable, std::uint32_t count) {
        if (count == 1) return cat("{\nconst uint ", variable, " = 0u;\n");
        return cat("[[unroll]] for (uint ", variable, " = 0u; ", variable, " < ", count, "u; ++",
                   variable, ") {\n");
    }

    /// Places the thread in its tile. Each 32 threads take 8 columns of 4 rows at a time, so that
    /// an array that is contiguous along either axis needs only a few cache lines for them.
    void find_tile() {
        split_index("workgroup", 0, grid_.rank);
        code_ += cat("const uint lane = gl_LocalInvocationIndex;\nIndex top = axis", grid_.rank - 2,
                     " * ", Grid::tile_side, "u + lane / 8u % 4u + lane / 128u * 16u;\naxis",
                     grid_.rank - 1, " = axis", grid_.rank - 1, " * ", Grid::tile_side,
                     "u + lane % 8u + lane / 32u % 4u * 8u;\nif (top >= arguments.height || axis",
                     grid_.rank - 1, " >= arguments.width) return;\n");
    }

    void find_row() {
        const bool has_parts = grid_.parts > 1;
        const std::uint32_t own_rows = grid_.rows_per_thread;
        code_ +=
            cat("uint thread = ", tuning_.cooperates ? "thread_index()" : "gl_LocalInvocationIndex",
                ";\nuint lanes = 1u << arguments.lane_bits, rows_here = THREADS >> "
                "arguments.lane_bits;\n"
                "uint lane = (thread >> arguments.lane_shift) & (lanes - 1u);\n"
                "uint row_here = (arguments.lane_shift == 0u ? thread >> arguments.lane_bits : "
                "thread) & (rows_here - 1u);\n",
                has_parts ? "uint part = uint(workgroup) / arguments.row_groups;\n"
                            "uint row_group = uint(workgroup) % arguments.row_groups;\n"
                          : "Index row_group = workgroup;\n",
                "Index row = (Index(row_group) * rows_here + row_here) * ", own_rows, "u;\n",
                // A thread past the last row only takes part in the exchanges.
                "bool live = row < arguments.rows;\nrow = min(row, arguments.rows - ", own_rows,
                "u);\nIndex begin = 0u, end = live ? arguments.row_length : 0u;\n",
                has_parts ? "begin = part * arguments.part_length;\n"
                            "end = min(begin + arguments.part_length, end);\n"
                          : "");
    }

    /// Declares `axisN` for the axes from `first` to `last`, along which `index` is row-major.
    void split_index(std::string_view index, std::size_t first, std::size_t last) {
        if (first == last) return;
        code_ += cat("Index axis", last - 1, " = ", index, ";\n");
        for (std::size_t axis = last - 1; axis > first; --axis) {
            const std::string own = cat("axis", axis), length = cat("arguments.length", axis);
            code_ += cat("Index axis", axis - 1, " = ",
                         grid_.wide ? "divide_wide_index(" : "divide_index(", own, ", ", length,
                         ", arguments.reciprocal", axis, ");\n", own, " -= axis", axis - 1, " * ",
                         length, ";\n");
        }
    }

    /// Returns the term that `count` steps along an axis add to an indexer.
    std::string term_of(std::size_t indexer, std::size_t axis, std::string_view count) const {
        const std::int64_t stride = grid_.indexers[indexer].strides[axis];
        if (stride == 0) return {};
        return cat(" + ", count, stride != 1 ? cat(" * arguments.stride", indexer, "_", axis) : "");
    }

    /// Returns the terms that the axes from `first` to `last` add to an indexer.
    std::string offset_of(std::size_t indexer, std::size_t first, std::size_t last) const {
        std::string terms;
        for (std::size_t axis = first; axis < last; ++axis)
            terms += term_of(indexer, axis, cat("axis", axis));
        return terms;
    }

    /// Returns the index of a step's element. With `in_vector`, that is element `c` of a vector.
    std::string index_of(const Step& step, bool in_vector = false) const {
        if (!step.has_reference()) return {};
        const std::size_t indexer = grid_.placements[step.slot].indexer;
        return cat(step.varies ? cat("index", indexer, "[u]") : cat("row", indexer),
                   in_vector ? term_of(indexer, grid_.vector_axis, "c") : "");
    }

    /// Returns the steps that a loop must evaluate for `roots`, in order.
    std::vector<StepId> steps_in_loop(std::span<const StepId> roots) const {
        std::set<StepId> needed;
        for (std::vector<StepId> open(roots.begin(), roots.end()); !open.empty();) {
            const StepId id = open.back();
            open.pop_back();
            if (id == no_step || (!plan_.steps[id].varies && grid_.rows_per_thread == 1) ||
                !needed.insert(id).second) {
                continue;
            }
            const auto inputs = plan_.steps[id].used();
            open.insert(open.end(), inputs.begin(), inputs.end());
        }
        return {needed.begin(), needed.end()};
    }

    /// Writes the loops over this thread's share of the inner axes, which evaluate `roots`.
    void loops(std::span<const StepId> roots, const LoopBody& body) {
        const std::vector<StepId> steps = steps_in_loop(roots);
        const std::uint32_t length = grid_.elements_per_load;
        if (grid_.tiled) return loop(steps, body, {"top", "arguments.height", grid_.unroll, false});
        if (length == 1)
            return loop(steps, body,
                        {"begin + lane", "end", grid_.unroll, grid_.rows_per_thread > 1});
        code_ += cat("{\nIndex vectors_end = end - end % ", length, "u;\n");
        loop(steps, body, {cat("begin + lane * ", length, "u"), "vectors_end", grid_.unroll, true});
        if (grid_.rank - grid_.outer_rank == 1) {
            loop(steps, body,
                 {grid_.reduces ? "vectors_end + lane" : "vectors_end + begin + lane", "end", 1,
                  false});
        }
        code_ += "}\n";
    }

    /// Writes one loop. A batch of elements is loaded before any is used, so that the loads wait
    /// for memory together.
    void loop(const std::vector<StepId>& steps, const LoopBody& body, const Range& range) {
        const std::uint32_t along = range.moves_vectors ? grid_.elements_per_load : 1;
        const std::string pace = grid_.tiled ? "4u" : cat("lanes * ", along, "u");
        const std::string batch = unrolled("u", range.unroll);
        code_ += grid_.reduces
                     ? cat("{\n[[dont_unroll]] for (Index first = ", range.first, "; first < ",
                           range.end, "; first += ", range.unroll, "u * ", pace, ") {\n")
                     : cat("{\nIndex first = ", range.first, ";\nif (first < ", range.end, ") {\n");
        std::set<std::size_t> indexers;
        std::string loads, empty_vectors, rest, vector_stores;
        for (const StepId id : steps) {
            const Step& step = plan_.steps[id];
            if (step.has_reference()) indexers.insert(grid_.placements[step.slot].indexer);
            const bool is_vector = range.moves_vectors && grid_.moves_as_vectors(step);
            const std::string index = index_of(step);
            if (step.op == Op::load && step.varies) {
                const std::string_view type = statements_.type(step.type);
                const std::string loaded = cat("loaded", id, "[u]");
                code_ += cat(is_vector ? "uvec4" : type, " loaded", id, "[", range.unroll, "];\n");
                loads += cat(loaded, " = ",
                             is_vector ? statements_.load_vector(step, index)
                                       : statements_.load(step, index),
                             ";\n");
                rest += cat(type, " ", value_of(id), " = ",
                            is_vector ? statements_.extract(step, loaded) : loaded, ";\n");
            } else if (is_vector) {
                const std::string stored = cat("stored", id);
                empty_vectors += cat("uvec4 ", stored, " = uvec4(0);\n");
                rest += statements_.insert(step, stored);
                vector_stores += statements_.store_vector(step, index, stored);
            } else {
                rest += statements_.statement(id, index_of(step, range.moves_vectors));
            }
        }
        for (const std::size_t i : indexers)
            code_ += cat("Index index", i, "[", range.unroll, "];\n");
        code_ += batch;
        split_index(cat("min(first + u * ", pace, ", ", range.end, " - ", along, "u)"),
                    grid_.tiled ? grid_.rank - 2 : grid_.outer_rank,
                    grid_.tiled ? grid_.rank - 1 : grid_.rank);
        for (const std::size_t i : indexers)
            code_ +=
                cat("index", i, "[u] = row", i, offset_of(i, grid_.outer_rank, grid_.rank), ";\n");
        code_ +=
            cat(loads, "}\n", body.before, batch, "if (u == 0u || first + u * ", pace, " < ",
                range.end, ") {\n", empty_vectors, unrolled("c", along * grid_.rows_per_thread),
                rest, body.each, "}\n", vector_stores, "}\n}\n", body.after, "}\n}\n");
    }

    AccumulatorWriter accumulator(StepId reduction) const {
        return {plan_, grid_, statements_, reduction};
    }

    void reduce(StepId id) {
        const AccumulatorWriter writer = accumulator(id);
        code_ += writer.declarations();
        loops(plan_.steps[id].used(), writer.loop_body());
        if (tuning_.cooperates) code_ += writer.across_lanes();
        if (grid_.parts > 1) code_ += writer.across_workgroups();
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
    Declarations declarations(statements, grid);
    list_arguments(plan, grid, declarations);
    const bool shuffles = grid.reduces && tuning.subgroup_size != 0;
    return with_library(
        cat("layout(local_size_x = THREADS) in;\n", declarations.code(device),
            KernelWriter(plan, grid, tuning, statements).main_function()),
        device,
        cat("#define THREADS ", tuning.workgroup_size, "\n#define Index ",
            glsl_index_type(grid.wide), "\n#define SHUFFLE_WIDTH ",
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
