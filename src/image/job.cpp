#include "image/job.hpp"

#include <algorithm>
#include <string>
#include <utility>

#include "image/textures.hpp"
#include "pumice/error.hpp"
#include "runtime/binding/names.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

constexpr std::uint64_t usual_budget = std::uint64_t{1} << 30;
constexpr std::uint64_t max_passes = std::uint64_t{1} << 31;

bool is_image(const Parameter& parameter) {
    const ImageType& type = parameter.image;
    const bool texture = parameter.kind == ParameterKind::sampled_texture ||
                         parameter.kind == ParameterKind::storage_texture ||
                         parameter.kind == ParameterKind::combined_texture;
    return texture && type.dimension == Dimension::d2 && !type.arrayed && !type.multisampled;
}

const Value* value_at(const Value& value, const std::string& path, std::string_view wanted);

/// The value that has the path `wanted`, where the names of `members` follow `prefix`.
const Value* member_at(const Record& members, const std::string& prefix, std::string_view wanted) {
    for (const auto& [name, value] : members) {
        if (const Value* found = value_at(value, prefix + name, wanted)) return found;
    }
    return nullptr;
}

const Value* value_at(const Value& value, const std::string& path, std::string_view wanted) {
    if (path == wanted) return &value;
    if (!wanted.starts_with(path)) return nullptr;
    if (const auto* members = value.get_if<Record>())
        return member_at(*members, path + ".", wanted);
    const auto* items = value.get_if<List>();
    for (std::size_t i = 0; items != nullptr && i < items->size(); ++i) {
        if (const Value* found = value_at((*items)[i], text::cat(path, "[", i, "]"), wanted))
            return found;
    }
    return nullptr;
}

/// A parameter may also be bound as a part of its struct or array.
const Value* value_of(const Record& bindings, const Parameter& parameter) {
    return member_at(bindings, "", parameter.name);
}

std::optional<Sampler> sampler_in(const Value* value) {
    return value != nullptr ? runtime::sampler_in(*value) : std::nullopt;
}

/// Finds the source and the target among a kernel's 2D textures.
class Casting {
public:
    Casting(const Kernel& kernel, const ApplyOptions& options)
        : kernel_(&kernel), options_(&options), earlier_(kernel.bindings()) {}

    std::size_t target() const {
        const auto written = [](const Parameter& it) { return !it.writes.empty(); };
        if (!options_->target.empty()) return named(options_->target, "target", written);
        auto found =
            only("target", [&](const Parameter& it) { return written(it) && !bound_earlier(it); });
        if (!found) found = only("target", written);
        if (!found) fail("writes to no 2D storage texture that could be the target.");
        return *found;
    }

    std::size_t source(std::size_t target) const {
        const Parameter& written = kernel_->parameters()[target];
        if (!options_->source.empty()) {
            return named(options_->source, "source",
                         [&](const Parameter& it) { return it.writes.empty() || &it == &written; });
        }
        const auto read = [](const Parameter& it) { return it.used && it.writes.empty(); };
        auto found =
            only("source", [&](const Parameter& it) { return read(it) && !bound_earlier(it); });
        // If the target was bound too, these are left from an ordinary run, and are no extra
        // inputs.
        if (!found && (bound_earlier(written) || written.reads.empty()))
            found = only("source", read);
        if (!found && !written.reads.empty()) return target;
        if (!found) found = only("source", [](const Parameter& it) { return !it.used; });
        if (!found)
            fail(
                "has no 2D texture left to be the source. To make an image from nothing, use "
                "Kernel.run.");
        return *found;
    }

private:
    using Test = std::function<bool(const Parameter&)>;

    bool bound_earlier(const Parameter& parameter) const {
        return value_of(earlier_, parameter) != nullptr;
    }

