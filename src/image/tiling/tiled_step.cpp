#include "image/tiling/tiled_step.hpp"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "image/stores.hpp"
#include "image/textures.hpp"
#include "image/tiling/checkpoint.hpp"
#include "image/tiling/rewriting.hpp"
#include "image/whole_run.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

using layout::corner_of;
using layout::end_of;
using layout::per_axis;
using runtime::ReportScope;
using Survey = Footprint::Survey;

/// An image outside memory that has more bytes than this is tiled, whatever its size.
constexpr double max_whole_bytes = 64 << 20;

Buffer make_report(const Step& step) {
    const std::size_t bytes =
        sizeof(spirv::TileReport) + (sizeof(spirv::LoadBounds) * (1 + step.images.size()));
    return Buffer::zeros({bytes / 4}, scalar_type(Scalar::u32), step.kernel.device());
}

List list_of(Int3 vector, std::uint32_t axes) {
    List list{vector.x + 0, vector.y + 0, vector.z + 0};
    if (axes == 2) list.pop_back();
    return list;
}

/// Returns the scope in which the image's threads run, and the workgroups that start in `pixels`
/// report.
ReportScope scope_of(const Rect& pixels, Int3 group, Int3 image_size) {
    const auto ids = [](Int3 end) {
        const auto last = [](std::int64_t count) { return static_cast<std::uint32_t>(count - 1); };
        return ReportScope::Id{last(end.x), last(end.y), last(end.z)};
    };
    ReportScope scope{.first = ReportScope::highest, .last = {}, .last_requested = ids(image_size)};
    if (layout::is_empty(pixels)) return scope;
    const auto next_group = [](auto at, auto side) { return (at + side - 1) / side * side; };
    const Int3 first = per_axis(next_group, corner_of(pixels), group);
    scope.first = ids({first.x + 1, first.y + 1, first.z + 1});
    scope.last = ids(per_axis(next_group, end_of(pixels), group));
    if (image_size.z == 1) scope.last[2] = UINT32_MAX;
    return scope;
}

/// Returns the workgroups at the corners of `part`, each once.
std::vector<Rect> corners_of(const Rect& part, Int3 group) {
    std::vector<Rect> corners;
    for (unsigned which = 0; which < 8; ++which) {
        Int3 pixel = corner_of(part);
        for (std::size_t axis = 0; axis < 3; ++axis) {
            if ((which >> axis & 1U) != 0) pixel[axis] = end_of(part)[axis] - 1;
        }
        const Rect corner = layout::intersection(
            layout::aligned({pixel.x, pixel.y, 1, 1, pixel.z, 1}, group), part);
        if (std::ranges::count(corners, corner) == 0) corners.push_back(corner);
    }
    return corners;
}

}  // namespace

TiledStep::TiledStep(const Job& job, std::size_t index, bool binds_whole)
    : job_(&job),
      step_(&job.steps[index]),
      index_(index),
      kernel_(step_->kernel),
      report_(make_report(*step_)) {
    const Step& step = *step_;
    if (kernel_.state()->executable->program.writes_pointers)
        throw spirv::Untileable("it writes through pointers");
    if (step.source && step.reads_source())
        inputs_.push_back({*step.source, nullptr, {!step.has_own_size, step.halo, step.axes}});
    if (step.target) targets_.push_back(*step.target);
    targets_.insert(targets_.end(), step.other_targets.begin(), step.other_targets.end());
    for (const BoundImage& image : step.images) {
        const bool in_memory = image.store->memory().has_value();
        const bool is_large =
            std::max({image.size.x, image.size.y, image.size.z}) > max_texture_side(job) ||
            (!in_memory &&
             layout::pixel_count(image.size) * image.format.texel_size() > max_whole_bytes);
        if (image.is_written) {
            targets_.push_back({image.parameter, image.format});
        } else if (is_large || (step.is_image_sized(image) && !(binds_whole && in_memory))) {
            inputs_.push_back(
                {image.parameter, &image, {image.size == step.size, step.halo, step.axes}});
        } else {
            whole_images_.push_back(&image);
        }
    }
    rewrite();
}

