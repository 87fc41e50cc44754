#include "runtime/binding/texture_checks.hpp"

#include <cstdint>

#include "layout/packing/matching.hpp"
#include "layout/pixels/pixels.hpp"
#include "pumice/error.hpp"
#include "runtime/resources/texture_state.hpp"
#include "spirv/passes/drivers/storage_formats.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

using vulkan::FormatUse;

bool is_storage(const Parameter& parameter) {
    const FormatUse use = format_use_of(parameter);
    return use == FormatUse::storage || use == FormatUse::storage_texels;
}

/// Returns the format that a storage image or storage texel buffer declares. It is empty if the
/// parameter takes any format.
std::string_view required_format(const Parameter& parameter) {
    if (!is_storage(parameter) || parameter.untyped) return {};
    return parameter.image.format;
}

/// Throws a FeatureError if a storage parameter declares no format, the device cannot access this
/// one without, and no variant of the pipeline can fill it in (see vulkan/pipeline/variants.hpp).
void check_formatless_access(const Parameter& parameter, const layout::Format& format,
                             const Device& device) {
    const FormatUse use = format_use_of(parameter);
    // WGSL can declare this format, but SPIR-V cannot.
    const bool is_bgra = required_format(parameter) == "bgra8unorm";
    if (!is_storage(parameter) || (!required_format(parameter).empty() && !is_bgra)) return;
    const vulkan::FormatlessAccess access{!parameter.reads.empty(), !parameter.writes.empty()};
    if (vulkan::supports_formatless(*device.context(), format.name, use, access)) return;
    const bool declarable = spirv::is_declarable_format(vulkan::storage_format(format.name));
    if (declarable && !vulkan::has_formatless_features(device.info(), access)) return;
    throw FeatureError(text::cat(
        quoted_name(parameter), is_bgra ? " has a format that SPIR-V lacks" : " declares no format",
        ", but ", device.name(), " cannot ", access.reads ? "read " : "write ", format.name,
        " without one.\n  ",
        declarable ? "Declare it in the shader." : "Use another format, such as rgba8unorm."));
}

}  // namespace

std::string quoted_name(const Parameter& parameter) { return text::cat("'", parameter.name, "'"); }

void throw_mismatch(const Parameter& parameter, std::string_view given, std::string_view remedy) {
    throw BindingError(text::cat(quoted_name(parameter), " is declared as ", parameter.type_name,
                                 ", but was given ", given, ". ", remedy));
}

FormatUse format_use_of(const Parameter& parameter) {
    switch (parameter.kind) {
        case ParameterKind::storage_texture:
            return FormatUse::storage;
        case ParameterKind::uniform_texel_buffer:
            return FormatUse::uniform_texels;
        case ParameterKind::storage_texel_buffer:
            return FormatUse::storage_texels;
        default:
            return FormatUse::sampled;
    }
}

const layout::Format& upload_format_for(const Parameter& parameter, const Array& pixels) {
    if (is_storage(parameter) && !parameter.image.format.empty())
        return layout::format_named(parameter.image.format);
    if (parameter.image.depth) return layout::format_named("depth32float");
    const Scalar scalar = pixels.element->scalar;
    std::uint64_t channels = pixels.shape.back();
    // A storage view cannot swizzle, so grey is expanded to RGBA before the upload.
    if (format_use_of(parameter) == FormatUse::storage && is_unorm_channel(scalar)) channels = 4;
    return layout::format_for(scalar, channels, parameter.image.sampled);
}

