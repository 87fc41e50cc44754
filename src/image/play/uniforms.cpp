#include "image/play/uniforms.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "platform/calendar.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::play {
namespace {

using Numbers = std::vector<double>;
using Point = std::array<double, 2>;

constexpr double sample_rate = 44100;

/// Returns the point within the picture, in the shader's own coordinates.
Point on_canvas(Point point, const Canvas& canvas) {
    const auto width = static_cast<double>(canvas.size[0]);
    const auto height = static_cast<double>(canvas.size[1]);
    return {std::clamp(point[0], 0.0, width),
            std::clamp(canvas.y_up ? height - point[1] : point[1], 0.0, height)};
}

/// Returns iMouse, in whole pixels: where the last drag is, and then where it began. The third
/// number is negative once the button is up, and the fourth after the frame of the click.
Numbers shadertoy_mouse(const Canvas& canvas, const Moment& moment) {
    if (!moment.last_click || !moment.last_drag) return Numbers(4);
    const Point drag = on_canvas(*moment.last_drag, canvas);
    const Point click = on_canvas(*moment.last_click, canvas);
    const bool is_new = moment.mouse.click.has_value();
    return {std::floor(drag[0]), std::floor(drag[1]),
            std::floor(click[0]) * (is_new || moment.mouse.left ? 1 : -1),
            std::floor(click[1]) * (is_new ? 1 : -1)};
}

/// Returns iDate: the year, the month from 0, the day from 1, and the seconds since midnight.
Numbers shadertoy_date(const Moment& moment) {
    constexpr double a_century = 100 * 365 * 86400.0;  // Much more would overflow the clock.
    const std::chrono::duration<double> passed(std::min(moment.time, a_century));
    const platform::LocalTime now = platform::local_time(
        moment.start + std::chrono::duration_cast<std::chrono::system_clock::duration>(passed));
    return {static_cast<double>(now.year), now.month - 1.0, static_cast<double>(now.day),
            now.seconds};
}

Numbers channel_resolutions(const Canvas& canvas) {
    Numbers numbers;
    for (Size size : canvas.channel_sizes) {
        size.resize(3, size.empty() ? 0 : 1);
        numbers.insert(numbers.end(), size.begin(), size.end());
    }
    return numbers;
}

/// Returns the numbers for each name. A uniform takes as many of the first ones as it has room for.
std::map<std::string_view, Numbers> numbers_by_name(const Canvas& canvas, const Moment& moment) {
    const Numbers time{moment.time}, frame{static_cast<double>(moment.frame)};
    const Numbers resolution{static_cast<double>(canvas.size[0]),
                             static_cast<double>(canvas.size[1]), 1, 0};
    const Mouse& mouse = moment.mouse;
    const auto [x, y] = on_canvas({mouse.x, mouse.y}, canvas);
    return {{"time", time},
            {"frame", frame},
            {"resolution", resolution},
            {"mouse", {x, y, mouse.left || mouse.click ? 1.0 : 0.0, mouse.right ? 1.0 : 0.0}},
            {"iTime", time},
            {"iTimeDelta", {moment.time_delta}},
            {"iFrame", frame},
            {"iFrameRate", {moment.time_delta > 0 ? 1 / moment.time_delta : 0}},
            {"iResolution", resolution},
            {"iMouse", shadertoy_mouse(canvas, moment)},
            {"iDate", shadertoy_date(moment)},
            {"iSampleRate", {sample_rate}},
            {"iChannelResolution", channel_resolutions(canvas)},
            {"iChannelTime", Numbers(4)}};
}

/// Returns how many numbers a scalar, a vector or an array of them holds, and 0 for other types.
std::uint64_t count_numbers(const Type& type) {
    if (type.kind == Type::Kind::vector || type.kind == Type::Kind::array)
        return type.count * count_numbers(*type.element);
    const bool is_number = type.scalar != Scalar::boolean && type.scalar != Scalar::pointer;
    return type.kind == Type::Kind::scalar && is_number ? 1 : 0;
}

/// Consumes numbers from the front of `numbers` to make a value of this type.
Value take_value(const Type& type, std::span<const double>& numbers) {
    if (type.kind != Type::Kind::scalar) {
        List items;
        while (items.size() < type.count) items.push_back(take_value(*type.element, numbers));
        return items;
    }
    const double number = numbers.front();
    numbers = numbers.subspan(1);
    if (is_float(type.scalar)) return number;
    // A number that is too large for the type is an error when it is bound.
    return static_cast<std::int64_t>(std::floor(std::fmin(number, 0x1p62)));
}

/// Adds `place` if it is a uniform to fill, and otherwise those among its members.
void search(const Uniform& place, std::vector<Uniform>& found) {
    static const auto known = numbers_by_name({.size = {1, 1}}, {});
    std::string_view name = place.path;
    name.remove_prefix(name.rfind('.') + 1);
    if (name.starts_with("u_")) name.remove_prefix(2);
    if (const auto numbers = known.find(name); numbers != known.end()) {
        const std::uint64_t count = count_numbers(*place.type), most = numbers->second.size();
        if (count <= most && count >= std::min<std::uint64_t>(most, 2))
            found.push_back({place.parameter, place.path, place.type, std::string(name)});
    }
    for (const Member& member : place.type->members) {
        const std::string path = text::cat(place.path, place.path.empty() ? "" : ".", member.name);
        search({place.parameter, path, member.type, {}}, found);
    }
}

}  // namespace

void Moment::move_mouse(const Mouse& now) {
    std::optional<Point> click = now.click;
    if (!click && now.left && !mouse.left) click = {now.x, now.y};
    if (click) last_click = last_drag = click;
    if (now.release) last_drag = now.release;
    if (now.left) last_drag = {now.x, now.y};
    if (!click) click = mouse.click;
    mouse = now;
    mouse.click = click;
}

std::vector<Uniform> find_uniforms(std::span<const Parameter> parameters) {
    std::vector<Uniform> found;
    for (std::size_t index = 0; index < parameters.size(); ++index) {
        const Parameter& it = parameters[index];
        if (it.type && it.used && it.writes.empty()) search({index, it.name, it.type, {}}, found);
    }
    return found;
}

Record values_of(std::span<const Uniform> uniforms, const Canvas& canvas, const Moment& moment) {
    const auto known = numbers_by_name(canvas, moment);
    Record values;
    for (const Uniform& uniform : uniforms) {
        std::span<const double> numbers = known.at(uniform.meaning);
        values.emplace_back(uniform.path, take_value(*uniform.type, numbers));
    }
    return values;
}

}  // namespace pumice::play
