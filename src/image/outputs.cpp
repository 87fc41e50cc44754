#include "image/outputs.hpp"

#include <algorithm>
#include <utility>
#include <variant>

#include "image/metadata.hpp"
#include "image/stores.hpp"
#include "image/whole_run.hpp"
#include "layout/pixels/pixels.hpp"
#include "pumice/error.hpp"
#include "support/paths.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

/// Returns the shape of the store for a result: that of its array, with an axis of channels.
Shape store_shape(const Job& job, const ResultForm& form) {
    Shape shape = form.shape;
    if (job.pages == 0 && shape.size() == job.axes) shape.push_back(1);
    return shape;
}

void check_store(const Job& job, const PixelStore& store, const std::string& name) {
    const Int3 given = layout::extent_of(layout::bounds_of(store, name));
    const bool is_stack =
        job.axes == 3 || (job.image.store && layout::is_stack(job.image.store->shape()));
    Int3 wanted = layout::extent_of(job.area);
    if (job.axes == 2 && is_stack) wanted.z = job.pages;
    if (given != wanted) {
        const std::uint32_t axes = given.z != wanted.z || is_stack ? 3 : 2;
        throw BindingError(text::cat("apply: ", name, " is ", size_text(given, axes),
                                     ", but the result is ", size_text(wanted, axes), "."));
    }
    if (const auto memory = store.memory(); memory && !memory->writable)
        throw BindingError(text::cat("apply: ", name, " is read-only."));
}

}  // namespace

Outputs::Outputs(const Job& job, const ImageRef& out, const ApplyOptions& options) : job_(&job) {
    std::vector<std::string> names;
    names.reserve(job.results.size());
    for (const Job::Result& result : job.results) names.push_back(result.name);
    const bool has_out = !std::holds_alternative<std::monostate>(out.image);
    if (has_out && job.unnamed_result(options) == names.size()) {
        throw BindingError(
            "apply: there is no result for out, since no shader writes to a texture that is left "
            "unbound.");
    }
    for (const auto& [name, ref] : options.outputs) {
        if (std::ranges::count(names, name) != 0) continue;
        throw BindingError(
            text::cat("apply: no result is named '", name, "'.", text::suggestion(name, names),
                      "\n  The results are: ", names.empty() ? "none" : text::join(names)));
    }
    for (std::size_t i = 0; i < names.size(); ++i) {
        const auto named =
            std::ranges::find(options.outputs, names[i], &NamedImages::value_type::first);
        if (named == options.outputs.end() && i != job.unnamed_result(options)) {
            throw BindingError(text::cat("apply: ", job.steps.back().kernel.shader().name(),
                                         " writes to both '", names[job.unnamed_result(options)],
                                         "' and '", names[i], "'. Give an output for each."));
        }
        places_.push_back(
            place_of(i, named != options.outputs.end() ? named->second : out, options));
    }
}

Outputs::Place Outputs::place_of(std::size_t result, const ImageRef& ref,
                                 const ApplyOptions& options) {
    const ResultForm form = job_->form_of(result);
    const Shape shape = store_shape(*job_, form);
    if (const auto* texture = std::get_if<Texture>(&ref.image))
        return {.texture = *texture, .form = {shape, form.picture_element}};
    const auto* path = std::get_if<std::filesystem::path>(&ref.image);
    if (path == nullptr) {
        const std::string name =
            result == 0 ? "out" : text::cat("The output for '", form.name, "'");
        const std::shared_ptr<PixelStore> store = open(ref, job_->axes, options, name).store;
        if (store) check_store(*job_, *store, name);
        return {store};
    }
    check_image_extension(*path);
    const bool is_array = extension_of(*path) == ".npy" || extension_of(*path) == ".zarr";
    std::vector<std::string> lost;
    ImageForm image{shape, is_array ? form.element : form.picture_element,
                    metadata_of_result(*job_, job_->results[result].format, options.strip, lost),
                    shape == form.shape};
    // The alpha of a picture that had none is the shader's own, so it needs no conversion for EXR.
    const bool had_alpha = job_->image.store && channels_of(*job_->image.store) % 2 == 0;
    if (extension_of(*path) == ".exr" && shape.back() == 4 && !had_alpha)
        image.metadata.channel_names = {"R", "G", "B", "A"};
    for (std::string& phrase : losses_of_writing(*path, image)) lost.push_back(std::move(phrase));
    if (!lost.empty())
        losses_.push_back(text::cat("'", path->string(), "' lacks ", text::join(lost, "; "), "."));
    return {.path = *path, .form = image};
}

void Outputs::write(const std::function<void(const std::vector<Output>&)>& fill) const {
    write_from({}, false, fill);
}

// The recursion opens every file before it calls `fill`.
void Outputs::write_from(std::vector<Output> opened, bool skips_textures,
                         const std::function<void(const std::vector<Output>&)>& fill) const {
    if (opened.size() == places_.size()) return fill(opened);
    const Place& place = places_[opened.size()];
    const auto go_on = [&](PixelStore* store, bool is_new) {
        opened.push_back({store, is_new});
        write_from(opened, skips_textures, fill);
    };
    if (!place.path.empty()) {
        write_image(place.path, place.form, [&](PixelStore& file) { go_on(&file, true); });
    } else if (place.texture && !skips_textures) {
        const Array pixels = Array::empty(place.form.element, place.form.shape);
        ArrayStore store(pixels);
        go_on(&store, true);
        place.texture->write(pixels);
    } else {
        go_on(place.store.get(), false);
    }
}

void Outputs::write_textures(const std::vector<Texture>& results) const {
    write_from({}, true, [&](const std::vector<Output>& outputs) {
        std::vector<PixelStore*> stores;
        stores.reserve(outputs.size());
        for (const Output& output : outputs) stores.push_back(output.store);
        download(*job_, results, stores);
    });
    for (std::size_t i = 0; i < places_.size(); ++i) {
        if (const std::optional<Texture>& texture = places_[i].texture) texture->write(results[i]);
    }
}

}  // namespace pumice::image