const layout::Format& texel_format_for(const Parameter& parameter, const Buffer& buffer) {
    const bool typed = buffer.origin() != Buffer::Origin::bytes;
    const Shape& shape = buffer.shape();
    const layout::Format* declared =
        parameter.image.format.empty() ? nullptr : &layout::format_named(parameter.image.format);
    const std::uint64_t channels = shape.size() > 1 ? shape.back() : 1;
    const layout::Format& format =
        declared == nullptr || (parameter.untyped && typed)
            ? layout::format_for(buffer.dtype()->scalar,
                                 declared != nullptr ? declared->channels : channels,
                                 parameter.image.sampled)
            : *declared;
    const bool fits = buffer.dtype()->kind == Type::Kind::scalar &&
                      format.scalar == buffer.dtype()->scalar &&
                      (shape.size() < 2 || shape.back() == format.channels);
    if (typed && fits && buffer.size() != product(shape) * buffer.dtype()->size) {
        throw_mismatch(parameter,
                       text::cat("a Buffer of ", buffer.type()->name, ", which has padding"),
                       "Bind a Buffer with no gaps, or an array.");
    }
    if (typed ? !fits : parameter.image.format.empty()) {
        throw_mismatch(parameter, text::cat("a Buffer of ", buffer.type()->name),
                       "Say its format with Texture.texel_buffer(buffer, format).");
    }
    return format;
}

bool has_required_format(const Parameter& parameter, const layout::Format& format) {
    const std::string_view required = required_format(parameter);
    return required.empty() || required == vulkan::storage_format(format.name);
}

void check_format(const Parameter& parameter, const layout::Format& format, const Device& device) {
    const std::string given = text::cat("a texture of format ", format.name);
    if (!has_required_format(parameter, format)) {
        throw_mismatch(parameter, given,
                       text::cat("Make it with the format ", required_format(parameter),
                                 ", or declare ", format.name, " in the shader."));
    }
    if (!format.is_compatible_with(parameter.image.sampled)) {
        throw_mismatch(
            parameter, given,
            text::cat(
                "The shader takes its texels as ", name_of(parameter.image.sampled),
                ": make it with a format such as ",
                layout::format_for(format.scalar, format.channels, parameter.image.sampled).name,
                "."));
    }
    if (parameter.image.depth && !format.depth()) {
        throw_mismatch(parameter, given, "Make it with a format such as depth32float.");
    }
    if (!vulkan::supports(*device.context(), format.name, format_use_of(parameter))) {
        throw FeatureError(text::cat(device.name(), " cannot use the format ", format.name, " for ",
                                     quoted_name(parameter), ", a ", name_of(parameter.kind),
                                     ". Use another format."));
    }
    check_formatless_access(parameter, format, device);
}

Array checked_host_pixels(const Parameter& parameter, const Array& array, const Device& device) {
    const ImageType& type = parameter.image;
    if (type.multisampled) throw_mismatch(parameter, "an array", "Bind a multisampled Texture.");
    Array pixels = layout::with_channels(array, pixel_axis_count(type.dimension, type.arrayed),
                                         quoted_name(parameter));
    if (!parameter.writes.empty() && !array.writable) {
        throw_mismatch(parameter, "a read-only array",
                       "The shader writes to it: bind a writable one.");
    }
    const layout::Format& format = upload_format_for(parameter, pixels);
    check_format(parameter, format, device);
    const Scalar scalar = pixels.element->scalar;
    if (!parameter.writes.empty() && format.encoding == layout::Encoding::real &&
        !is_float(scalar) && !is_unorm_channel(scalar)) {
        throw_mismatch(parameter, layout::describe(array),
                       "The shader writes floats to it: bind an array of floats.");
    }
    layout::PixelConverter(pixels, format, quoted_name(parameter)).check();
    return pixels;
}

void check_comparison(const Parameter& parameter, const Sampler& sampler) {
    const bool compares = sampler.options().compare.has_value();
    if (!compares && parameter.compares && parameter.image.depth)
        throw_mismatch(parameter, "a Sampler that does not compare", "Make it with `compare`.");
    if (compares && parameter.samples && !parameter.compares)
        throw_mismatch(parameter, "a Sampler that compares", "Make it without `compare`.");
}

}  // namespace pumice::runtime
