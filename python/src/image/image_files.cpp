#include "pumice/image_files.hpp"

#include <nanobind/stl/array.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/vector.h>

#include <algorithm>

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "convert/convert.hpp"
#include "gil.hpp"
#include "image/file_slices.hpp"
#include "pumice/error.hpp"
#include "pumice/texture.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;
using Path = std::filesystem::path;
using Names = std::vector<std::string>;

constexpr std::array<std::string_view, 3> unit_names{"none", "inch", "centimetre"};

Resolution::Unit unit_named(std::string_view name) {
    const auto found = std::ranges::find(unit_names, name);
    if (found == unit_names.end()) {
        throw ValueError(
            text::cat("The unit is '", name, "', but must be 'inch', 'centimetre' or 'none'."));
    }
    return static_cast<Resolution::Unit>(found - unit_names.begin());
}

/// Text from a file need not be UTF-8. These two keep its bytes, as `os.fsdecode` does.
nb::str from_file_text(std::string_view text) {
    return nb::str(to_bytes(text).attr("decode")("utf-8", "surrogateescape"));
}

std::string to_file_text(const nb::str& text) {
    const nb::bytes bytes(text.attr("encode")("utf-8", "surrogateescape"));
    return {bytes.c_str(), bytes.size()};
}

/// Returns the values of an object's properties, by name.
nb::dict properties_of(nb::handle self) {
    nb::dict values;
    for (const nb::handle item : self.type().attr("__dict__").attr("items")()) {
        if (nb::isinstance(item[1], nb::handle(reinterpret_cast<PyObject*>(&PyProperty_Type))))
            values[item[0]] = nb::getattr(self, item[0]);
    }
    return values;
}

/// Makes a class compare, print and pickle by its properties. Its constructor must take them all,
/// in their order.
template <class T>
void bind_as_value(nb::class_<T>& type) {
    type.def(
            "__eq__", [](const T& self, const T& other) { return self == other; },
            nb::is_operator(), nb::sig("def __eq__(self, other: object, /) -> bool"))
        .def("__repr__", repr_of_properties)
        .def("__reduce__", [](nb::handle self) {
            return nb::make_tuple(self.type(), nb::tuple(properties_of(self).values()));
        });
}

void bind_resolution(nb::module_& module) {
    nb::class_<Resolution> type(module, "Resolution",
                                "The pixels in one unit of length, across and down.");
    type.def(
            "__init__",
            [](Resolution* self, double x, double y, std::string_view unit) {
                new (self) Resolution{x, y, unit_named(unit)};
            },
            "x"_a, "y"_a, "unit"_a = "inch")
        .def_ro("x", &Resolution::x)
        .def_ro("y", &Resolution::y)
        .def_prop_ro(
            "unit",
            [](const Resolution& self) { return unit_names[static_cast<std::size_t>(self.unit)]; },
            "'inch' or 'centimetre', or 'none' if the numbers give only the shape of a pixel.");
    bind_as_value(type);
}

void bind_tiff_tag(nb::module_& module) {
    nb::class_<TiffTag> type(module, "TiffTag",
                             "A field of a TIFF directory, with either numbers or text. `code` and "
                             "`type` are numbered as in the TIFF specification.");
    type.def(
            "__init__",
            [](TiffTag* self, std::uint16_t code, std::uint16_t kind, std::vector<double> numbers,
               const nb::str& text) {
                new (self) TiffTag{code, kind, std::move(numbers), to_file_text(text)};
            },
            "code"_a, "type"_a, "numbers"_a = nb::tuple(), "text"_a = "")
        .def_ro("code", &TiffTag::code)
        .def_ro("type", &TiffTag::type)
        .def_ro("numbers", &TiffTag::numbers)
        .def_prop_ro("text", [](const TiffTag& self) { return from_file_text(self.text); });
    bind_as_value(type);
}

void construct_metadata(ImageMetadata* self, const nb::bytes& icc_profile,
                        std::optional<double> gamma,
                        const std::optional<std::array<double, 8>>& chromaticities,
                        std::optional<std::uint8_t> srgb_intent,
                        std::optional<std::array<std::uint8_t, 2>> cicp,
                        const std::optional<Resolution>& resolution, const nb::bytes& exif,
                        const nb::bytes& xmp, const nb::bytes& iptc,
                        std::map<std::string, std::string> text, std::vector<TiffTag> tiff_tags,
                        std::vector<double> durations, std::uint32_t plays, Names channel_names,
                        bool last_is_alpha, Names unread_channels) {
    new (self) ImageMetadata{{icc_profile.c_str(), icc_profile.size()},
                             gamma,
                             chromaticities,
                             srgb_intent,
                             cicp,
                             resolution,
                             {exif.c_str(), exif.size()},
                             {xmp.c_str(), xmp.size()},
                             {iptc.c_str(), iptc.size()},
                             std::move(text),
                             std::move(tiff_tags),
                             std::move(durations),
                             plays,
                             std::move(channel_names),
                             last_is_alpha,
                             std::move(unread_channels)};
}

