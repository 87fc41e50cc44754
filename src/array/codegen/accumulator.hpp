#pragma once

// The GLSL that holds and combines the running result of one `reduce` step.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "array/codegen/statements.hpp"

namespace pumice::array {

/// A LoopBody is the code that a loop runs for each element, and around each batch of elements.
struct LoopBody {
    std::string before{}, each{}, after{};
};

/// An AccumulatorWriter writes the code for a thread's running result of a reduction. A thread that
/// has several rows has a result for each, which the loop variable `c` selects.
class AccumulatorWriter {
public:
    AccumulatorWriter(const Plan& plan, const Grid& grid, const StatementWriter& statements,
                      StepId reduction);

    /// Returns the declarations of the variables, which start as the reduction's identity.
    std::string declarations() const;
    /// Returns the code that adds the elements of a loop to the result.
    LoopBody loop_body() const;
    /// Returns a butterfly, which leaves each row's result in all of its lanes.
    std::string across_lanes() const;
    /// Returns the code that publishes a workgroup's results, and then ends the workgroup unless it
    /// is the last of those that share its rows. That one combines all their results, in an order
    /// that does not depend on which workgroup it is.
    std::string across_workgroups() const;
    /// Returns the expression of the result, or of the position that the reduction has found.
    std::string result(bool position) const;

private:
    /// A Variable is one of the values that make up a row's result.
    struct Variable {
        std::string name;
        Scalar type;
        std::string start;
    };

    std::string restart() const;
    std::string merge(std::string_view row, const std::vector<std::string>& values) const;
    std::vector<std::string> as_quads() const;
    std::string merge_quads() const;

    const Grid* grid_;
    const StatementWriter* statements_;
    const Step* step_;
    /// The value, and then the position if the reduction finds one.
    std::vector<Variable> variables_;
    /// The subscript that selects the row in a loop over a thread's rows.
    std::string_view own_row_;
};

/// Returns the number of uvec4 in which the thread of a reduction publishes its results.
std::uint64_t quads_per_thread(const Plan& plan, const Grid& grid);

}  // namespace pumice::array
