// Textures, samplers and `apply`.

#include <algorithm>
#include <iterator>
#include <string>
#include <vector>

#include "capi/values.hpp"
#include "pumice/apply.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

using namespace pumice;
using namespace pumice::capi;

namespace {

static_assert(to_c(Filter::linear) == PUMICE_FILTER_LINEAR);
static_assert(to_c(Wrap::border) == PUMICE_WRAP_BORDER);
static_assert(to_c(Compare::always) == PUMICE_COMPARE_ALWAYS);
static_assert(to_c(Dimension::buffer) == PUMICE_DIMENSION_BUFFER);

TextureOptions convert(const pumice_device* device, const pumice_texture_options* options) {
    const pumice_texture_options given = options_or_default(options);
    if (given.mips < PUMICE_ALL_MIPS) {
        throw InvalidArgument(
            text::cat("mips is ", given.mips, ", but must be a count or PUMICE_ALL_MIPS."));
    }
    return {.format = std::string(optional_utf8(given.format, "format")),
            .dimension = from_c(given.dimension, Dimension::buffer, "dimension"),
            .layers = given.layers,
            .mips = given.mips == PUMICE_ALL_MIPS ? 0 : std::max<uint32_t>(given.mips, 1),
            .samples = std::max<uint32_t>(given.samples, 1),
            .device = device_or_default(device),
            .grey = given.grey != 0};
}

/// Returns a value that is none of the resources that `allowed` also names as a host array.
Array host_pixels(const Value& value, std::string_view name, std::string_view allowed) {
    if (const auto* array = value.get_if<Array>()) return *array;
    throw TypeError(text::cat("'", name, "' must be a host array", allowed, "."));
}

ImageRef image_of(const pumice_value* image, std::string_view name) {
    const Value value = value_of(image, name);
    if (const auto texture = resource_in<Texture>(value)) return *texture;
    return host_pixels(value, name, " or a texture");
}

/// Returns a size without the zeros of its unused axes.
Size used_axes(std::span<const uint64_t> lengths) {
    Size size(lengths.begin(), lengths.end());
    while (!size.empty() && size.back() == 0) size.pop_back();
    return size;
}

}  // namespace

void pumice_texture_release(pumice_texture* texture) { delete texture; }
void pumice_sampler_release(pumice_sampler* sampler) { delete sampler; }

pumice_status pumice_sampler_create(const pumice_device* device,
                                    const pumice_sampler_options* options,
                                    pumice_sampler** sampler) {
    return create(__func__, sampler, [&] {
        const pumice_sampler_options given = options_or_default(options);
        SamplerOptions it{.compare = from_c(given.compare, Compare::always, "compare"),
                          .device = device_or_default(device)};
        it.filter = from_c(given.filter, Filter::linear, "filter").value_or(it.filter);
        it.wrap = from_c(given.wrap, Wrap::border, "wrap").value_or(it.wrap);
        return Sampler(it);
    });
}

pumice_status pumice_texture_create(const pumice_device* device, const pumice_value* pixels,
                                    const pumice_texture_options* options,
                                    pumice_texture** texture) {
    return create(__func__, texture, [&] {
        const Value value = value_of(pixels, "pixels");
        const TextureOptions converted = convert(device, options);
        if (const auto buffer = resource_in<Buffer>(value)) return Texture(*buffer, converted);
        return Texture(host_pixels(value, "pixels", " or a buffer"), converted);
    });
}

pumice_status pumice_texture_zeros(const pumice_device* device, const uint64_t* size, uint32_t ndim,
                                   const pumice_texture_options* options,
                                   pumice_texture** texture) {
    return create(__func__, texture, [&] {
        return Texture::zeros(shape_of(size, ndim, "size"), convert(device, options));
    });
}

pumice_status pumice_texture_load(const pumice_device* device, const char* path,
                                  const pumice_texture_options* options, pumice_texture** texture) {
    return create(__func__, texture,
                  [&] { return Texture::load(path_of(path, "path"), convert(device, options)); });
}

