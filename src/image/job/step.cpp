#include "image/job/step.hpp"

#include <algorithm>
#include <iterator>
#include <utility>

#include "image/job/images.hpp"
#include "image/stores.hpp"
#include "layout/pixels/pixels.hpp"
#include "pumice/error.hpp"
#include "runtime/binding/names.hpp"
#include "runtime/binding/texture_checks.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "runtime/resources/sampler_state.hpp"
#include "support/text.hpp"

namespace pumice::image {
namespace {

/// Returns the format of a target: the one that the user asked for, or else the one that the shader
/// declares, or else RGBA with the precision of the image.
const layout::Format& target_format(const Parameter& target, Scalar scalar,
                                    const std::string& asked) {
    if (asked.empty() && target.image.format.empty())
        return layout::format_for(scalar, 4, target.image.sampled);
    return layout::format_named(asked.empty() ? target.image.format : asked);
}

const layout::Format& upload_format(const Parameter& parameter, Scalar scalar,
                                    std::uint64_t channels) {
    return runtime::upload_format_for(parameter,
                                      {.element = scalar_type(scalar), .shape = {channels}});
}

/// Moves the arrays of `values` that are stacks for 2D textures to `images`, since a kernel would
/// refuse them.
void move_stacks(const Kernel& kernel, Record& values, NamedImages& images) {
    std::erase_if(values, [&](const auto& named) {
        const auto* array = named.second.template get_if<Array>();
        const auto found = std::ranges::find(kernel.parameters(), named.first, &Parameter::name);
        const bool is_stack = array != nullptr && layout::is_stack(array->shape) &&
                              found != kernel.parameters().end() && is_plain(*found, 2);
        if (is_stack) images.emplace_back(named.first, *array);
        return is_stack;
    });
}

}  // namespace

Int3 checked_size(const Size& size, std::uint32_t axes) {
    if (size.size() != axes || std::ranges::count(size, 0) != 0) {
        throw BindingError(text::cat("apply: size is a width",
                                     axes == 3 ? ", a height and a depth" : " and a height",
                                     ", of at least 1."));
    }
    Int3 checked{1, 1, 1};
    for (std::size_t axis = 0; axis < axes; ++axis) {
        if (size[axis] > layout::max_image_side) {
            throw LimitError(text::cat("apply: size has a side of ", size[axis],
                                       ", but a side is at most ", layout::max_image_side,
                                       " pixels long."));
        }
        checked[axis] = static_cast<std::int64_t>(size[axis]);
    }
    return checked;
}

std::string size_text(Int3 size, std::uint32_t axes) {
    return text::cat(size.x, "x", size.y, axes == 3 ? text::cat("x", size.z) : "");
}

Step::Step(const ApplyStep& given, const StepPlace& place, const Arrival& arrival)
    : kernel(given.kernel.clone()),
      axes(axes_of(given)),
      passes(static_cast<std::int64_t>(given.passes)),
      has_own_size(!given.size.empty()) {
    const std::string& name = kernel.shader().name();
    if (given.halo) halo = std::min<std::uint64_t>(*given.halo, layout::max_image_side);
    if (!place.has_image && !has_own_size)
        throw BindingError("apply: with no image, the size of the picture must be given.");
    size = has_own_size ? checked_size(given.size, axes) : arrival.size;
    source_size = place.has_image ? arrival.size : size;

    const Roles roles = find_roles(given, place);
    source = roles.source;
    if (roles.target) {
        target = Target{*roles.target,
                        target_format(parameter(*roles.target), arrival.scalar, given.format)};
    }
    for (const std::size_t other : roles.other_targets)
        other_targets.push_back({other, target_format(parameter(other), arrival.scalar, {})});
    if (size != source_size && (in_place() || !target)) {
        throw BindingError(text::cat("apply: ", name, target ? " works in place" : " has no target",
                                     ", so it cannot change the image's size."));
    }
    input = format_to_read(arrival);
    if (place.repeats && passes > 1 && target && reads_source() &&
        format_to_read(target->format).name != target->format.name) {
        throw BindingError(text::cat(
            "apply: a second pass would read ", target->format.name, " through '",
            parameter(*source).name, "', which is declared as ", parameter(*source).type_name,
            ". Give the source and the target one format, or run one pass."));
    }
}

Int3 Step::workgroup() const {
    const auto sides = kernel.workgroup_size();
    return {sides[0], sides[1], axes == 3 ? sides[2] : 1};
}

bool Step::reads_any_format() const {
    if (!source || in_place()) return false;
    const Parameter& read = parameter(*source);
    return read.kind != ParameterKind::storage_texture || read.image.format.empty() || read.untyped;
}

const layout::Format& Step::format_to_read(const Arrival& arrival) const {
    if (target && (!source || in_place())) return target->format;
    const Parameter& read = parameter(source.value_or(0));
    if (arrival.format != nullptr && reads_any_format() &&
        arrival.format->is_compatible_with(read.image.sampled)) {
        return *arrival.format;
    }
    return upload_format(read, arrival.scalar, arrival.channels);
}

const layout::Format& Step::format_to_read(const layout::Format& format) const {
    return format_to_read({{}, format.scalar, format.channels, &format});
}

void Step::bind_image(std::size_t index, std::shared_ptr<PixelStore> store, std::int64_t pages) {
    const Parameter& it = parameter(index);
    Int3 extent = layout::extent_of(layout::bounds_of(*store, it.name));
    const bool has_pages = axes == 2 && layout::is_stack(store->shape());
    if (has_pages && extent.z != pages) {
        throw BindingError(text::cat("apply: '", it.name, "' has ", extent.z,
                                     " pages, but the image has ", pages == 0 ? 1 : pages, "."));
    }
    if (has_pages) extent.z = 1;
    const bool is_written = !it.writes.empty();
    if (is_written && extent != size) {
        throw BindingError(text::cat(
            "apply: '", it.name, "' is written a tile at a time, so it must ", "be ",
            size_text(size, axes), " as the result is, not ", size_text(extent, axes), "."));
    }
    if (is_written && it.reads.empty() && !has_pages && pages > 1) {
        throw BindingError(text::cat("apply: each of the image's ", pages,
                                     " pages would overwrite '", it.name,
                                     "'. Bind a stack of as many pages."));
    }
    const layout::Format& format = upload_format(it, store->dtype()->scalar, channels_of(*store));
    images.push_back({index, std::move(store), format, extent, is_written});
}

void Step::bind(const ApplyStep& given, std::int64_t pages, const ApplyOptions& options) {
    Record bindings = given.bind;
    NamedImages named = given.images;
    if (pages != 0) move_stacks(kernel, bindings, named);
    const bool is_combined = source && parameter(*source).kind == ParameterKind::combined_texture;
    if (const Value* value = is_combined ? bound_value(bindings, parameter(*source)) : nullptr) {
        if (const std::optional<Sampler> chosen = runtime::sampler_in(*value)) {
            sampler = chosen;
            std::erase_if(bindings,
                          [&](const auto& it) { return it.first == parameter(*source).name; });
        }
    }
    for (const auto& [name, ref] : named) {
        const std::size_t index = kernel.state()->executable->signature->names.find(name).parameter;
        const std::uint32_t own_axes = is_plain(parameter(index), 3) ? 3 : 2;
        if (!is_plain(parameter(index), own_axes)) {
            throw BindingError(text::cat("apply: '", name, "' is ", parameter(index).type_name,
                                         ", so it takes an array and not an image."));
        }
        const OpenImage opened = open(ref, own_axes, options, text::cat("'", name, "'"));
        if (!opened.store) continue;
        if (opened.texture) {
            bindings.emplace_back(name, *opened.texture);
        } else if (own_axes == axes) {
            bind_image(index, opened.store, pages);
        } else {
            bindings.emplace_back(name, opened.store->read(layout::bounds_of(*opened.store, name)));
        }
    }
    kernel.set(bindings);
    std::ranges::copy_if(bindings, std::back_inserter(containers_),
                         [](const auto& named) { return named.second.receiver() != nullptr; });
    bindings = kernel.bindings();

    const SamplerOptions fallback = runtime::default_sampler(input, kernel.device());
    if (is_combined && !sampler) sampler = Sampler(fallback);
    for (std::size_t index = 0; index < kernel.parameters().size(); ++index) {
        const Parameter& it = parameter(index);
        if (!it.used || index == source || (target && index == target->parameter) ||
            std::ranges::count(other_targets, index, &Target::parameter) != 0 ||
            std::ranges::count(images, index, &BoundImage::parameter) != 0) {
            continue;
        }
        const Value* value = bound_value(bindings, it);
        if (it.kind == ParameterKind::sampler && value == nullptr)
            kernel.set(it.name, Sampler(fallback));
        const Array* array =
            value != nullptr && is_plain(it, axes) ? value->get_if<Array>() : nullptr;
        const auto store =
            array != nullptr
                ? std::make_shared<ArrayStore>(layout::with_channels(*array, axes, it.name))
                : nullptr;
        if (store &&
            (it.writes.empty() || layout::extent_of(layout::bounds_of(*store, it.name)) == size)) {
            bind_image(index, store, pages);
        } else if (!it.writes.empty()) {
            accumulators.push_back(index);
        }
    }
}

void Step::refresh_containers(const Kernel& current) const {
    for (const auto& [name, value] : containers_) {
        Value now = value.receiver()->read();
        now.set_receiver(value.receiver());
        current.set(name, now);
    }
}

std::optional<std::string> Step::side_effect() const {
    std::vector<std::size_t> written = accumulators;
    for (const BoundImage& image : images) {
        if (image.is_written) written.push_back(image.parameter);
    }
    if (!written.empty())
        return text::cat("it also writes to '", runtime::display_name(parameter(written[0])), "'");
    if (kernel.state()->executable->program.writes_pointers) return "it writes through pointers";
    return {};
}

}  // namespace pumice::image