void bind_metadata(nb::module_& module) {
    nb::class_<ImageMetadata> type(
        module, "ImageMetadata",
        "What an image file holds beside its pixels. An attribute that is a list or a dict gives a "
        "copy, so assign a new one to change it.");
    const auto bytes_property = [&](const char* name, std::string ImageMetadata::* member) {
        type.def_prop_rw(
            name, [member](const ImageMetadata& self) { return to_bytes(self.*member); },
            [member](ImageMetadata& self, const nb::bytes& value) {
                (self.*member).assign(value.c_str(), value.size());
            });
    };
    const auto names_property = [&](const char* name, Names ImageMetadata::* member) {
        type.def_prop_rw(
            name,
            [member](const ImageMetadata& self) {
                std::vector<nb::str> names;
                for (const std::string& text : self.*member) names.push_back(to_text(text));
                return names;
            },
            [member](ImageMetadata& self, Names names) { self.*member = std::move(names); });
    };
    const nb::bytes no_bytes("");
    const nb::tuple no_items;
    type.def("__init__", construct_metadata, "icc_profile"_a = no_bytes, "gamma"_a = nb::none(),
             "chromaticities"_a = nb::none(), "srgb_intent"_a = nb::none(), "cicp"_a = nb::none(),
             "resolution"_a = nb::none(), "exif"_a = no_bytes, "xmp"_a = no_bytes,
             "iptc"_a = no_bytes, "text"_a = nb::dict(), "tiff_tags"_a = no_items,
             "durations"_a = no_items, "plays"_a = 0, "channel_names"_a = no_items,
             "last_is_alpha"_a = true, "unread_channels"_a = no_items);
    bytes_property("icc_profile", &ImageMetadata::icc_profile);
    type.def_rw("gamma", &ImageMetadata::gamma)
        .def_rw("chromaticities", &ImageMetadata::chromaticities)
        .def_rw("srgb_intent", &ImageMetadata::srgb_intent)
        .def_rw("cicp", &ImageMetadata::cicp)
        .def_rw("resolution", &ImageMetadata::resolution, nb::rv_policy::copy);
    bytes_property("exif", &ImageMetadata::exif);
    bytes_property("xmp", &ImageMetadata::xmp);
    bytes_property("iptc", &ImageMetadata::iptc);
    type.def_rw("text", &ImageMetadata::text)
        .def_rw("tiff_tags", &ImageMetadata::tiff_tags, nb::rv_policy::copy)
        .def_rw("durations", &ImageMetadata::durations)
        .def_rw("plays", &ImageMetadata::plays);
    names_property("channel_names", &ImageMetadata::channel_names);
    type.def_rw("last_is_alpha", &ImageMetadata::last_is_alpha);
    names_property("unread_channels", &ImageMetadata::unread_channels);
    type.def("resized", resized, "old_size"_a, "new_size"_a,
             "The metadata for a copy of the picture with other numbers of pixels. Both sizes are "
             "(width, height).");
    bind_as_value(type);
}

ReadImageOptions to_options(const std::optional<CountLike>& max_bytes, bool volume,
                            const std::optional<Names>& channels,
                            const std::optional<CountLike>& page) {
    return {to_optional_count(max_bytes, "max_bytes"), volume, channels.value_or(Names{}),
            to_optional_count(page, "page")};
}

/// Returns all pixels of a file, in an array that the caller may change if it is writable.
nb::object own_pixels(ImageFile& file) {
    return to_numpy(without_gil([&] {
        const Array pixels = file.read_all();
        return pixels.writable && pixels.owner.use_count() > 1 ? pixels.copy() : pixels;
    }));
}

