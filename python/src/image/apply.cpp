#include "pumice/apply.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "convert/convert.hpp"
#include "gil.hpp"
#include "image/pixel_store.hpp"
#include "pumice/image_files.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;

using OptionalText = std::optional<std::string>;
using OptionalShape = std::optional<ShapeLike>;

bool is_path(nb::handle object) {
    return nb::isinstance<nb::str>(object) || nb::hasattr(object, "__fspath__");
}

/// Converts anything that `apply` takes as an image. Destroy the result with the GIL.
ImageRef to_image(nb::handle object, std::string_view name, bool volume) {
    if (object.is_none()) return {};
    if (is_path(object)) return nb::cast<std::filesystem::path>(object);
    if (nb::isinstance<Texture>(object)) return nb::cast<Texture>(object);
    if (nb::isinstance<ImageFile>(object)) return nb::cast<std::shared_ptr<ImageFile>>(object);
    return std::make_shared<ObjectStore>(object, name, volume);
}

/// Converts as `to_image` does, but only the shape and the type of an array.
ImageRef to_outline(nb::handle object) {
    if (nb::isinstance<Texture>(object) || !ObjectStore::is_sliced(object))
        return to_image(object, "The image", false);
    const ObjectStore store(object, "The image");
    return Array{.element = store.dtype(),
                 .shape = store.shape(),
                 .strides = std::vector<std::int64_t>(store.shape().size())};
}

/// Returns the texture of this name in one of the steps, or null.
const Parameter* texture_named(const std::vector<ApplyStep>& steps, const std::string& name) {
    for (const ApplyStep& step : steps) {
        for (const Parameter& it : step.kernel.parameters()) {
            if (it.name == name && !it.type && it.kind != ParameterKind::sampler) return &it;
        }
    }
    return nullptr;
}

/// Converts `bind`. Files, and arrays outside memory, that are given for textures go to `images`.
Record to_bindings(nb::handle bind, const std::vector<ApplyStep>& steps, NamedImages& images) {
    if (!nb::hasattr(bind, "items")) return to_record(bind, "bind");
    const nb::dict values;
    for (const nb::handle item : bind.attr("items")()) {
        const nb::object key = item[0], value = item[1];
        const std::string name = nb::isinstance<nb::str>(key) ? nb::cast<std::string>(key) : "";
        const Parameter* texture = texture_named(steps, name);
        const bool is_stored =
            is_path(value) || (!nb::isinstance<Resource>(value) && ObjectStore::is_sliced(value) &&
                               nb::hasattr(value, "__getitem__"));
        if (texture != nullptr && is_stored) {
            const bool volume = texture->image.dimension == Dimension::d3;
            images.emplace_back(name, to_image(value, text::cat("'", name, "'"), volume));
        } else {
            values[key] = value;
        }
    }
    return to_record(values, "bind");
}

Rect to_region(nb::handle region, bool volume) {
    const Shape numbers = to_shape(region, "region");
    if (numbers.size() != (volume ? 6 : 4)) {
        throw nb::value_error(volume ? "region is (x, y, z, width, height, depth)."
                                     : "region is (x, y, width, height).");
    }
    const auto at = [&](std::size_t index) { return static_cast<std::int64_t>(numbers[index]); };
    return volume ? Rect{at(0), at(1), at(3), at(4), at(2), at(5)}
                  : Rect{at(0), at(1), at(2), at(3)};
}

void construct_step(ApplyStep* self, const Kernel& kernel, const CountLike& passes,
                    const NamedValues& bind, const OptionalShape& size,
                    const std::optional<CountLike>& halo, const OptionalText& source,
                    const OptionalText& target, const OptionalText& format) {
    ApplyStep step{.kernel = kernel,
                   .passes = to_count(passes, "passes"),
                   .size = size ? to_shape(*size, "size") : Size(),
                   .halo = to_optional_count(halo, "halo"),
                   .source = source.value_or(""),
                   .target = target.value_or(""),
                   .format = format.value_or("")};
    step.bind = to_bindings(bind, {step}, step.images);
    new (self) ApplyStep(std::move(step));
}

/// An ApplyCall is a pipeline with its converted options.
struct ApplyCall {
    ApplyOptions with_outputs(nb::handle outputs) const {
        ApplyOptions all = options;
        for (const auto [name, out] : nb::cast<nb::dict>(outputs)) {
            const auto key = nb::cast<std::string>(name);
            all.outputs.emplace_back(key, to_image(out, text::cat("out['", key, "']"), volume));
        }
        return all;
    }

    ApplyPipeline pipeline;
    ApplyOptions options;
    bool volume = false;
};

void construct_call(ApplyCall* self, const std::vector<ApplyStep>& steps, const CountLike& passes,
                    const std::optional<CountLike>& halo, const OptionalShape& tile,
                    const NamedValues& bind, const OptionalText& source, const OptionalText& target,
                    const OptionalText& format, const std::optional<CountLike>& memory,
                    bool premultiply, const OptionalShape& region, bool progress, bool separate_out,
                    bool as_chunk, const OptionalShape& size, bool strip,
                    const std::optional<CountLike>& max_bytes) {
    ApplyOptions options{.passes = to_count(passes, "passes"),
                         .halo = to_optional_count(halo, "halo"),
                         .tile = tile ? to_shape(*tile, "tile") : Size(),
                         .source = source.value_or(""),
                         .target = target.value_or(""),
                         .format = format.value_or(""),
                         .memory = to_optional_count(memory, "memory"),
                         .premultiply = premultiply,
                         .progress = progress,
                         .separate_out = separate_out,
                         .as_chunk = as_chunk,
                         .size = size ? to_shape(*size, "size") : Size(),
                         .strip = strip,
                         .max_bytes = to_optional_count(max_bytes, "max_bytes")};
    options.bind = to_bindings(bind, steps, options.images);
    const bool volume = without_gil([&] { return works_on_volumes(steps, options); });
    if (region) options.region = to_region(*region, volume);
    new (self) ApplyCall{steps, std::move(options), volume};
}

