#include "result.hpp"

#include <algorithm>
#include <map>

#include "pumice/error.hpp"
#include "pumice/texture.hpp"
#include "support/checked.hpp"
#include "support/runtime_array.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

/// The array inside the block that GLSL wraps it in; anything else as it is.
Layout unwrapped(const Layout& layout) {
    const std::vector<Member>& members = layout.type()->members;
    const bool wrapper = members.size() == 1 && members[0].type->kind == Type::Kind::array;
    return wrapper ? layout[members[0].name] : layout;
}

/// The dimensions that one element of an array takes on the host: (3) for a vec3.
Shape element_shape(const Type& array) {
    Shape shape;
    for (const Type* type = array.element.get();
         type->kind != Type::Kind::scalar && type->kind != Type::Kind::structure;
         type = type->element.get()) {
        shape.push_back(type->count);
        if (type->kind == Type::Kind::matrix) shape.push_back(type->columns);
    }
    return shape;
}

/// `shape` without `last`, if it ends in it.
Shape leading(Shape shape, const Shape& last) {
    if (shape.size() > last.size() && std::equal(last.rbegin(), last.rend(), shape.rbegin())) {
        shape.resize(shape.size() - last.size());
    }
    return shape;
}

/// That of an array, or of nested lists.
Shape shape_of(const Value& value) {
    if (const auto* array = value.get_if<Array>()) return array->shape;
    const auto* list = value.get_if<List>();
    if (list == nullptr) return {};
    Shape shape = list->empty() ? Shape() : shape_of(list->front());
    shape.insert(shape.begin(), list->size());
    return shape;
}

/// A Buffer for `block`, narrowed as by `unwrapped`. The value may name the array in the block.
Buffer unwrapped_buffer(const Kernel& kernel, const Layout& block,
                        const std::optional<Value>& value,
                        std::optional<std::uint64_t> count = {}) {
    const Buffer buffer = Buffer::with_layout(block, value, count, kernel.device());
    const bool wrapper = unwrapped(block).type() != block.type();
    return wrapper ? buffer.member(block.type()->members[0].name) : buffer;
}

/// The dimensions of `value` that count the elements of the array in `block`.
Shape counts_of(const Kernel& kernel, const Layout& block, const Value& value) {
    const Shape element = element_shape(*unwrapped(block).type());
    const Shape shape = shape_of(value);
    if (shape.size() > element.size()) return leading(shape, element);
    // A record of arrays, or vectors laid end to end: only packing tells how many they are.
    return {unwrapped_buffer(kernel, block, value).shape()[0]};
}

Array zeros(const TypePtr& element, const Shape& shape) {
    Array array = Array::empty(element, shape);
    std::fill_n(array.data, array.count() * array.element->size, std::byte{});
    return array;
}

/// One spelling for all the names of a place: from the block, even if that is nameless.
std::string full_path(const Kernel& kernel, const std::string& name) {
    std::string path = name;
    try {
        path = unwrapped(kernel.layout(name)).path();
    } catch (const BindingError&) {  // NOLINT(bugprone-empty-catch)
        // It is no block, or lies in a run-time array. Binding it tells of any fault.
    }
    const std::string first = path.substr(0, path.find_first_of(".["));
    for (const Parameter& parameter : kernel.parameters()) {
        if (!parameter.name.empty() || !parameter.type) continue;
        for (const Member& member : parameter.type->members) {
            if (member.name == first) return text::cat(parameter.block_name, ".", path);
        }
    }
    return path;
}

Array reshaped(const Array& array, const Shape& shape, const std::string& name) {
    if (product(shape) != array.count()) {
        throw BindingError(text::cat("--shape gives '", name, "' ", product(shape),
                                     " values, but it has ", array.count(), "."));
    }
    Array shaped = Array::view(array.data, array.element, shape);
    shaped.owner = array.owner;
    return shaped;
}

[[noreturn]] void throw_no_shape(const std::string& name, const Type& type) {
    throw BindingError(text::cat("--shape cannot give '", name, "' that shape, as it is a struct, ",
                                 type.name, ". It can only give the length of a run-time array, ",
                                 "in a struct that has no input."));
}

/// The texture or texel buffer of this name, or null.
const Parameter* texture_named(const Kernel& kernel, const std::string& name) {
    const auto found = std::ranges::find(kernel.parameters(), name, &Parameter::name);
    const bool texture =
        found != kernel.parameters().end() && !found->type && found->kind != ParameterKind::sampler;
    return texture ? &*found : nullptr;
}

