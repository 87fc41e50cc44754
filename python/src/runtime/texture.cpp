#include "pumice/texture.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "convert/buffer.hpp"
#include "convert/convert.hpp"
#include "gil.hpp"
#include "pumice/image_files.hpp"
#include "runtime/reading.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;
using OptionalText = std::optional<std::string>;

void construct_sampler(Sampler* self, std::string_view filter, std::string_view wrap,
                       const DeviceLike& device, const OptionalText& compare) {
    const WithoutGil released;
    new (self) Sampler({filter_named(filter), wrap_named(wrap),
                        compare ? std::optional(compare_named(*compare)) : std::nullopt,
                        to_device(device)});
}

/// Returns the pixels of a Texture or an array-like object, for conversion to another format.
Array to_picture(nb::handle data) {
    if (!nb::isinstance<Texture>(data)) return to_array(data);
    const auto texture = nb::cast<Texture>(data);
    return without_gil([&] { return texture.read_picture(); });
}

void construct(Texture* self, const AnyObject& data, const std::optional<ShapeLike>& size,
               const OptionalText& format, const DeviceLike& device, const OptionalText& dimension,
               const CountLike& layers, const CountLike& mips, const CountLike& samples,
               bool grey) {
    if (data.is_none() == !size) {
        throw nb::type_error(
            "A Texture takes either data, or a size such as (width, height): give one of the two.");
    }
    if (nb::isinstance<nb::str>(data) || nb::hasattr(data, "__fspath__")) {
        throw nb::type_error("A Texture is made from an array. For a file, use Texture.load.");
    }
    const Size sides = size ? to_shape(*size, "size") : Size{};
    Array pixels;
    std::optional<Buffer> buffer;
    if (nb::isinstance<Buffer>(data)) buffer = nb::cast<Buffer>(data);
    if (!size && !buffer) pixels = format ? to_picture(data) : to_array(data);
    const std::array counts{to_small_count(layers, "layers"), to_small_count(mips, "mips"),
                            to_small_count(samples, "samples")};
    const WithoutGil released;
    const TextureOptions options{
        format.value_or(""),
        dimension ? std::optional(dimension_named(*dimension)) : std::nullopt,
        counts[0],
        counts[1],
        counts[2],
        buffer && !device ? buffer->device() : to_device(device),
        grey};
    new (self) Texture(size     ? Texture::zeros(sides, options)
                       : buffer ? Texture(*buffer, options)
                                : Texture(pixels, options));
}

Texture load(const std::filesystem::path& path, const OptionalText& format,
             const DeviceLike& device, const CountLike& mips) {
    const std::uint32_t levels = to_small_count(mips, "mips");
    const WithoutGil released;
    return Texture::load(
        path, {.format = format.value_or(""), .mips = levels, .device = to_device(device)});
}

void write(const Texture& texture, const AnyObject& data) {
    if (nb::isinstance<Texture>(data)) {
        const auto source = nb::cast<Texture>(data);
        return without_gil([&] { texture.write(source); });
    }
    if (nb::isinstance<Buffer>(data)) {
        const auto source = nb::cast<Buffer>(data);
        return without_gil([&] { texture.write(source); });
    }
    const Array pixels = to_array(data);
    without_gil([&] { texture.write(pixels); });
}

void fill(const Texture& texture, const std::variant<double, std::vector<double>>& color) {
    const auto* one = std::get_if<double>(&color);
    texture.fill(one != nullptr ? std::vector{*one} : std::get<1>(color));
}

std::optional<nb::bytes> as_png(const Texture& texture) {
    if (texture.dimension() != Dimension::d2 || texture.layers() != 0 || texture.samples() > 1)
        return {};
    return to_bytes(without_gil([&] { return preview_png(texture.read_picture()); }));
}

void show(const Texture& texture) {
    if (nb::module_::import_("sys")
            .attr("modules")
            .attr("__contains__")("ipykernel")
            .is(nb::bool_(true))) {
        nb::module_::import_("IPython.display").attr("display")(texture);
    } else {
        without_gil([&] { texture.show(); });
    }
}

nb::str repr(const Texture& texture) {
    return nb::str("<pumice.Texture {} {}, {}, on {}>")
        .format(name_of(texture.dimension()), to_tuple(texture.size()), texture.format(),
                texture.device().name());
}

void bind_sampler(nb::module_& module) {
    nb::class_<Sampler, Resource>(module, "Sampler", "How a shader samples a texture.")
        .def("__init__", construct_sampler, "filter"_a = "linear", "wrap"_a = "clamp",
             "device"_a = nb::none(), nb::kw_only(), "compare"_a = nb::none(),
             "`filter` is 'nearest' or 'linear'. `wrap` is 'clamp', 'repeat', 'mirror' or 'border' "
             "(transparent black). `compare`, such as 'less', is for depth textures.")
        .def_prop_ro("filter", [](const Sampler& self) { return name_of(self.options().filter); })
        .def_prop_ro("wrap", [](const Sampler& self) { return name_of(self.options().wrap); })
        .def_prop_ro("compare",
                     [](const Sampler& self) {
                         const std::optional<Compare>& compare = self.options().compare;
                         return compare ? std::optional(name_of(*compare)) : std::nullopt;
                     })
        .def_prop_ro("device", [](const Sampler& self) { return self.options().device; })
        .def("__repr__", repr_of_properties);
}

