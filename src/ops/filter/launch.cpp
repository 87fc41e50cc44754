#include "ops/filter/launch.hpp"

#include "runtime/buffers/buffer_state.hpp"
#include "support/shapes.hpp"

namespace pumice::ops::filter {

std::vector<Axis> axes_of(const Pass& pass, const Shape& shape) {
    if (pass.window.empty()) return {{.length = product(shape)}};
    std::vector<Axis> axes;
    axes.reserve(pass.window.size());
    for (const WindowAxis& window : pass.window) {
        axes.push_back({shape[window.axis], product(std::span(shape).subspan(window.axis + 1)),
                        window.size, window.before, window.mode});
    }
    return axes;
}

std::array<std::uint64_t, max_window_axes> position_in_window(std::uint64_t place,
                                                              std::span<const Axis> axes) {
    std::array<std::uint64_t, max_window_axes> position{};
    for (std::size_t i = axes.size(); i-- > 0; place /= axes[i].size)
        position.at(i) = place % axes[i].size;
    return position;
}

std::uint32_t element_size(const Buffer& buffer) {
    return static_cast<std::uint32_t>(runtime::description_of(buffer).element->size);
}

runtime::ArrayArguments window_arguments(const Buffer& source, const Buffer& target,
                                         std::uint64_t count, std::uint64_t cval,
                                         std::span<const Axis> axes) {
    runtime::ArrayArguments arguments(source.device().info());
    const auto add = [&](auto number) { arguments.add(static_cast<std::uint32_t>(number)); };
    add(0);
    add(count);
    arguments.add_array(source, false);
    arguments.add_array(target, true);
    arguments.add(cval);
    add(axes.size());
    for (std::size_t i = 0; i < max_window_axes; ++i) {
        const Axis axis = i < axes.size() ? axes[i] : Axis();
        for (const std::uint64_t number : {axis.length, axis.stride, axis.size, axis.before})
            add(number);
        add(axis.mode);
    }
    return arguments;
}

}  // namespace pumice::ops::filter
