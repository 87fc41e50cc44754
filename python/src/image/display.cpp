#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "bindings.hpp"
#include "convert/arguments.hpp"
#include "convert/buffer.hpp"
#include "convert/convert.hpp"
#include "gil.hpp"
#include "pumice/draw.hpp"
#include "pumice/player.hpp"
#include "pumice/window.hpp"
#include "runtime/shader.hpp"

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

using Point = std::array<double, 2>;
using PointTuple = std::pair<double, double>;

void construct_mouse(Mouse* self, double x, double y, bool left, bool right, bool middle,
                     double wheel, const std::optional<PointTuple>& click,
                     const std::optional<PointTuple>& release) {
    new (self) Mouse{x, y, left, right, middle, wheel};
    if (click) self->click = {click->first, click->second};
    if (release) self->release = {release->first, release->second};
}

template <std::optional<Point> Mouse::* member>
std::optional<PointTuple> point_of(const Mouse& mouse) {
    const std::optional<Point>& point = mouse.*member;
    return point ? std::optional(PointTuple((*point)[0], (*point)[1])) : std::nullopt;
}

void bind_mouse(nb::module_& module) {
    nb::class_<Mouse>(module, "Mouse", "The pointer, its buttons and its wheel at one poll.")
        .def("__init__", construct_mouse, "x"_a = 0.0, "y"_a = 0.0, nb::kw_only(), "left"_a = false,
             "right"_a = false, "middle"_a = false, "wheel"_a = 0.0, "click"_a = nb::none(),
             "release"_a = nb::none())
        .def_ro("x", &Mouse::x, "The picture's pixels from its left edge.")
        .def_ro("y", &Mouse::y, "The picture's pixels from its top edge.")
        .def_ro("left", &Mouse::left, "Whether that button is down.")
        .def_ro("right", &Mouse::right, "Whether that button is down.")
        .def_ro("middle", &Mouse::middle, "Whether that button is down.")
        .def_ro("wheel", &Mouse::wheel, "The steps away from the user since the poll before.")
        .def_prop_ro("click", point_of<&Mouse::click>,
                     "Where the left button went down since the poll before, if it did.")
        .def_prop_ro("release", point_of<&Mouse::release>,
                     "Where the left button came up since the poll before, if it did.")
        .def("__repr__", repr_of_properties);
}

void construct_player(Player* self, const Shader& shader, const std::optional<ShapeLike>& size,
                      const NamedValues& bind, double fps, const std::optional<std::string>& entry,
                      const NamedValues& constants, const std::optional<std::string>& target,
                      bool y_up, const DeviceLike& device, bool checked) {
    const Size sides = size ? to_shape(*size, "size") : Size{};
    const Record values = to_record(bind, "bind"), fixed = to_record(constants, "constants");
    const DeviceLike chosen = device_for(shader, device);
    const WithoutGil released;
    new (self) Player(shader, {sides, fps, values, entry.value_or(""), fixed, target.value_or(""),
                               y_up, to_device(chosen), checked});
}

void set(const Player& player, const NamedValues& bindings, const nb::kwargs& named) {
    Record values = to_record(bindings, "bindings");
    for (auto& item : to_record(named, "bindings")) values.push_back(std::move(item));
    without_gil([&] { player.set(values); });
}

void save(const Player& player, const std::filesystem::path& path, const CountLike& frames) {
    const std::uint64_t count = to_count(frames, "frames");
    without_gil([&] { player.save(path, count); });
}

void resize(const Player& player, const ShapeLike& size) {
    const Size sides = to_shape(size, "size");
    without_gil([&] { player.resize(sides); });
}

IntTuple size_of(const Player& player) {
    return to_tuple(without_gil([&] { return player.size(); }));
}

void bind_player(nb::module_& module) {
    nb::class_<Player>(
        module, "Player",
        "Runs a compute, fragment or Shadertoy shader frame after frame. It fills the uniforms "
        "`time`, `frame`, `resolution` and `mouse`, gives unbound textures the last frame, and "
        "keeps the buffers that the shader writes.")
        .def("__init__", construct_player, "shader"_a, "size"_a = nb::none(),
             "bind"_a.none() = nb::dict(), nb::kw_only(), "fps"_a = 60.0, "entry"_a = nb::none(),
             "constants"_a.none() = nb::dict(), "target"_a = nb::none(), "y_up"_a = false,
             "device"_a = nb::none(), "checked"_a = false,
             "`size` is (width, height), by default (800, 450) and then that of the window. "
             "`target` names the texture to show, if a compute shader writes several. `y_up` puts "
             "the origin at the bottom left.")
        .def("set", set, "bindings"_a.none() = nb::dict(), "named"_a,
             "Binds values for the frames to come. Host data is copied.")
        .def("set_mouse", &Player::set_mouse, "mouse"_a, ReleasesGil(),
             "Sets the mouse for the frames to come.")
        .def("step", &Player::step, "seconds"_a = nb::none(), ReleasesGil(),
             "Renders the next frame into a new Texture. It comes `seconds` after the last, by "
             "default 1 / fps.")
        .def("save", save, "path"_a, "frames"_a = 1,
             "Renders the next frames into a picture, an animation or a video.")
        .def("play", &Player::play, "window"_a, "seconds"_a = nb::none(), ReleasesGil(),
             "Plays in real time until the window is closed or `seconds` have passed. False once "
             "it is closed.")
        .def("restart", &Player::restart, ReleasesGil(), "Goes back to before the first frame.")
        .def("resize", resize, "size"_a, "Changes the size. A shader that has state restarts.")
        .def("reload", &Player::reload, "shader"_a, ReleasesGil(),
             "Goes on with another shader, and returns a frame of it. After an error, the old "
             "shader stays.")
        .def_prop_ro("size", size_of, "The width and the height.")
        .def_prop_ro("fps", &Player::fps)
        .def_prop_ro(
            "frame", [](const Player& self) { return without_gil([&] { return self.frame(); }); },
            "The number of frames since the start.")
        .def_prop_ro(
            "time", [](const Player& self) { return without_gil([&] { return self.time(); }); },
            "The time of the last frame, in seconds.")
        .def("__repr__", repr_of_properties);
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
    bind_mouse(module);
    nb::class_<Window>(
        module, "Window",
        "A window that shows a picture, scaled to fit. It opens at the first `show`. Use "
        "all windows on one thread.")
        .def(nb::init<std::string>(), "title"_a = "pumice", ReleasesGil())
        .def("show", show, "picture"_a, "device"_a = nb::none(),
             "Shows a Texture, a Buffer or an array, as it is now.")
        .def_prop_ro("is_open", &Window::is_open)
        .def_prop_ro(
            "size", [](const Window& self) { return to_tuple(self.size()); },
            "The width and the height in pixels.")
        .def_prop_ro("mouse", &Window::mouse, "The mouse at the last `poll`.")
        .def_prop_ro("held_keys", &Window::held_keys,
                     "The keys that were down at the last `poll`, such as 'a', 'space' and 'left'.")
        .def_prop_ro("pressed_keys", &Window::pressed_keys,
                     "The keys that went down between the last `poll` and the one before.")
        .def("poll", &Window::poll, "seconds"_a = 0.0, ReleasesGil(),
             "Keeps the window alive, waiting this long at most for events. False once it is "
             "closed.")
        .def("wait", &Window::wait, ReleasesGil(), "Returns when the user closes the window.")
        .def("close", &Window::close, ReleasesGil());
    bind_player(module);
}

}  // namespace pumice::python