void TiledStep::rewrite() {
    spirv::Tiling tiling{.axes = step_->axes};
    std::vector<spirv::Addressing> addressing;
    for (const Input& input : inputs_) {
        addressing.push_back(input.footprint.addressing());
        tiling.inputs.push_back({input.parameter, addressing.back()});
    }
    if (addressing_ == addressing) return;
    for (const Target& target : targets_) tiling.targets.push_back(target.parameter);
    kernel_ = rewritten_for_tiles(*job_, *step_, kernel_, std::move(tiling));
    const std::uint64_t bytes =
        sizeof(spirv::TileReport) + (sizeof(spirv::LoadBounds) * inputs_.size());
    kernel_.set(spirv::report_parameter, report_.slice(0, bytes / 4).as_bytes());
    addressing_ = std::move(addressing);
}

bool TiledStep::reports() const { return kernel_.state()->executable->reports(); }

const Footprint* TiledStep::source_footprint() const {
    return step_->reads_source() ? &inputs_.front().footprint : nullptr;
}

bool TiledStep::surveys() const {
    return std::ranges::any_of(
        inputs_, [](const Input& it) { return it.footprint.survey() != Survey::none; });
}

bool TiledStep::guesses() const {
    return std::ranges::any_of(inputs_, [](const Input& it) { return !it.footprint.is_fixed(); });
}

std::int64_t TiledStep::largest_halo() const {
    std::int64_t largest = 0;
    for (const Input& input : inputs_) {
        const Int3 halo = input.footprint.halo();
        largest = std::max({largest, halo.x, halo.y, halo.z});
    }
    return largest;
}

void TiledStep::begin_page(std::int64_t page) {
    if (job_->passes_values_on()) step_->refresh_containers(kernel_);
    for (const BoundImage& image : step_->images)
        pages_[image.parameter] = page_of(*image.store, step_->axes, page);
    for (const BoundImage* image : whole_images_) bind_whole(*step_, kernel_, *image, page);
}

Dispatch TiledStep::dispatch_of(const Input& input, const Stage& stage, const Rect& part) const {
    return {part, step_->workgroup(), step_->size,
            input.image != nullptr ? input.image->size : stage.source_size()};
}

Leg TiledStep::plan(const Stage& stage, const Rect& needed, bool estimate) {
    Leg leg{stage, {}, std::vector<Reads>(inputs_.size())};
    if (layout::is_empty(needed)) return leg;
    leg.part = layout::intersection(layout::aligned(needed, step_->workgroup()),
                                    layout::rect_between({}, step_->size));
    const bool only_corners = estimate || std::ranges::none_of(inputs_, [](const Input& it) {
                                  return it.footprint.survey() == Survey::all;
                              });
    const std::vector<Rect> surveyed =
        surveys() ? survey(stage, leg.part, only_corners) : std::vector<Rect>(inputs_.size());
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
        leg.reads[i] =
            inputs_[i].footprint.reads(dispatch_of(inputs_[i], stage, leg.part), surveyed[i]);
    }
    return leg;
}

