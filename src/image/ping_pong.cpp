#include "image/ping_pong.hpp"

#include <cstddef>
#include <utility>

#include "image/textures.hpp"

namespace pumice::image {

PingPong::PingPong(const Job& job, Texture input, bool may_overwrite_input)
    : job_(&job),
      input_(std::move(input)),
      reuses_input_(may_overwrite_input && input_.format() == job.output.name),
      clearer_(job.output, job.kernel.device()) {}

const Texture& PingPong::target(std::int64_t pass) {
    const auto turn = static_cast<std::size_t>(job_->in_place() ? 0 : pass % 2);
    if (reuses_input_ && (turn == 1 || job_->in_place())) return input_;
    if (turn == targets_.size()) {
        targets_.push_back(job_->make_texture(extent_of(input_), job_->output));
    }
    return targets_[turn];
}

Texture PingPong::run(const Kernel& kernel, std::int64_t passes,
                      const std::function<void(std::int64_t)>& dispatch) {
    const Parameter& source = job_->parameter(job_->source);
    Texture latest = input_;
    for (std::int64_t pass = 0; pass < passes; ++pass) {
        const Texture written = target(pass);
        kernel.set(job_->parameter(job_->target).name, written);
        if (!job_->in_place()) {
            // Otherwise pixels that the shader skips would depend on what the texture held before.
            clearer_.clear(written);
            if (source.used)
                kernel.set(source.name,
                           job_->sampler ? latest.with_sampler(*job_->sampler) : latest);
        } else if (written != latest) {
            written.copy_from(latest);
        }
        dispatch(passes - pass - 1);
        latest = written;
    }
    return latest;
}

}  // namespace pumice::image