void bind_image_file(nb::module_& module) {
    nb::class_<ImageFile>(module, "ImageFile",
                          "An image on disk, from `open_image`. Indexing reads a part of it.")
        .def_prop_ro("path", &ImageFile::path)
        .def_prop_ro("shape", [](const ImageFile& self) { return to_tuple(self.shape()); })
        .def_prop_ro("ndim", [](const ImageFile& self) { return self.shape().size(); })
        .def_prop_ro("dtype",
                     [](const ImageFile& self) { return NumpyDType(to_dtype(self.dtype())); })
        .def_prop_ro("metadata", &ImageFile::metadata, nb::rv_policy::copy,
                     "A copy of what the file holds beside its pixels.")
        .def("__len__", [](const ImageFile& self) { return self.shape().front(); })
        .def(
            "__getitem__",
            [](ImageFile& self, const AnyObject& key) { return NumpyArray(read_item(self, key)); },
            "key"_a.none())
        .def(
            "__array__",
            [](ImageFile& self, const DTypeLike& dtype, std::optional<bool> copy) {
                if (copy == false) throw ValueError("The pixels of a file are always a copy.");
                const nb::object pixels = own_pixels(self);
                const bool is_mapped = !nb::cast<bool>(pixels.attr("flags").attr("writeable"));
                return NumpyArray(nb::module_::import_("numpy").attr("asarray")(
                    pixels, dtype, "copy"_a = copy && is_mapped ? copy : std::nullopt));
            },
            "dtype"_a = nb::none(), "copy"_a = nb::none())
        .def("__reduce__",
             [](const ImageFile& self) {
                 const ReadImageOptions& options = self.options();
                 const nb::object reopen = nb::module_::import_("pumice._pickling");
                 return nb::make_tuple(
                     reopen.attr("_image_file"),
                     nb::make_tuple(self.path(), options.max_bytes, options.volume,
                                    options.channels, options.page));
             })
        .def("__repr__", [](nb::handle self) {
            return nb::str("ImageFile({!r}, shape={}, dtype={})")
                .format(nb::str(self.attr("path")), self.attr("shape"), self.attr("dtype"));
        });
}

NumpyArray read_pixels(const Path& path, const std::optional<CountLike>& max_bytes, bool volume,
                       const std::optional<Names>& channels, const std::optional<CountLike>& page) {
    const ReadImageOptions options = to_options(max_bytes, volume, channels, page);
    ImageMetadata metadata;
    const Names& unread = metadata.unread_channels;
    const Array pixels = without_gil([&] { return read_image(path, options, &metadata); });
    if (!channels && !unread.empty()) {
        const std::string message = text::cat(
            "'", path.string(), "' has more channels, which were not read: ", text::join(unread),
            ". Those of an EXR file can be chosen by name, with channels=.");
        nb::module_::import_("warnings").attr("warn")(to_text(message));
    }
    return NumpyArray(to_numpy(pixels));
}

void write_pixels(const Path& path, const AnyObject& pixels,
                  const std::optional<ImageMetadata>& metadata) {
    if (nb::isinstance<Texture>(pixels)) {
        const auto texture = nb::cast<Texture>(pixels);
        const WithoutGil released;
        return metadata ? write_image(path, texture.read_picture(), *metadata) : texture.save(path);
    }
    const Array array = to_array(pixels);
    without_gil([&] { write_image(path, array, metadata.value_or(ImageMetadata{})); });
}

}  // namespace

void bind_image_files(nb::module_& module) {
    bind_resolution(module);
    bind_tiff_tag(module);
    bind_metadata(module);
    bind_image_file(module);
    module.def(
        "open_image",
        [](const Path& path, const std::optional<CountLike>& max_bytes, bool volume,
           const std::optional<Names>& channels, const std::optional<CountLike>& page) {
            const ReadImageOptions options = to_options(max_bytes, volume, channels, page);
            return without_gil([&] { return open_image(path, options); });
        },
        "path"_a, "max_bytes"_a = nb::none(), nb::kw_only(), "volume"_a = false,
        "channels"_a = nb::none(), "page"_a = nb::none(),
        "An image file, of which no pixels are read yet. The options are those of `read_image`.");
    module.def(
        "read_image", read_pixels, "path"_a, "max_bytes"_a = nb::none(), nb::kw_only(),
        "volume"_a = false, "channels"_a = nb::none(), "page"_a = nb::none(),
        "The picture in a file: an upright array of (height, width, channels) with the "
        "file's channels and bit depth. Several pages or frames are a leading axis. A .npy "
        "file is mapped into memory. `max_bytes` bounds the pixels: by default 256 MiB, or "
        "200 times the file's size. `volume` takes an array of three axes as grey pages. "
        "`channels` chooses those of an EXR file by name, and `page` one page of a TIFF file.");
    module.def("write_image", write_pixels, "path"_a, "pixels"_a, "metadata"_a = nb::none(),
               "Writes the type of file that the extension names, at the nearest bit depth that it "
               "has. Pages, channels or transparency that it cannot hold are an error. If it "
               "fails, an existing file stays as it was.");
    module.def(
        "losses_of_writing",
        [](const Path& path, const ShapeLike& shape, const DTypeLike& dtype,
           const std::optional<ImageMetadata>& metadata) {
            const ImageForm form{to_shape(shape, "shape"), to_type(dtype),
                                 metadata.value_or(ImageMetadata{})};
            std::vector<nb::str> phrases;
            for (const std::string& loss : losses_of_writing(path, form))
                phrases.push_back(to_text(loss));
            return phrases;
        },
        "path"_a, "shape"_a, "dtype"_a, "metadata"_a = nb::none(),
        "Phrases for what `write_image` would round or leave out of such an image.");
}

}  // namespace pumice::python