/// All textures are single texels, but for those of bound images that need no survey: a shader may
/// take its coordinates from such an image.
std::vector<Rect> TiledStep::survey(const Stage& stage, const Rect& part, bool only_corners) {
    const auto bind = [&](std::size_t parameter, const layout::Format& format, Int3 size,
                          const Rect& pixels) {
        const Int3 extent = layout::is_empty(pixels) ? Int3{1, 1, 1} : layout::extent_of(pixels);
        const Texture texture = empty_texture(extent, step_->axes, format, true, job_->device());
        if (layout::is_empty(pixels)) texture.fill({0});
        const bool has_sampler = step_->sampler && parameter == step_->source;
        kernel_.set(step_->parameter(parameter).name,
                    has_sampler ? texture.with_sampler(*step_->sampler) : texture);
        return Window{texture, {size}, corner_of(pixels), pixels};
    };
    Checkpoint checkpoint;
    checkpoint.save(*step_, kernel_);
    report_.clear();
    std::vector<Window> targets;
    targets.reserve(targets_.size());
    for (const Target& it : targets_)
        targets.push_back(bind(it.parameter, it.format, step_->size, {}));
    for (const Rect& group :
         only_corners ? corners_of(part, step_->workgroup()) : std::vector{part}) {
        std::vector<Window> windows;
        std::vector<Reads> reads;
        for (const Input& input : inputs_) {
            const Dispatch whole = dispatch_of(input, stage, part);
            const bool is_uploaded =
                input.image != nullptr && input.footprint.survey() == Survey::none;
            reads.push_back(
                input.footprint.reads(is_uploaded ? dispatch_of(input, stage, group) : whole, {}));
            if (!is_uploaded) reads.back().window = {};
            const Rect& pixels = reads.back().window;
            windows.push_back(bind(input.parameter,
                                   input.image != nullptr ? input.image->format : step_->input,
                                   whole.input_size, pixels));
            if (is_uploaded) {
                upload_window(*pages_.at(input.parameter), pixels, windows.back().texture,
                              windows.back().origin);
            }
        }
        dispatch(group, 1, windows, reads, targets, {});
    }
    const Fault found = wait_for_report(end_tile());
    checkpoint.restore();
    return found.loaded;
}

void TiledStep::add_needs(const Leg& leg, TextureNeeds& needs) const {
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
        if (const BoundImage* image = inputs_[i].image) {
            needs.add({image->size, index_, image->parameter}, image->format,
                      layout::extent_of(leg.reads[i].window));
        }
    }
    for (const BoundImage& image : step_->images) {
        if (image.is_written) {
            needs.add(slot_beside_target(leg.stage, image.parameter), image.format,
                      layout::extent_of(leg.part));
        }
    }
}

void TiledStep::begin_tile() {
    for (Input& input : inputs_) input.uploaded.reset();
    report_.clear();
}

std::vector<Window> TiledStep::run(const Leg& leg, std::uint32_t number,
                                   const std::optional<Window>& image, PassTextures& textures,
                                   const Rect& reporting) {
    const auto upload = [&](const BoundImage& bound, const Rect& pixels, bool wraps) {
        Window window = textures.window({bound.size, index_, bound.parameter}, bound.format, pixels,
                                        nullptr, wraps);
        upload_window(*pages_.at(bound.parameter), pixels, window.texture, window.origin);
        kernel_.set(step_->parameter(bound.parameter).name, window.texture);
        return window;
    };
    std::vector<Window> results = textures.bind(leg.stage, kernel_, image, leg.part);
    std::vector<Window> inputs;
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
        Input& input = inputs_[i];
        const Rect& pixels = leg.reads[i].window;
        if (input.image != nullptr &&
            !(input.uploaded && layout::contains(input.uploaded->pixels, pixels))) {
            input.uploaded = upload(*input.image, pixels, input.footprint.is_periodic());
        }
        inputs.push_back((input.image != nullptr ? input.uploaded : image).value());
    }
    std::vector<Window> targets(results.begin() + (step_->target ? 0 : 1), results.end());
    written_.clear();
    for (const BoundImage& bound : step_->images) {
        if (bound.is_written) written_.push_back(upload(bound, leg.part, false));
    }
    targets.insert(targets.end(), written_.begin(), written_.end());
    if (!layout::is_empty(leg.part))
        dispatch(leg.part, number, inputs, leg.reads, targets, reporting);
    return results;
}

std::vector<runtime::Download> TiledStep::written_images() const {
    std::vector<runtime::Download> downloads;
    downloads.reserve(written_.size());
    for (const Window& window : written_) {
        downloads.push_back({runtime::region_holding(window.texture, window.origin, window.pixels),
                             pages_.at(window.slot.parameter).get(), window.pixels});
    }
    return downloads;
}

