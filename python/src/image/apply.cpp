#include "pumice/apply.hpp"

#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "convert/convert.hpp"
#include "gil.hpp"
#include "image/pixel_store.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;

void construct_options(ApplyOptions* self, const CountLike& passes,
                       const std::optional<CountLike>& halo, const std::optional<ShapeLike>& tile,
                       const NamedValues& bind, const std::optional<std::string>& source,
                       const std::optional<std::string>& target,
                       const std::optional<std::string>& format,
                       const std::optional<CountLike>& memory, bool premultiply,
                       const std::optional<ShapeLike>& region, bool progress, bool separate_out,
                       bool as_chunk) {
    ApplyOptions options{.passes = to_count(passes, "passes"),
                         .bind = to_record(bind, "bind"),
                         .source = source.value_or(""),
                         .target = target.value_or(""),
                         .format = format.value_or(""),
                         .premultiply = premultiply,
                         .progress = progress,
                         .separate_out = separate_out,
                         .as_chunk = as_chunk};
    options.halo = to_optional_count(halo, "halo");
    if (tile) options.tile = to_shape(*tile, "tile");
    options.memory = to_optional_count(memory, "memory");
    if (region) {
        const Shape numbers = to_shape(*region, "region");
        if (numbers.size() != 4) throw nb::value_error("region is (x, y, width, height).");
        const auto number = [&](std::size_t index) {
            return static_cast<std::int64_t>(numbers[index]);
        };
        options.region = {number(0), number(1), number(2), number(3)};
    }
    new (self) ApplyOptions(std::move(options));
}

ApplyStats apply_to_store(const Kernel& kernel, const AnyObject& image, const AnyObject& out,
                          const ApplyOptions& options) {
    ObjectStore source(image, "The image");
    if (nb::isinstance<Texture>(out)) {
        const auto texture = nb::cast<Texture>(out);
        return without_gil([&] { return apply_into(kernel, source, texture, options); });
    }
    ObjectStore sink(out, "out");
    return without_gil([&] { return apply_into(kernel, source, sink, options); });
}

std::tuple<IntTuple, NumpyDType, bool> form(const Kernel& kernel, const AnyObject& image,
                                            const ApplyOptions& options) {
    const ObjectStore source(image, "The image");
    const ResultForm result = without_gil([&] { return result_form(kernel, source, options); });
    return {to_tuple(result.shape), NumpyDType(to_dtype(result.element)), result.side_effects};
}

}  // namespace

void bind_apply(nb::module_& module) {
    nb::class_<ApplyOptions>(module, "ApplyOptions", "The checked options of `pumice.apply`.")
        .def("__init__", construct_options, nb::kw_only(), "passes"_a = 1, "halo"_a = nb::none(),
             "tile"_a = nb::none(), "bind"_a.none() = nb::dict(), "source"_a = nb::none(),
             "target"_a = nb::none(), "format"_a = nb::none(), "memory"_a = nb::none(),
             "premultiply"_a = false, "region"_a = nb::none(), "progress"_a = true,
             "separate_out"_a = false, "as_chunk"_a = false);
    nb::class_<ApplyStats>(module, "ApplyStats", "What `apply_into` did.")
        .def_ro("tiles", &ApplyStats::tiles,
                "How many tiles were run, trials included; 0 if the image was done whole.")
        .def_ro("sweeps", &ApplyStats::sweeps, "How many times the image went through the device.")
        .def_ro("halo", &ApplyStats::halo, "The halo of the tiles in pixels, as given or as found.")
        .def("__repr__", repr_of_properties);
    module.def(
        "apply_to_texture",
        [](const Kernel& kernel, const Texture& image, const ApplyOptions& options) {
            return apply(kernel, image, options);
        },
        "kernel"_a, "image"_a, "options"_a, ReleasesGil());
    module.def("apply_to_store", apply_to_store, "kernel"_a, "image"_a, "out"_a, "options"_a);
    module.def(
        "may_share_storage",
        [](const AnyObject& image, const AnyObject& out) {
            const ObjectStore source(image, "The image");
            const ObjectStore sink(out, "out");
            return without_gil([&] { return may_share_storage(source, sink); });
        },
        "image"_a, "out"_a);
    module.def("writes_locally", writes_locally, "kernel"_a, ReleasesGil());
    module.def("result_form", form, "kernel"_a, "image"_a, "options"_a);
}

}  // namespace pumice::python
