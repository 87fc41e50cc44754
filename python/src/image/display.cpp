#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "convert/buffer.hpp"
#include "convert/convert.hpp"
#include "gil.hpp"
#include "pumice/draw.hpp"
#include "pumice/window.hpp"

namespace pumice::python {
namespace {

using namespace nb::literals;

void draw_into(const Shader& shader, const Texture& target, const CountLike& vertices,
               const NamedValues& bind, const std::optional<std::string>& vertex_entry,
               const std::optional<std::string>& fragment_entry,
               const std::optional<Shader>& vertex_shader, const NamedValues& constants,
               bool clear) {
    const DrawOptions options{to_small_count(vertices, "vertices"),
                              to_record(bind, "bind"),
                              vertex_entry.value_or(""),
                              fragment_entry.value_or(""),
                              vertex_shader,
                              to_record(constants, "constants"),
                              clear};
    without_gil([&] { draw(shader, target, options); });
}

void show(const Window& window, const AnyObject& picture, const DeviceLike& device) {
    if (nb::isinstance<Texture>(picture)) {
        const auto texture = nb::cast<Texture>(picture);
        without_gil([&] { window.show(texture); });
        return;
    }
    if (nb::isinstance<Buffer>(picture) && !device) {
        const auto buffer = nb::cast<Buffer>(picture);
        without_gil([&] { window.show(buffer); });
        return;
    }
    const Array pixels = to_array(picture);
    without_gil([&] { window.show(pixels, to_device(device)); });
}

}  // namespace

void bind_display(nb::module_& module) {
    module.def(
        "draw", draw_into, "shader"_a, "target"_a, "vertices"_a = 6, "bind"_a.none() = nb::dict(),
        nb::kw_only(), "vertex_entry"_a = nb::none(), "fragment_entry"_a = nb::none(),
        "vertex_shader"_a = nb::none(), "constants"_a.none() = nb::dict(), "clear"_a = true,
        "One vertex and fragment pass into a 2D Texture, which is first made transparent unless "
        "`clear` is off. With no vertex stage the whole target is covered, and location 0 holds "
        "coordinates from (0, 0) at the top left to (1, 1). `vertex_shader` is for a vertex "
        "stage in a file of its own.");
    nb::class_<Window>(
        module, "Window",
        "A window that shows a picture, scaled to fit. It opens at the first `show`. Use "
        "all windows on one thread.")
        .def(nb::init<std::string>(), "title"_a = "pumice", ReleasesGil())
        .def("show", show, "picture"_a, "device"_a = nb::none(),
             "Shows a Texture, a Buffer or an array, as it is now.")
        .def_prop_ro("is_open", &Window::is_open)
        .def("poll", &Window::poll, "seconds"_a = 0.0, ReleasesGil(),
             "Keeps the window alive, waiting this long at most for events. False once it is "
             "closed.")
        .def("wait", &Window::wait, ReleasesGil(), "Returns when the user closes the window.")
        .def("close", &Window::close, ReleasesGil());
}

}  // namespace pumice::python