void TiledStep::dispatch(const Rect& part, std::uint32_t number, const std::vector<Window>& inputs,
                         const std::vector<Reads>& reads, const std::vector<Window>& targets,
                         const Rect& reporting) const {
    Record fields{{"pass", number + 0}};
    const auto add = [&](const Window& window, const Reads& valid) {
        constexpr std::int64_t far = spirv::report_bias;
        const bool is_empty = layout::is_empty(valid.window);
        const Int3 end = end_of(valid.window);
        for (const Int3 field :
             {window.origin, window.slot.image,
              is_empty ? Int3{far, far, far} : corner_of(valid.window),
              is_empty ? Int3{-far, -far, -far} : Int3{end.x - 1, end.y - 1, end.z - 1},
              valid.centre}) {
            fields.emplace_back(text::cat("field", fields.size() - 1), list_of(field, step_->axes));
        }
    };
    for (std::size_t i = 0; i < inputs.size(); ++i) add(inputs[i], reads[i]);
    for (const Window& target : targets) add(target, {});
    const Int3 group = step_->workgroup();
    const auto groups = [&](Int3 pixels) {
        return per_axis([](auto length, auto side) { return (length + side - 1) / side; }, pixels,
                        group);
    };
    kernel_.set(
        {{std::string(spirv::tile_parameter), fields},
         {std::string(spirv::grid_parameter), Record{{"first", list_of(groups(corner_of(part)), 3)},
                                                     {"total", list_of(groups(step_->size), 3)}}}});
    kernel_.state()->report_scope = scope_of(reporting, group, step_->size);
    const Int3 count = groups(layout::extent_of(part));
    kernel_.dispatch(count.x, count.y, count.z);
}

Fault TiledStep::wait_for_report(const Future& pending) {
    const Array words = pending.result();
    spirv::TileReport report;
    std::memcpy(&report, words.data, sizeof report);
    Fault fault{report.pass, report.foreign_access != 0};
    for (std::size_t at = sizeof report; at < 4 * words.count(); at += sizeof(spirv::LoadBounds)) {
        spirv::LoadBounds bounds;
        std::memcpy(&bounds, words.data + at, sizeof bounds);
        // The shader leaves out the third axis of a flat image.
        Int3 first, end{0, 0, bounds.highest[0] == 0 ? 0 : 1};
        for (std::size_t axis = 0; axis < 3 && bounds.highest[axis] != 0; ++axis) {
            first[axis] = spirv::report_bias - std::int64_t{bounds.lowest[axis]};
            end[axis] = std::int64_t{bounds.highest[axis]} - spirv::report_bias + 1;
        }
        fault.loaded.push_back(layout::rect_between(first, end));
    }
    return fault;
}

void TiledStep::adapt(const Leg& leg, const Fault& fault) {
    if (fault.foreign_access) {
        std::vector<std::string> names;
        names.reserve(targets_.size());
        for (const Target& it : targets_)
            names.push_back(text::cat("'", step_->parameter(it.parameter).name, "'"));
        throw spirv::Untileable(text::cat("a workgroup touches pixels of ",
                                          text::join(names, " or "),
                                          " that are not at its own threads' global ids"));
    }
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
        if (layout::contains(leg.reads[i].window, fault.loaded[i])) continue;
        const auto needed = inputs_[i].footprint.widen(dispatch_of(inputs_[i], leg.stage, leg.part),
                                                       leg.reads[i], fault.loaded[i]);
        if (!needed) continue;
        throw LimitError(text::cat("apply: halo=", step_->halo.value_or(0), " is too small for ",
                                   kernel_.shader().name(), ", which needs a halo of at least ",
                                   *needed,
                                   " pixels. Raise it, or leave it out to have it found."));
    }
    rewrite();
}

bool TiledStep::try_other_guesses() {
    bool has_changed = false;
    for (Input& input : inputs_) has_changed |= input.footprint.try_another_kind();
    rewrite();
    return has_changed;
}

}  // namespace pumice::image
