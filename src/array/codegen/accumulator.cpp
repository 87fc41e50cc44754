#include "array/codegen/accumulator.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

#include "support/checked.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::array {
namespace {

using text::cat;

std::uint32_t words_in(Scalar type) { return stored_size(type) / 4; }

}  // namespace

AccumulatorWriter::AccumulatorWriter(const Plan& plan, const Grid& grid,
                                     const StatementWriter& statements, StepId reduction)
    : grid_(&grid),
      statements_(&statements),
      step_(&plan.steps[reduction]),
      own_row_(grid.rows_per_thread > 1 ? "[c]" : "[0]") {
    constexpr std::array identities{"zero", "one", "highest", "lowest", "highest", "lowest"};
    variables_.push_back({cat("total", reduction), step_->type,
                          statements.routine(identities.at(step_->mode), step_->type) + "()"});
    if (step_->input_count == 1) return;
    const Scalar position = plan.steps[step_->inputs[1]].type;
    variables_.push_back(
        {cat("position", reduction), position, statements.routine("highest", position) + "()"});
}

std::string AccumulatorWriter::restart() const {
    std::string code;
    for (const auto& [name, type, start] : variables_) {
        for (std::uint32_t row = 0; row < grid_->rows_per_thread; ++row)
            code += cat(name, "[", row, "] = ", start, ";\n");
    }
    return code;
}

std::string AccumulatorWriter::declarations() const {
    std::string code;
    const std::uint32_t rows = grid_->rows_per_thread;
    for (const Variable& variable : variables_)
        code += cat(statements_->type(variable.type), " ", variable.name, "[", rows, "];\n");
    const std::string& total = variables_[0].name;
    return cat(code, restart(), statements_->type(step_->type), " lost_", total, "[", rows,
               "] = ", total, ";\n");
}

std::string AccumulatorWriter::result(bool position) const {
    return cat(variables_.at(position ? 1 : 0).name, own_row_);
}

/// Returns the statement that merges a value for each variable into the result of one row.
std::string AccumulatorWriter::merge(std::string_view row,
                                     const std::vector<std::string>& values) const {
    constexpr std::array functions{"add",     "multiply",    "minimum",
                                   "maximum", "ranks_below", "ranks_above"};
    const std::string function = statements_->routine(functions.at(step_->mode), step_->type);
    const std::string total = cat(variables_[0].name, row);
    if (variables_.size() == 1)
        return cat(total, " = ", function, "(", total, ", ", values[0], ");\n");
    const std::string position = cat(variables_[1].name, row);
    return cat("if (", function, "(", values[0], ", ", total, ", ", values[1], " < ", position,
               ")) {\n", total, " = ", values[0], ";\n", position, " = ", values[1], ";\n}\n");
}

LoopBody AccumulatorWriter::loop_body() const {
    std::vector<std::string> values;
    for (const StepId input : step_->used()) values.push_back(value_of(input));
    if (static_cast<Reducer>(step_->mode) != Reducer::sum || !is_float(real_type_of(step_->type)))
        return {.each = merge(own_row_, values)};

    // Sum each batch plainly, and the batches with compensation for what rounding loses.
    const std::uint32_t rows = grid_->rows_per_thread;
    const std::string& total = variables_[0].name;
    LoopBody body{.before = cat(statements_->type(step_->type), " batch[", rows, "];\n"),
                  .each = cat("batch", own_row_, " = u == 0u", rows > 1 ? "" : " && c == 0u", " ? ",
                              values[0], " : ", statements_->routine("add", step_->type), "(batch",
                              own_row_, ", ", values[0], ");\n")};
    for (std::uint32_t row = 0; row < rows; ++row) {
        body.after += cat(statements_->routine("accumulate", step_->type), "(", total, "[", row,
                          "], lost_", total, "[", row, "], batch[", row, "]);\n");
    }
    return body;
}

