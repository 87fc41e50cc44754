// Binds the filters for python/pumice/_filters.py, which has their signatures and their defaults.

#include "pumice/filters.hpp"

#include <string>
#include <vector>

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "convert/buffer.hpp"
#include "convert/convert.hpp"
#include "gil.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

/// Converts one value of an argument. `kind` says what that must be, for the message.
template <class T>
T to_item(nb::handle item, std::string_view name, std::string_view kind) {
    T value{};
    if (nb::try_cast(item, value)) return value;
    throw TypeError(
        text::cat("A filter's '", name, "' takes ", kind, ", not ", type_name_of(item), "."));
}

template <class T>
ops::PerAxis<T> to_per_axis(nb::handle given, std::string_view name, std::string_view kind) {
    if (nb::isinstance<nb::str>(given) || !nb::isinstance<nb::iterable>(given))
        return to_item<T>(given, name, kind);
    std::vector<T> values;
    for (const nb::handle item : given) values.push_back(to_item<T>(item, name, kind));
    return values;
}

ops::PerAxis<std::int64_t> to_integers(nb::handle given, std::string_view name) {
    return to_per_axis<std::int64_t>(given, name, "integers");
}

ops::FilterOptions to_options(const nb::dict& given) {
    ops::FilterOptions options{.cval = to_item<double>(given["cval"], "cval", "a number"),
                               .out = to_optional_value(given["out"], "out")};
    const auto modes = to_per_axis<std::string>(given["mode"], "mode", "names");
    options.mode.is_list = modes.is_list;
    options.mode.values.clear();
    for (const std::string& name : modes.values)
        options.mode.values.push_back(ops::mode_named(name));
    if (!given["axes"].is_none()) options.axes = to_integers(given["axes"], "axes").values;
    if (!given["memory"].is_none()) options.memory = to_count(given["memory"], "memory");
    if (!given["dtype"].is_none()) {
        const TypePtr type = to_type(given["dtype"]);
        if (type->kind != Type::Kind::scalar)
            throw TypeError(
                "A filter's 'dtype' must be a type of number, not a struct or an array.");
        options.dtype = type->scalar;
    }
    return options;
}

/// Calls `filter` with the input as a Texture, a Value on the device or an Array, and the options.
template <class Filter>
AnyObject run(const AnyObject& x, const nb::dict& given, const Filter& filter) {
    ops::FilterOptions options = to_options(given);
    const auto device =
        to_item<DeviceLike>(given["device"], "device", "a Device, its name or its index");
    const auto call = [&](const auto& input) {
        return without_gil([&] {
            if (device) options.device = to_device(device);
            return filter(input, options);
        });
    };
    const auto result = [&]() -> nb::object {
        if (nb::isinstance<Texture>(x)) return nb::cast(call(nb::cast<Texture>(x)));
        const Value input = nb::hasattr(x, "__dlpack_device__") ? to_value(x, "x") : to_array(x);
        const auto* array = input.get_if<Array>();
        if (array == nullptr || (options.out && options.out->get_if<Array>() == nullptr))
            return nb::cast(call(input));
        return to_numpy(call(*array));
    }();
    return AnyObject(options.out ? nb::object(given["out"]) : result);
}

AnyObject gaussian_filter(const AnyObject& x, const AnyObject& sigma, const AnyObject& order,
                          const AnyObject& truncate, const AnyObject& radius,
                          const nb::dict& options) {
    const ops::Gaussian kernel{
        .sigma = to_per_axis<double>(sigma, "sigma", "numbers"),
        .order = to_integers(order, "order"),
        .truncate = to_item<double>(truncate, "truncate", "a number"),
        .radius = to_per_axis<std::optional<std::int64_t>>(radius, "radius", "integers")};
    return run(x, options, [&](const auto& input, const ops::FilterOptions& chosen) {
        return ops::gaussian_filter(input, kernel, chosen);
    });
}

AnyObject convolve(const AnyObject& x, const AnyObject& weights, const AnyObject& origin,
                   const nb::dict& options) {
    const ops::Convolution kernel{to_array(weights), to_integers(origin, "origin")};
    return run(x, options, [&](const auto& input, const ops::FilterOptions& chosen) {
        return ops::convolve(input, kernel, chosen);
    });
}

AnyObject median_filter(const AnyObject& x, const AnyObject& size, const AnyObject& footprint,
                        const AnyObject& origin, const nb::dict& options) {
    ops::MedianWindow window{.origin = to_integers(origin, "origin")};
    if (!size.is_none()) window.size = to_integers(size, "size");
    if (!footprint.is_none()) window.footprint = to_array(footprint);
    return run(x, options, [&](const auto& input, const ops::FilterOptions& chosen) {
        return ops::median_filter(input, window, chosen);
    });
}

}  // namespace

void bind_filters(nb::module_& module) {
    const auto any = [](const char* name) { return nb::arg(name).none(); };
    module.def("gaussian_filter", gaussian_filter, any("x"), any("sigma"), any("order"),
               any("truncate"), any("radius"), nb::arg("options"));
    module.def("convolve", convolve, any("x"), any("weights"), any("origin"), nb::arg("options"));
    module.def("median_filter", median_filter, any("x"), any("size"), any("footprint"),
               any("origin"), nb::arg("options"));
}

}  // namespace pumice::python
