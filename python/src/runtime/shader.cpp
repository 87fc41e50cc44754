#include "pumice/shader.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/vector.h>

#include <filesystem>
#include <map>
#include <vector>

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "convert/buffer.hpp"
#include "convert/convert.hpp"
#include "gil.hpp"
#include "runtime/shader.hpp"
#include "support/text.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;
using Paths = std::vector<std::filesystem::path>;
using Includes = std::map<std::string, std::string>;

PUMICE_TYPE_HINT(Source, "str | collections.abc.Buffer");

/// Returns a macro's text: `str(value)`, except that booleans give 1 or 0, and None gives nothing.
/// A NumPy scalar, or an array or tensor of no dimensions, counts as the number that it holds.
std::string macro_text(nb::handle given) {
    if (given.is_none()) return {};
    nb::object value = nb::borrow(given);
    if (nb::isinstance<Buffer>(value)) value = value.attr("numpy")();
    if (nb::hasattr(value, "item") && nb::getattr(value, "ndim", nb::none()).equal(nb::int_(0))) {
        // NumPy spells a float32 with the fewest digits, which Python's float would not.
        const bool from_numpy = nb::hasattr(value, "__array_interface__");
        const nb::object item = value.attr("item")();
        if (!from_numpy || !nb::isinstance<nb::float_>(item)) value = item;
    }
    if (nb::isinstance<nb::bool_>(value)) return nb::cast<bool>(value) ? "1" : "0";
    return std::string(utf8_of(nb::str(value)));
}

ShaderOptions to_options(const std::optional<std::string>& language, nb::handle defines,
                         const Paths& include_dirs, const Includes& includes,
                         const std::optional<SlangOptions>& slang) {
    ShaderOptions options{.include_dirs = include_dirs,
                          .slang = slang.value_or(SlangOptions()),
                          .includes = includes};
    if (language) options.language = language_named(*language);
    if (defines.is_none()) return options;
    if (!nb::hasattr(defines, "keys")) {
        throw nb::type_error(
            text::cat("defines must be a dict, not ", type_name_of(defines), ".").c_str());
    }
    for (const nb::handle name : defines.attr("keys")()) {
        options.defines[std::string(utf8_of(nb::str(name)))] = macro_text(defines[name]);
    }
    return options;
}

/// A C++ Shader has no device, so its `device=` is kept in this attribute of the Python object.
constexpr const char* device_attribute = "_device";

void set_default_device(nb::handle shader, const DeviceLike& device) {
    if (device) shader.attr(device_attribute) = without_gil([&] { return to_device(device); });
}

void construct(nb::pointer_and_handle<Shader> self, const Source& source,
               const std::optional<std::string>& language, const NamedValues& defines,
               const Paths& include_dirs, const std::string& name, const Includes& includes,
               const std::optional<SlangOptions>& slang, const DeviceLike& device) {
    set_default_device(self.h, device);
    ShaderOptions options = to_options(language, defines, include_dirs, includes, slang);
    options.name = name;
    nb::bytes code;
    if (nb::isinstance<nb::str>(source)) {
        code = nb::bytes(source.attr("encode")());
    } else if (PyObject_CheckBuffer(source.ptr()) != 0) {
        code = nb::bytes(source);
        options.language = options.language.value_or(Language::spirv);
    } else {
        throw nb::type_error(text::cat("A Shader is made from text or SPIR-V bytes, not from ",
                                       type_name_of(source), ". For a file, use Shader.load.")
                                 .c_str());
    }
    const std::string_view view(code.c_str(), code.size());
    without_gil([&] { new (self.p) Shader(view, options); });
}

nb::typed<nb::object, Shader> load(const std::filesystem::path& path,
                                   const std::optional<std::string>& language,
                                   const NamedValues& defines, const Paths& include_dirs,
                                   const Includes& includes,
                                   const std::optional<SlangOptions>& slang,
                                   const DeviceLike& device) {
    const ShaderOptions options = to_options(language, defines, include_dirs, includes, slang);
    return wrap_shader(without_gil([&] { return Shader::load(path, options); }), device);
}

Buffer buffer(const Shader& shader, std::string_view name, const AnyObject& value,
              const std::optional<CountLike>& count, const DeviceLike& device) {
    const auto contents = to_optional_value(value, name);
    const auto length = to_optional_count(count, "count");
    const DeviceLike chosen = device_for(shader, device);
    return without_gil([&] { return shader.buffer(name, contents, length, to_device(chosen)); });
}

nb::bytes spirv(const Shader& shader, const std::optional<std::string>& entry,
                const NamedValues& constants) {
    const Record values = to_record(constants, "constants");
    const auto words = without_gil([&] { return shader.spirv(entry.value_or(""), values); });
    return nb::bytes(words.data(), words.size() * sizeof(words[0]));
}