    std::size_t named(const std::string& name, std::string_view role, const Test& suits) const {
        const std::vector<Parameter>& all = kernel_->parameters();
        const auto found = std::ranges::find(all, name, &Parameter::name);
        if (found == all.end() || !is_image(*found) || !suits(*found)) {
            fail(text::cat("has no 2D texture named '", name, "' that can be the ", role, "."));
        }
        return found - all.begin();
    }

    std::optional<std::size_t> only(std::string_view role, const Test& suits) const {
        std::optional<std::size_t> found;
        const std::vector<Parameter>& all = kernel_->parameters();
        for (std::size_t index = 0; index < all.size(); ++index) {
            const Value* given = value_of(options_->bind, all[index]);
            if (!is_image(all[index]) || !suits(all[index]) ||
                (given != nullptr && !sampler_in(given)))
                continue;
            if (found) {
                fail(text::cat("has both '", all[*found].name, "' and '", all[index].name,
                               "' that could be the ", role, ". Bind the other one, or name the ",
                               role, "."));
            }
            found = index;
        }
        return found;
    }

    [[noreturn]] void fail(const std::string& fault) const {
        std::vector<std::string> declared;
        for (const Parameter& it : kernel_->parameters()) {
            declared.push_back(text::cat(runtime::display_name(it), " (", it.type_name, ")"));
        }
        throw BindingError(
            text::cat("apply: ", kernel_->shader().name(), " ", fault,
                      "\n  It declares: ", declared.empty() ? "nothing" : text::join(declared)));
    }

    const Kernel* kernel_;
    const ApplyOptions* options_;
    Record earlier_;
};

PixelForm target_form(const Parameter& target, Scalar scalar, const std::string& asked) {
    if (asked.empty() && target.image.format.empty())
        return PixelForm::holding(scalar, 4, target.image.sampled);
    return PixelForm::named(asked.empty() ? target.image.format : asked);
}

/// Whether a shader sees an alpha channel in the image.
bool has_alpha(const PixelStore& image, const Texture* texture) {
    const Scalar scalar = image.dtype()->scalar;
    const bool grey = texture != nullptr ? texture->grey() : is_picture(scalar);
    return channels_of(image) == 4 || (channels_of(image) == 2 && grey);
}

void check_premultiplied(const Parameter& texture, const PixelForm& form, bool needs_alpha) {
    if (form.suits(Scalar::f32) && (form.channels == 4 || !needs_alpha)) return;
    throw BindingError(text::cat("apply: premultiply needs a normalized or float format with an ",
                                 "alpha channel, but '", texture.name, "' is ", form.format,
                                 ". Use such an RGBA format, or leave premultiply out."));
}

}  // namespace

