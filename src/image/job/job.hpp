#pragma once

// `apply` runs a pipeline of image shaders over an image of any size. Each call first builds a Job,
// which checks the options and settles a Step for each kernel. execution.hpp then hands the Job,
// page by page, to `run_whole` if the image fits on the device, and else to a TiledRun. Both bind
// the textures of each pass through a PassTextures.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "image/job/images.hpp"
#include "image/job/step.hpp"

namespace pumice::image {

/// A Stage is one pass of one step. A Job numbers its stages from 0, in the order in which they
/// run.
struct Stage {
    /// Returns the size of the image that the stage reads.
    Int3 source_size() const { return pass == 0 ? step->source_size : step->size; }

    const Step* step = nullptr;
    /// The position of the step in the pipeline, and that of the pass in the step.
    std::size_t index = 0;
    std::int64_t pass = 0;
};

/// The checked description of one call of `apply`.
struct Job {
    Job(const ApplyPipeline& pipeline, const ImageRef& given, const ApplyOptions& options);

    const Device& device() const { return steps.front().kernel.device(); }
    std::int64_t stage_count() const { return rounds * stages_per_round; }
    Stage stage(std::int64_t number) const;
    /// Returns the format of the last target before this stage, or null if the stage reads the
    /// user's image.
    const layout::Format* format_before(std::int64_t number) const;
    /// Returns the rectangle of one page of the result, or of the whole volume.
    Rect bounds() const { return layout::rect_between({}, steps.back().size); }
    /// Returns the first step that writes to something bound, or null.
    const Step* first_with_side_effect() const;
    /// Returns the first result that the `outputs` of the options leave out, or the number of
    /// results.
    std::size_t unnamed_result(const ApplyOptions& options) const;
    /// Whether what one step writes to its bindings may be read by another.
    bool passes_values_on() const {
        return steps.size() > 1 && first_with_side_effect() != nullptr;
    }
    /// Describes the array that holds a result.
    ResultForm form_of(std::size_t result) const;

    /// A Result is the last contents of a target. The first is the image after all steps.
    struct Result {
        std::string name;
        layout::Format format;
    };

    std::uint32_t axes = 2;
    OpenImage image;
    /// The depth of the stack whose pages are processed one by one, or 0.
    std::int64_t pages = 0;
    std::vector<Step> steps;
    /// How many times the list of steps runs.
    std::int64_t rounds = 1;
    std::int64_t stages_per_round = 0;
    std::vector<Result> results;
    /// The part of `bounds` that the user wants.
    Rect area;
    /// Whether one or two channels are sampled as grey and alpha. It holds for all textures, so
    /// that later passes see the channels as the first one does.
    bool grey = true;
    /// Whether colours are multiplied by alpha on the way in, and the format that they then get.
    bool multiplies_alpha = false;
    layout::Format premultiplied;

private:
    void add_steps(const std::vector<ApplyStep>& given, const ApplyOptions& options);
    void prepare_premultiplying(Step& first);
    void check_area(const ApplyOptions& options);
};

/// Returns the steps of a pipeline, each with its share of the pipeline's options.
std::vector<ApplyStep> steps_with_options(const ApplyPipeline& pipeline, bool has_image,
                                          const ApplyOptions& options);

}  // namespace pumice::image