ApplyStats run(const ApplyCall& self, const AnyObject& image, const AnyObject& out,
               const NamedValues& outputs) {
    const ImageRef source = to_image(image, "The image", self.volume);
    const ImageRef sink = to_image(out, "out", self.volume);
    const ApplyOptions options = self.with_outputs(outputs);
    return without_gil([&] { return apply_into(self.pipeline, source, sink, options); });
}

std::vector<IntTuple> sources_of(const ApplyCall& self, const AnyObject& image,
                                 const std::vector<ShapeLike>& regions, std::uint64_t halo) {
    const ImageRef outline = to_outline(image);
    std::vector<Rect> parts;
    parts.reserve(regions.size());
    for (const ShapeLike& region : regions) parts.push_back(to_region(region, self.volume));
    std::vector<IntTuple> sources;
    for (const Rect& it : without_gil(
             [&] { return likely_sources(self.pipeline, outline, parts, halo, self.options); })) {
        sources.emplace_back(self.volume
                                 ? nb::make_tuple(it.x, it.y, it.z, it.width, it.height, it.depth)
                                 : nb::make_tuple(it.x, it.y, it.width, it.height));
    }
    return sources;
}

void bind_call(nb::module_& module) {
    nb::class_<ApplyStep>(module, "ApplyStep", "One kernel of a pipeline, with its own options.")
        .def("__init__", construct_step, "kernel"_a, nb::kw_only(), "passes"_a = 1,
             "bind"_a.none() = nb::dict(), "size"_a = nb::none(), "halo"_a = nb::none(),
             "source"_a = nb::none(), "target"_a = nb::none(), "format"_a = nb::none());
    nb::class_<ResultForm>(module, "ResultForm", "Describes one result of `pumice.apply`.")
        .def_ro("name", &ResultForm::name)
        .def_ro("format", &ResultForm::format)
        .def_prop_ro("shape", [](const ResultForm& self) { return to_tuple(self.shape); })
        .def_prop_ro("dtype",
                     [](const ResultForm& self) { return NumpyDType(to_dtype(self.element)); })
        .def_ro("side_effects", &ResultForm::side_effects);
    nb::class_<ApplyCall>(module, "ApplyCall", "A pipeline, with the options of `pumice.apply`.")
        .def("__init__", construct_call, "steps"_a, nb::kw_only(), "passes"_a = 1,
             "halo"_a = nb::none(), "tile"_a = nb::none(), "bind"_a.none() = nb::dict(),
             "source"_a = nb::none(), "target"_a = nb::none(), "format"_a = nb::none(),
             "memory"_a = nb::none(), "premultiply"_a = false, "region"_a = nb::none(),
             "progress"_a = true, "separate_out"_a = false, "as_chunk"_a = false,
             "size"_a = nb::none(), "strip"_a = false, "max_bytes"_a = nb::none())
        .def_ro("on_volumes", &ApplyCall::volume)
        .def(
            "result_forms",
            [](const ApplyCall& self, const AnyObject& image) {
                const ImageRef outline = to_outline(image);
                return without_gil(
                    [&] { return result_forms(self.pipeline, outline, self.options); });
            },
            "image"_a.none())
        .def("run", run, "image"_a.none(), "out"_a.none(), "outputs"_a)
        .def(
            "run_on_texture",
            [](const ApplyCall& self, const Texture& image, const NamedValues& outputs) {
                const ApplyOptions options = self.with_outputs(outputs);
                return without_gil([&] { return apply(self.pipeline, image, options); });
            },
            "image"_a, "outputs"_a)
        .def("likely_sources", sources_of, "image"_a, "regions"_a, "halo"_a)
        .def(
            "writes_locally",
            [](const ApplyCall& self) {
                return std::ranges::all_of(self.pipeline.steps, writes_locally, &ApplyStep::kernel);
            },
            ReleasesGil());
}

}  // namespace

void bind_apply(nb::module_& module) {
    nb::class_<ApplyStats>(module, "ApplyStats", "What `apply_into` did.")
        .def_ro("tiles", &ApplyStats::tiles,
                "How many tiles were run, trials included; 0 if the image was done whole.")
        .def_ro("sweeps", &ApplyStats::sweeps, "How many times the image went through the device.")
        .def_ro("halo", &ApplyStats::halo, "The halo of the tiles in pixels, as given or as found.")
        .def_ro(
            "losses", &ApplyStats::losses,
            "A sentence for each output file that lacks something of the result or the metadata.")
        .def("__repr__", repr_of_properties);
    bind_call(module);
    module.def(
        "may_share_storage",
        [](const AnyObject& image, const AnyObject& out) {
            const ObjectStore source(image, "The image");
            const ObjectStore sink(out, "out");
            return without_gil([&] { return may_share_storage(source, sink); });
        },
        "image"_a, "out"_a);
}

}  // namespace pumice::python