Job::Job(const Kernel& original, const PixelStore& image, const ApplyOptions& options,
         const Texture* texture)
    : kernel(original.clone()), passes(static_cast<std::int64_t>(options.passes)) {
    if (options.passes == 0 || options.passes > max_passes) {
        throw BindingError(
            text::cat("apply: passes is ", options.passes, ", but must be 1 to ", max_passes, "."));
    }
    runtime::bounds_of(image, "The image");
    const Casting casting(original, options);
    target = casting.target();
    source = casting.source(target);
    const Parameter& read = parameter(source);

    output = target_form(parameter(target), image.dtype()->scalar, options.format);
    multiplies = options.premultiply && has_alpha(image, texture);
    divides = options.premultiply && output.channels == 4;
    input = PixelForm::bound_to(
        read, {.element = image.dtype(), .shape = {multiplies ? 4 : channels_of(image)}});
    const bool any_format =
        read.kind != ParameterKind::storage_texture || read.image.format.empty();
    if (texture != nullptr) {
        const PixelForm own = PixelForm::of(*texture);
        if (any_format && own.suits(read.image.sampled) && !multiplies) input = own;
        sampler = texture->sampler();
    }
    // Products are rounded only as far as the target would round them.
    if (multiplies && any_format && input.suits(Scalar::f32) &&
        (input.format != output.format || (texture != nullptr && PixelForm::of(*texture).srgb))) {
        input = PixelForm::named("rgba32float");
    }
    // A later pass sees one or two channels as the first one does.
    output.grey = input.grey;
    if (in_place()) input = output;
    if (options.premultiply) {
        check_premultiplied(read, input, multiplies);
        check_premultiplied(parameter(target), output, multiplies);
    }
    if (passes > 1 && read.used &&
        !(any_format ? output.suits(read.image.sampled) : output.format == read.image.format)) {
        throw BindingError(
            text::cat("apply: a second pass would read ", output.format, " through '", read.name,
                      "', which is declared as ", read.type_name,
                      ". Give the source and the target one format, or run one pass."));
    }

    Record bindings = options.bind;
    if (const std::optional<Sampler> given = sampler_in(value_of(bindings, read));
        given && read.kind == ParameterKind::combined_texture) {
        sampler = given;
        std::erase_if(bindings, [&](const auto& binding) { return binding.first == read.name; });
    }
    kernel.set(bindings);
    bindings = kernel.bindings();

    const SamplerOptions usual = runtime::usual_sampler(input.format, kernel.device());
    if (read.kind == ParameterKind::combined_texture && !sampler) sampler = Sampler(usual);
    for (std::size_t index = 0; index < kernel.parameters().size(); ++index) {
        const Parameter& it = parameter(index);
        const Value* value = value_of(bindings, it);
        if (!it.used || index == source || index == target) continue;
        if (it.kind == ParameterKind::sampler && value == nullptr)
            kernel.set(it.name, Sampler(usual));
        if (is_image(it) && it.writes.empty() && value != nullptr &&
            value->get_if<Array>() != nullptr) {
            const Array pixels = runtime::with_channels(*value->get_if<Array>(), it.name);
            extras.push_back({index, pixels, PixelForm::bound_to(it, pixels)});
        }
    }
}

std::uint64_t Job::bytes_per_pixel() const {
    if (in_place()) return input.texel_size;
    const bool third = passes > 1 && input.format != output.format;
    return input.texel_size + ((third ? 2ULL : 1ULL) * output.texel_size);
}

void Job::bind_whole(const ExtraInput& extra) const {
    const Rect bounds =
        runtime::bounds_of(ArrayStore(extra.pixels), parameter(extra.parameter).name);
    const Texture texture = extra.form.texture({bounds.width, bounds.height}, kernel.device());
    texture.write(extra.pixels);
    kernel.set(parameter(extra.parameter).name, texture);
}

PingPong::PingPong(const Job& job, Texture input, bool expendable)
    : job_(&job),
      input_(std::move(input)),
      reuses_input_(expendable && input_.format() == job.output.format),
      clearer_(job.output, job.kernel.device()) {}

const Texture& PingPong::target(std::int64_t pass) {
    const auto turn = static_cast<std::size_t>(job_->in_place() ? 0 : pass % 2);
    if (reuses_input_ && (turn == 1 || job_->in_place())) return input_;
    if (turn == targets_.size()) {
        targets_.push_back(job_->output.texture(extent_of(input_), job_->kernel.device()));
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

std::uint64_t memory_budget(const ApplyOptions& options, const DeviceInfo& device) {
    return options.memory.value_or(std::min(usual_budget, device.memory / 2));
}

bool has_size(const ExtraInput& extra, const Rect& image) {
    return std::cmp_equal(extra.pixels.shape[0], image.height) &&
           std::cmp_equal(extra.pixels.shape[1], image.width);
}

bool fits_whole(const Job& job, const Rect& image, std::uint64_t budget) {
    std::uint64_t bytes = job.bytes_per_pixel();
    for (const ExtraInput& extra : job.extras)
        bytes += has_size(extra, image) ? extra.form.texel_size : 0;
    return std::max(image.width, image.height) <=
               job.kernel.device().info().limits.max_texture_2d &&
           std::cmp_less_equal(image.width * image.height, budget / bytes);
}

}  // namespace pumice::image