void bind_slang_options(nb::module_& module) {
    using O = SlangOptions;
    using Words = const std::vector<std::string>&;
    nb::class_<O>(module, "SlangOptions", "The compiler options that apply only to Slang and HLSL.")
        .def(nb::init<Words, Words, Words, Words, Words>(), nb::kw_only(),
             "arguments"_a = nb::tuple(), "entry_points"_a = nb::tuple(),
             "specialize"_a = nb::tuple(), "specialize_entry"_a = nb::tuple(),
             "conformances"_a = nb::tuple())
        .def_ro("arguments", &O::arguments, "Command-line arguments, as for slangc.")
        .def_ro("entry_points", &O::entry_points, "The functions to compile, if not all.")
        .def_ro("specialize", &O::specialize,
                "The types for the global generic and interface parameters.")
        .def_ro("specialize_entry", &O::specialize_entry,
                "The types for the entry points' generic and interface parameters.")
        .def_ro("conformances", &O::conformances,
                "The types to link for dynamic dispatch, each as 'Type:Interface' or "
                "'Type:Interface=id'.")
        .def("__repr__", repr_of_properties);
}

}  // namespace

nb::typed<nb::object, Shader> wrap_shader(const Shader& shader, const DeviceLike& device) {
    nb::object object = nb::cast(shader, nb::rv_policy::copy);
    set_default_device(object, device);
    return object;
}

DeviceLike device_for(const Shader& shader, const DeviceLike& given) {
    if (given) return given;
    return nb::cast<DeviceLike>(nb::getattr(nb::find(shader), device_attribute, nb::none()));
}

void bind_shader(nb::module_& module) {
    bind_slang_options(module);
    nb::class_<Shader>(module, "Shader", nb::dynamic_attr(),
                       "A compiled and validated shader. It belongs to no device, and needs none.")
        .def("__init__", construct, "source"_a, "language"_a = nb::none(),
             "defines"_a.none() = nb::dict(), "include_dirs"_a = nb::tuple(), nb::kw_only(),
             "name"_a = "", "includes"_a = nb::dict(), "slang"_a = nb::none(),
             "device"_a = nb::none(),
             "Unless `language` says otherwise, text with `#version` is GLSL, text with "
             "`[numthreads` or `[shader(` is Slang, other text is WGSL, and bytes are SPIR-V. "
             "`name` is what messages call it. `includes` gives the text of files to include, by "
             "name. `device` is only the default for its kernels and for `buffer`.")
        .def_static("load", load, "path"_a, "language"_a = nb::none(),
                    "defines"_a.none() = nb::dict(), "include_dirs"_a = nb::tuple(), nb::kw_only(),
                    "includes"_a = nb::dict(), "slang"_a = nb::none(), "device"_a = nb::none(),
                    "The language is that of the file's extension. Includes are found beside the "
                    "including file, then in `include_dirs`.")
        .def_prop_ro(
            "name", [](const Shader& self) { return to_text(self.name()); },
            "What messages call it: the file's path, or a stand-in.")
        .def_prop_ro("language", [](const Shader& self) { return name_of(self.language()); })
        .def_prop_ro("interface", &Shader::interface, "Its entry points, parameters and constants.")
        .def("layout", &Shader::layout, "name"_a, ReleasesGil(),
             "The layout of a block, or of a member, by any name that would bind it.")
        .def(
            "buffer", buffer, "name"_a, "value"_a = nb::none(), "count"_a = nb::none(),
            "device"_a = nb::none(),
            "A Buffer laid out as that block, holding `value` or zeros. A run-time array in it has "
            "`count` elements, or as many as `value` has.")
        .def("spirv", spirv, "entry"_a = nb::none(), "constants"_a.none() = nb::dict(),
             "A module for other Vulkan programs, with the sets and bindings of the source. With "
             "no `entry` it holds every entry point.")
        .def_prop_ro("dependencies", &Shader::dependencies,
                     "The files that it was made from: its own, then those that it includes.")
        .def("__getstate__",
             [](const Shader& self) {
                 return to_bytes(without_gil([&] { return self.serialize(); }));
             })
        .def("__setstate__",
             [](Shader* self, const nb::bytes& state) {
                 const std::string_view saved(state.c_str(), state.size());
                 without_gil([&] { new (self) Shader(Shader::deserialize(saved)); });
             })
        .def("__repr__", [](const Shader& self) {
            return to_text(
                text::cat("<pumice.Shader ", self.name(), ", ", name_of(self.language()), ">"));
        });
}

}  // namespace pumice::python
