#include "result.hpp"

#include <algorithm>
#include <set>
#include <vector>

#include "binding_paths.hpp"
#include "pumice/error.hpp"
#include "pumice/texture.hpp"
#include "support/checked.hpp"
#include "support/runtime_array.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::cli {
namespace {

/// Removes `last` from the end of `shape`, if it is there and something remains.
Shape without_suffix(Shape shape, const Shape& last) {
    if (shape.size() > last.size() && std::equal(last.rbegin(), last.rend(), shape.rbegin())) {
        shape.resize(shape.size() - last.size());
    }
    return shape;
}

/// Returns the shape of an array, or of nested lists.
Shape shape_of(const Value& value) {
    if (const auto* array = value.get_if<Array>()) return array->shape;
    const auto* list = value.get_if<List>();
    if (list == nullptr) return {};
    Shape shape = list->empty() ? Shape() : shape_of(list->front());
    shape.insert(shape.begin(), list->size());
    return shape;
}

/// Makes a Buffer for `block`, and returns the part of it that `unwrapped` selects. `value` is for
/// the whole block, so it may name the array.
Buffer unwrapped_buffer(const Kernel& kernel, const Layout& block,
                        const std::optional<Value>& value,
                        std::optional<std::uint64_t> count = {}) {
    const Buffer buffer = Buffer::with_layout(block, value, count, kernel.device());
    const bool wrapper = unwrapped(block).type() != block.type();
    return wrapper ? buffer.member(block.type()->members[0].name) : buffer;
}

/// Returns the leading dimensions of `value`, which count the elements of the array in `block`.
Shape element_counts(const Kernel& kernel, const Layout& block, const Value& value) {
    const Shape element = element_shape(*unwrapped(block).type());
    const Shape shape = shape_of(value);
    if (shape.size() > element.size()) return without_suffix(shape, element);
    // The value is a record of arrays, or a flat list of vectors. Pack it to learn its length.
    return {unwrapped_buffer(kernel, block, value).shape()[0]};
}

Array zeros(const TypePtr& element, const Shape& shape) {
    Array array = Array::empty(element, shape);
    std::fill_n(array.data, array.count() * array.element->size, std::byte{});
    return array;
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

/// Returns the texture or texel buffer parameter of this name, or null.
const Parameter* texture_named(const Kernel& kernel, const std::string& name) {
    const auto found = std::ranges::find(kernel.parameters(), name, &Parameter::name);
    const bool texture =
        found != kernel.parameters().end() && !found->type && found->kind != ParameterKind::sampler;
    return texture ? &*found : nullptr;
}

/// Returns how many axes a texture's host array has, not counting the channels.
std::size_t axes_of(const ImageType& image) {
    const bool line = image.dimension == Dimension::d1 || image.dimension == Dimension::buffer;
    const bool layers = image.arrayed || image.dimension == Dimension::cube;
    return (line ? 1 : 2) + (layers || image.dimension == Dimension::d3 ? 1 : 0);
}

/// Converts pixels to a texture format, by a round trip through a 2D texture, whatever their own
/// shape is.
Array convert_to_format(const Array& pixels, const Shape& size, const TextureOptions& options) {
    const std::uint64_t count = product(size);
    const std::uint64_t channels = pixels.count() / count;
    const std::uint64_t most = options.device.info().limits.max_texture_2d;
    const std::uint64_t width = std::min(count, most);
    const Array rows =
        zeros(scalar_type(pixels.element->scalar), {divide_up(count, width), width, channels});
    pixels.copy_to(Array::view(rows.data, rows.element, pixels.shape));
    return Texture(rows, options).read();
}

Result texture_result(const Kernel& kernel, const Parameter& texture,
                      const ResultSources& sources) {
    const std::string& name = texture.name;
    const std::size_t axes = axes_of(texture.image);
    const Array* initial = sources.initial != nullptr ? sources.initial->get_if<Array>() : nullptr;
    if (sources.initial != nullptr && initial == nullptr)
        throw BindingError(
            text::cat("'", name, "' is a texture, which takes an array, as in a .npy file."));

    Shape shape = initial != nullptr ? initial->shape : sources.defaults.texture.value_or(Shape());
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
        const Array texels = initial != nullptr ? convert_to_format(*initial, shape, options)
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

/// Returns the input shape that a result can take with no room for doubt: that of all the inputs,
/// if it has an element for each thread; or else that of the largest, if it has just that many.
std::optional<Shape> agreed_shape(const std::set<Shape>& inputs, ThreadCount threads) {
    if (inputs.empty()) return {};
    const auto count = [](const Shape& shape) { return product(shape); };
    const std::uint64_t largest = count(*std::ranges::max_element(inputs, {}, count));
    if (largest < threads.least) return {};
    if (inputs.size() == 1) return *inputs.begin();
    if (largest > threads.most || threads.needs_agreement) return {};
    // Inputs of one length may still differ in shape. A flat one then says nothing against another.
    std::vector<Shape> shaped;
    for (const Shape& shape : inputs) {
        if (count(shape) == largest && shape.size() > 1) shaped.push_back(shape);
    }
    if (shaped.size() > 1) return {};
    return shaped.empty() ? Shape{largest} : shaped.front();
}

}  // namespace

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

Array bytes_of(const Kernel& kernel, const Result& result, const std::string& path) {
    Array part = path.empty() ? result.bound : part_of(kernel, result, path, nullptr);
    const Layout place = result.layout[path];
    // These are saved packed: a texture, whose layout is one scalar, and a member of each struct of
    // an array, between whose values lie the other members.
    if (place.type()->interleaved ||
        (place.type()->kind == Type::Kind::scalar && !part.shape.empty()))
        return part;
    return Buffer::with_layout(place, part, {}, kernel.device()).as_bytes().read();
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
    Shape whole = without_suffix(*shape, element);
    whole.insert(whole.end(), element.begin(), element.end());
    return reshaped(part, whole, place.path());
}

Result make_result(const Kernel& kernel, const std::string& name, const ResultSources& sources) {
    if (const Parameter* texture = texture_named(kernel, name))
        return texture_result(kernel, *texture, sources);
    const Layout block = kernel.layout(name);
    const Layout layout = unwrapped(block);
    const Type& type = *layout.type();
    const bool open = has_runtime_array(type);
    const bool plain = type.kind == Type::Kind::array;
    const Shape element = plain ? element_shape(type) : Shape();

    std::optional<Shape> counts;
    if (sources.shape != nullptr) {
        if (type.kind == Type::Kind::structure &&
            (!open || sources.initial != nullptr || sources.shape->size() > 1))
            throw_no_shape(name, type);
        counts = without_suffix(*sources.shape, element);
    } else if (sources.initial != nullptr) {
        if (plain) counts = element_counts(kernel, block, *sources.initial);
    } else if (open) {
        counts = sources.defaults.array;
        for (const auto& [path, value] : sources.parts) {
            if (!layout[path].type()->runtime_length) continue;
            counts = element_counts(kernel, layout[path], value);
        }
    }
    if (open && !counts && sources.initial == nullptr) {
        throw BindingError(text::cat(
            "The shader leaves the length of '", name,
            "' open, and the inputs and the number of threads do not settle it. Give --shape ",
            name, "=LENGTH."));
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

DefaultShapes default_shapes(const Kernel& kernel, const Record& inputs, ThreadCount threads) {
    std::set<Shape> textures, open, fixed;
    for (const auto& [name, value] : inputs) {
        if (const Parameter* texture = texture_named(kernel, name)) {
            Shape size = shape_of(value);
            size.resize(std::min(size.size(), axes_of(texture->image)));
            textures.insert(size);
            open.insert(size);
            continue;
        }
        // An element of an array is no whole input, unless the array is one of resources.
        if (name.find('[') != std::string::npos &&
            std::ranges::count(kernel.parameters(), name, &Parameter::name) == 0) {
            continue;
        }
        const Layout block = kernel.layout(name);
        const TypePtr type = unwrapped(block).type();
        if (type->kind != Type::Kind::array) continue;
        (type->runtime_length ? open : fixed).insert(element_counts(kernel, block, value));
    }
    const std::optional<Shape> array = agreed_shape(open.empty() ? fixed : open, threads);
    return {array, textures.empty() ? array : agreed_shape(textures, threads)};
}

}  // namespace pumice::cli