/// Returns uvec4 expressions that hold the bits of all of a thread's results, with no gaps.
std::vector<std::string> AccumulatorWriter::as_quads() const {
    std::vector<std::string> words, quads;
    for (std::uint32_t row = 0; row < grid_->rows_per_thread; ++row) {
        for (const auto& [name, type, start] : variables_) {
            for (std::uint32_t word = 0; word < words_in(type); ++word) {
                words.push_back(cat(statements_->routine("to_words", type), "(", name, "[", row,
                                    "])[", word, "]"));
            }
        }
    }
    words.resize(round_up(words.size(), 4), "0u");
    for (std::size_t i = 0; i < words.size(); i += 4) {
        quads.push_back(cat("uvec4(", words[i], ", ", words[i + 1], ", ", words[i + 2], ", ",
                            words[i + 3], ")"));
    }
    return quads;
}

/// Returns the code that merges another thread's results, whose quads are `quad0` and so on.
std::string AccumulatorWriter::merge_quads() const {
    std::string code;
    std::uint32_t next = 0;
    for (std::uint32_t row = 0; row < grid_->rows_per_thread; ++row) {
        std::vector<std::string> values;
        for (const Variable& variable : variables_) {
            std::vector<std::string> words(4, "0u");
            for (std::uint32_t word = 0; word < words_in(variable.type); ++word, ++next)
                words[word] = cat("quad", next / 4, "[", next % 4, "]");
            values.push_back(cat(statements_->routine("from_words", variable.type), "(uvec4(",
                                 text::join(words), "))"));
        }
        code += merge(cat("[", row, "]"), values);
    }
    return code;
}

std::string AccumulatorWriter::across_lanes() const {
    std::string code =
        "for (uint bit = 1u << arguments.lane_shift; bit < lanes << arguments.lane_shift; "
        "bit <<= 1) {\n";
    const std::vector<std::string> quads = as_quads();
    for (std::size_t i = 0; i < quads.size(); ++i)
        code += cat("uvec4 quad", i, " = exchange(", quads[i], ", bit);\n");
    return code + merge_quads() + "}\n";
}

std::string AccumulatorWriter::across_workgroups() const {
    const std::vector<std::string> quads = as_quads();
    std::string stores, loads;
    for (std::size_t i = 0; i < quads.size(); ++i) {
        const std::string partial =
            cat("ITEM(partials, ((part * arguments.row_groups + row_group) * ", quads.size(),
                "u + ", i, "u) * rows_here + row_here)");
        stores += cat(partial, " = ", quads[i], ";\n");
        loads += cat("uvec4 quad", i, " = ", partial, ";\n");
    }
    // The barriers pass the results to thread 0 and back, and its atomic operation passes them
    // between workgroups. The last one leaves the counter at zero for the next dispatch.
    constexpr std::string_view barrier =
        "controlBarrier(gl_ScopeWorkgroup, gl_ScopeWorkgroup, gl_StorageSemanticsBuffer | "
        "gl_StorageSemanticsShared, gl_SemanticsAcquireRelease);\n";
    return cat("if (lane == 0u) {\n", stores, "}\n", barrier,
               "if (thread == 0u) {\n"
               "is_last = atomicAdd(ITEM(arrivals, row_group), 1u, gl_ScopeDevice, "
               "gl_StorageSemanticsBuffer, gl_SemanticsAcquireRelease) == arguments.parts - 1u;\n"
               "if (is_last) ITEM(arrivals, row_group) = 0u;\n}\n",
               barrier, "if (!is_last) return;\n", restart(),
               "for (part = lane; part < arguments.parts; part += lanes) {\n", loads, merge_quads(),
               "}\n", across_lanes());
}

std::uint64_t quads_per_thread(const Plan& plan, const Grid& grid) {
    const Step& step = *std::ranges::find(plan.steps, Step::Op::reduce, &Step::op);
    const std::uint64_t words =
        words_in(step.type) +
        (step.input_count == 2 ? words_in(plan.steps[step.inputs[1]].type) : 0);
    return divide_up(words * grid.rows_per_thread, 4);
}

}  // namespace pumice::array
