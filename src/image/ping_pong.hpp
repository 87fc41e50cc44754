#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "image/clearing.hpp"
#include "image/job.hpp"

namespace pumice::image {

/// The textures for a Job's passes over one image or tile. The first pass reads the input. Passes
/// then alternate between two targets, each reading what the one before it wrote.
class PingPong {
public:
    /// With `may_overwrite_input`, the input serves as one of the targets if its format allows.
    PingPong(const Job& job, Texture input, bool may_overwrite_input);

    const Texture& input() const { return input_; }
    /// For each pass, binds its source and target to `kernel`, and calls `dispatch` with the number
    /// of passes that are still to follow. Returns the texture that holds the result.
    Texture run(const Kernel& kernel, std::int64_t passes,
                const std::function<void(std::int64_t passes_after)>& dispatch);

private:
    /// Returns the texture that a pass writes, which is allocated when it is first needed.
    const Texture& target(std::int64_t pass);

    const Job* job_;
    Texture input_;
    bool reuses_input_;
    TextureClearer clearer_;
    std::vector<Texture> targets_;
};

}  // namespace pumice::image