/// The axes of a texture's array, without that of channels.
std::size_t axes_of(const ImageType& image) {
    const bool line = image.dimension == Dimension::d1 || image.dimension == Dimension::buffer;
    const bool layers = image.arrayed || image.dimension == Dimension::cube;
    return (line ? 1 : 2) + (layers || image.dimension == Dimension::d3 ? 1 : 0);
}

/// The pixels converted to a format. They go as rows of a 2D texture, whatever their axes are.
Array in_format(const Array& pixels, const Shape& size, const TextureOptions& options) {
    const std::uint64_t count = product(size);
    const std::uint64_t channels = pixels.count() / count;
    const std::uint64_t most = options.device.info().limits.max_texture_2d;
    const std::uint64_t width = std::min(count, most);
    const Array rows =
        zeros(scalar_type(pixels.element->scalar), {divide_up(count, width), width, channels});
    pixels.copy_to(Array::view(rows.data, rows.element, pixels.shape));
    return Texture(rows, options).read();
}

Result texture_result(const Kernel& kernel, const Parameter& texture, const ShapeSources& sources) {
    const std::string& name = texture.name;
    const std::size_t axes = axes_of(texture.image);
    const Array* initial = sources.initial != nullptr ? sources.initial->get_if<Array>() : nullptr;
    if (sources.initial != nullptr && initial == nullptr)
        throw BindingError(text::cat("'", name, "' is a texture, which takes a .npy file."));

    Shape shape = initial != nullptr ? initial->shape : sources.usual.value_or(Shape());
    if (initial == nullptr && sources.shape != nullptr) shape = *sources.shape;
    const bool guessed = initial == nullptr && sources.shape == nullptr;
    if (shape.size() < axes || shape.size() > axes + (guessed ? 0 : 1) || product(shape) == 0) {
        throw BindingError(text::cat("'", name, "' is ", texture.type_name, ", which needs ", axes,
                                     " lengths of at least 1, the width last. Give it a .npy file ",
                                     "of that shape, or give --shape ", name, "=..."));
    }
    shape.resize(axes);

    std::string format = texture.image.format;
    Array pixels;
    if (format.empty() && initial != nullptr) {
        pixels = initial->copy();
    } else {
        if (format.empty()) {
            const Scalar sampled = texture.image.sampled;
            format = sampled == Scalar::u32   ? "rgba32uint"
                     : sampled == Scalar::i32 ? "rgba32sint"
                                              : "rgba32float";
        }
        const TextureOptions options{.format = format, .device = kernel.device()};
        const Array texels = initial != nullptr ? in_format(*initial, shape, options)
                                                : Texture::zeros({1, 1}, options).read();
        if (texels.shape.size() > 2 && texels.shape[2] > 1) shape.push_back(texels.shape[2]);
        pixels = zeros(texels.element, shape);
        if (initial != nullptr)
            std::copy_n(texels.data, pixels.count() * pixels.element->size, pixels.data);
    }
    Result result{pixels, pixels, Layout(pixels.element, name)};
    if (sources.shape != nullptr) {
        Shape whole = *sources.shape;
        if (whole.size() == axes && pixels.shape.size() > axes)
            whole.push_back(pixels.shape.back());
        result.shaped = reshaped(pixels, whole, name);
    }
    return result;
}

}  // namespace

std::optional<std::string> path_between(const Kernel& kernel, const std::string& outer,
                                        const std::string& inner) {
    const std::string start = full_path(kernel, outer);
    const std::string path = full_path(kernel, inner);
    if (!path.starts_with(start)) return std::nullopt;
    // A buffer's counter, and the resources in a struct, only have a name under another's.
    for (const Parameter& parameter : kernel.parameters()) {
        if (parameter.name.size() > start.size() && path.starts_with(parameter.name))
            return std::nullopt;
    }
    std::string rest = path.substr(start.size());
    if (rest.empty() || rest[0] == '.' || rest[0] == '[') return rest;
    return std::nullopt;
}