pumice_status pumice_texture_get_info(const pumice_texture* texture, pumice_texture_info* info,
                                      uint64_t info_size) {
    return describe(__func__, info, info_size, [&] {
        const Texture& it = object_of(texture, "texture");
        const Shape shape = it.shape();
        pumice_texture_info result{.size = {1, 1, 1},
                                   .dimension = to_c(it.dimension()),
                                   .layers = it.layers(),
                                   .mips = it.mips(),
                                   .samples = it.samples(),
                                   .scalar = scalar_of(*it.dtype()),
                                   .ndim = static_cast<uint32_t>(shape.size())};
        it.format().copy(result.format, std::size(result.format) - 1);
        std::ranges::copy(it.size(), result.size);
        std::ranges::copy(shape, result.shape);
        return result;
    });
}

pumice_status pumice_texture_mip(const pumice_texture* texture, uint32_t level,
                                 pumice_texture** view) {
    return create(__func__, view, [&] { return object_of(texture, "texture").mip(level); });
}

pumice_status pumice_texture_layer(const pumice_texture* texture, uint32_t index,
                                   pumice_texture** view) {
    return create(__func__, view, [&] { return object_of(texture, "texture").layer(index); });
}

pumice_status pumice_texture_region(const pumice_texture* texture, const uint64_t* origin,
                                    const uint64_t* size, uint32_t ndim, pumice_texture** view) {
    return create(__func__, view, [&] {
        return object_of(texture, "texture")
            .region(shape_of(origin, ndim, "origin"), shape_of(size, ndim, "size"));
    });
}

pumice_status pumice_texture_with_sampler(const pumice_texture* texture,
                                          const pumice_sampler* sampler, pumice_texture** view) {
    return create(__func__, view, [&] {
        return object_of(texture, "texture").with_sampler(object_of(sampler, "sampler"));
    });
}

pumice_status pumice_texture_write(const pumice_texture* texture, const pumice_value* pixels) {
    return guard(__func__, [&] {
        const Texture& target = object_of(texture, "texture");
        const Value value = value_of(pixels, "pixels");
        if (const auto buffer = resource_in<Buffer>(value)) {
            target.write(*buffer);
        } else if (const auto source = resource_in<Texture>(value)) {
            target.write(*source);
        } else {
            target.write(host_pixels(value, "pixels", ", a buffer or a texture"));
        }
    });
}

pumice_status pumice_texture_fill(const pumice_texture* texture, const double* color,
                                  uint32_t count) {
    return guard(__func__, [&] {
        const auto numbers = items(color, count, "color");
        object_of(texture, "texture").fill({numbers.begin(), numbers.end()});
    });
}

pumice_status pumice_texture_generate_mips(const pumice_texture* texture) {
    return guard(__func__, [&] { object_of(texture, "texture").generate_mips(); });
}

pumice_status pumice_texture_read(const pumice_texture* texture, pumice_data** data) {
    return create(__func__, data, [&] { return object_of(texture, "texture").read(); });
}

pumice_status pumice_texture_read_into(const pumice_texture* texture,
                                       const pumice_array* destination) {
    return guard(__func__, [&] {
        object_of(texture, "texture").read_into(array_of(destination, "destination"));
    });
}

pumice_status pumice_texture_save(const pumice_texture* texture, const char* path) {
    return guard(__func__, [&] { object_of(texture, "texture").save(path_of(path, "path")); });
}

pumice_status pumice_apply(const pumice_kernel* const* kernels, uint64_t count,
                           const pumice_value* image, const pumice_value* out,
                           const pumice_apply_options* options) {
    return guard(__func__, [&] {
        const pumice_apply_options given = options_or_default(options);
        std::vector<ApplyStep> steps;
        for (const pumice_kernel* kernel : items(kernels, count, "kernels"))
            steps.push_back({object_of(kernel, "a kernel")});
        ApplyOptions converted{.passes = std::max<uint64_t>(given.passes, 1),
                               .tile = used_axes(given.tile),
                               .bind = record_of(given.bind, given.bind_count, "bind"),
                               .premultiply = given.premultiply != 0,
                               .progress = given.no_progress == 0,
                               .size = used_axes(given.size)};
        if (given.memory != 0) converted.memory = given.memory;
        apply_into(steps, image != nullptr ? image_of(image, "image") : ImageRef(),
                   image_of(out, "out"), converted);
    });
}
