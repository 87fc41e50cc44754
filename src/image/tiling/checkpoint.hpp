#pragma once

// A shader may accumulate into buffers, as for a histogram. Tiles are sometimes run on trial, or
// again with a larger halo, and each pixel must still count once. So what a shader accumulates into
// is copied before such a run, and put back after it.

#include <functional>
#include <vector>

#include "image/job/step.hpp"

namespace pumice::image {

/// Returns the bindings that supply the accumulators of `step` in `kernel`, which is the step's
/// kernel or a rewritten one.
Record accumulator_values(const Step& step, const Kernel& kernel);

/// A Checkpoint holds copies of accumulators.
class Checkpoint {
public:
    /// Copies the accumulators of a step. Throws spirv::Untileable if one cannot be copied.
    void save(const Step& step, const Kernel& kernel);
    /// Puts back all that was saved.
    void restore() const;

private:
    void save_contents(const std::string& name, const Value& value);

    std::vector<std::function<void()>> undo_;
};

}  // namespace pumice::image