Record wholes_first(const Kernel& kernel, const Record& values) {
    // By how many of the others hold each.
    std::multimap<std::size_t, const Record::value_type*> ranked;
    for (const auto& value : values) {
        std::size_t holders = 0;
        for (const auto& other : values) {
            if (&other == &value) continue;
            const std::optional<std::string> path = path_between(kernel, other.first, value.first);
            if (path == "") {
                throw BindingError(text::cat("'", value.first, "' and '", other.first,
                                             "' name the same thing. Give only one a value."));
            }
            holders += path ? 1 : 0;
        }
        ranked.emplace(holders, &value);
    }
    Record sorted;
    for (const auto& [holders, value] : ranked) sorted.push_back(*value);
    return sorted;
}

Array part_of(const Kernel& kernel, const Result& result, const std::string& path,
              const Shape* shape) {
    if (path.empty() && shape == nullptr) return result.shaped;
    const Layout place = result.layout[path];
    Array part = path.empty()
                     ? result.bound
                     : Buffer::with_layout(result.layout, result.bound, {}, kernel.device())
                           .member(path)
                           .read();
    if (shape == nullptr) return part;
    if (place.type()->kind != Type::Kind::array) {
        if (path.empty()) return result.shaped;
        if (place.type()->kind == Type::Kind::structure)
            throw_no_shape(place.path(), *place.type());
        return reshaped(part, *shape, place.path());
    }
    const Shape element = element_shape(*place.type());
    Shape whole = leading(*shape, element);
    whole.insert(whole.end(), element.begin(), element.end());
    return reshaped(part, whole, place.path());
}

Result make_result(const Kernel& kernel, const std::string& name, const ShapeSources& sources) {
    if (const Parameter* texture = texture_named(kernel, name))
        return texture_result(kernel, *texture, sources);
    const Layout block = kernel.layout(name);
    const Layout layout = unwrapped(block);
    const Type& type = *layout.type();
    const bool open = runs_on(type);
    const bool plain = type.kind == Type::Kind::array;
    const Shape element = plain ? element_shape(type) : Shape();

    std::optional<Shape> counts;
    if (sources.shape != nullptr) {
        if (type.kind == Type::Kind::structure &&
            (!open || sources.initial != nullptr || sources.shape->size() > 1))
            throw_no_shape(name, type);
        counts = leading(*sources.shape, element);
    } else if (sources.initial != nullptr) {
        if (plain) counts = counts_of(kernel, block, *sources.initial);
    } else if (open) {
        counts = sources.usual;
        for (const auto& [path, value] : sources.parts) {
            if (!layout[path].type()->runtime_length) continue;
            counts = counts_of(kernel, layout[path], value);
        }
    }
    if (open && !counts && sources.initial == nullptr) {
        throw BindingError(text::cat("The shader leaves the length of '", name,
                                     "' open, and no input suggests one. Give --shape ", name,
                                     "=LENGTH."));
    }

    const bool counted = open && sources.initial == nullptr;
    const Buffer buffer = unwrapped_buffer(
        kernel, block, sources.initial != nullptr ? std::optional(*sources.initial) : std::nullopt,
        counted ? std::optional(product(*counts)) : std::nullopt);
    for (const auto& [path, value] : sources.parts) buffer.member(path).write(value);
    const bool blank = sources.initial == nullptr && sources.parts.empty();
    const Array bound = blank ? zeros(buffer.dtype(), buffer.shape()) : buffer.read();
    Result result{bound, bound, Layout(buffer.type(), layout.path())};
    if (!counts || (counted && !plain)) return result;

    Shape shape = *counts;
    shape.insert(shape.end(), element.begin(), element.end());
    if (sources.shape != nullptr || product(shape) == bound.count()) {
        result.shaped = reshaped(bound, shape, name);
    }
    return result;
}

std::optional<Shape> first_input_shape(const Kernel& kernel, const Record& inputs) {
    std::optional<Shape> fixed;
    for (const auto& [name, value] : inputs) {
        if (const Parameter* texture = texture_named(kernel, name)) {
            Shape size = shape_of(value);
            size.resize(std::min(size.size(), axes_of(texture->image)));
            return size;
        }
        const Layout block = kernel.layout(name);
        const Layout layout = unwrapped(block);
        const Type& type = *layout.type();
        if (type.kind != Type::Kind::array) continue;
        Shape counts = counts_of(kernel, block, value);
        if (type.runtime_length) return counts;
        if (!fixed) fixed = counts;
    }
    return fixed;
}

}  // namespace pumice::cli