void bind_parts(nb::class_<Texture, Resource>& texture) {
    texture
        .def(
            "mip",
            [](const Texture& self, const CountLike& level) {
                return self.mip(to_small_count(level, "level"));
            },
            "level"_a, "One mip level, sharing this Texture's memory.")
        .def(
            "layer",
            [](const Texture& self, const CountLike& index) {
                return self.layer(to_small_count(index, "index"));
            },
            "index"_a, "One layer, or face of a cube, sharing this Texture's memory.")
        .def(
            "region",
            [](const Texture& self, const ShapeLike& origin, const ShapeLike& size) {
                return self.region(to_shape(origin, "origin"), to_shape(size, "size"));
            },
            "origin"_a, "size"_a,
            "A part, such as region((x, y), (width, height)), sharing this Texture's memory. It "
            "can be read, written and copied, but not bound.")
        .def("_overlaps", &Texture::overlaps, "other"_a)
        .def("with_sampler", &Texture::with_sampler, "sampler"_a,
             "The same texture, for a parameter that combines it with a sampler.")
        .def_prop_ro("sampler", &Texture::sampler,
                     "The Sampler that `with_sampler` attached, or None.")
        .def_prop_ro("device", &Texture::device)
        .def_prop_ro("format", &Texture::format)
        .def_prop_ro("dimension", [](const Texture& self) { return name_of(self.dimension()); })
        .def_prop_ro(
            "size", [](const Texture& self) { return to_tuple(self.size()); },
            "(width,), (width, height) or (width, height, depth).")
        .def_prop_ro("layers", &Texture::layers, "0 if it is not an array of textures.")
        .def_prop_ro("mips", &Texture::mips)
        .def_prop_ro("grey", &Texture::grey,
                     "Whether shaders sample its one or two channels as grey and alpha.")
        .def_prop_ro("samples", &Texture::samples)
        .def_prop_ro(
            "shape", [](const Texture& self) { return to_tuple(self.shape()); },
            "The shape of the array that `numpy()` returns.")
        .def_prop_ro("dtype",
                     [](const Texture& self) { return NumpyDType(to_dtype(self.dtype())); });
}

}  // namespace

void bind_texture(nb::module_& module) {
    bind_sampler(module);
    nb::class_<Texture, Resource> texture(
        module, "Texture", "An image on a device. Only reading waits for the device.");
    texture
        .def("__init__", construct, "data"_a = nb::none(), "size"_a = nb::none(),
             "format"_a = nb::none(), "device"_a = nb::none(), nb::kw_only(),
             "dimension"_a = nb::none(), "layers"_a = 0, "mips"_a = 1, "samples"_a = 1,
             "grey"_a = false,
             "A copy of an array or a Buffer of (height, width[, channels]), or zeros of a `size` "
             "such as "
             "(width, height). `format` is spelled as in WGSL, and follows from the data if not "
             "given. `dimension` is '1d', '2d', '3d' or 'cube'. `layers` makes an array of "
             "textures. `mips=0` gives all mip levels. With `grey`, shaders see a given "
             "format's one channel as grey, and two `unorm` ones as grey and alpha.")
        .def_static("load", load, "path"_a, "format"_a = nb::none(), "device"_a = nb::none(),
                    nb::kw_only(), "mips"_a = 1,
                    "The picture in a file: RGBA of the file's bit depth, unless `format` is "
                    "given. Several "
                    "pages or frames make a 3D texture.")
        .def_static("texel_buffer", &Texture::texel_buffer, "buffer"_a, "format"_a,
                    "A Buffer's memory as a texel buffer of this format, for binding.")
        .def("numpy", read_numpy<Texture>, "out"_a = nb::none(),
             "The first mip level as a new array, or converted into `out`.")
        .def("__array__", as_array<Texture>, "dtype"_a = nb::none(), "copy"_a = nb::none())
        .def("read_async", &Texture::read_async, ReleasesGil(),
             "The contents as of now, without waiting for them.")
        .def("write", write, "data"_a,
             "Replaces the first mip level with an array, a Buffer or a Texture, converting to the "
             "format.")
        .def("fill", fill, "color"_a, ReleasesGil(),
             "Sets every texel to one to four numbers, as a shader would see them.")
        .def("copy_from", nb::overload_cast<const Texture&>(&Texture::copy_from, nb::const_),
             "source"_a, ReleasesGil(),
             "Copies a Texture of the same size and format, on the device.")
        .def("copy_from", nb::overload_cast<const Buffer&>(&Texture::copy_from, nb::const_),
             "source"_a, ReleasesGil(),
             "Copies a Buffer of the same device, converting to the format.")
        .def("generate_mips", &Texture::generate_mips, ReleasesGil(),
             "Computes each further mip level from the one before.")
        .def("save", &Texture::save, "path"_a, ReleasesGil(),
             "Writes the type of file that the extension names.")
        .def("show", show,
             "Shows it in a window until that is closed; in a notebook, below the cell.")
        .def("_repr_png_", as_png, "The picture that Jupyter shows.")
        .def("__repr__", repr);
    bind_parts(texture);
    nb::borrow<nb::class_<Buffer, Resource>>(nb::type<Buffer>())
        .def("copy_from", nb::overload_cast<const Texture&>(&Buffer::copy_from, nb::const_),
             "source"_a, ReleasesGil(),
             "Copies a Texture of the same shape and dtype, on the device.");
    module.def("texture_formats", texture_formats,
               "The names of all texture formats. A device may lack some.");
}

}  // namespace pumice::python
