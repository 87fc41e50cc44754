// vkCmdClearColorImage runs on a GPU's graphics units, of which a data-centre GPU has very few: an
// H200 takes 4.8 ms for 256 MiB. So a compute shader fills the large mip levels.

#include "runtime/resources/texture_fill.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <span>
#include <string>

#include "runtime/device_cache.hpp"
#include "runtime/kernel/builtin_kernel.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "support/checked.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"
#include "vulkan/stream/command_scopes.hpp"

namespace pumice::runtime {
namespace {

using Color = std::array<std::uint32_t, 4>;

/// A level with fewer texels than this is cleared too quickly to be worth building a shader.
constexpr std::uint64_t min_shader_texels = 1 << 18;
/// A workgroup of fill_texture.comp covers this many texels of a slice.
constexpr std::uint64_t tile_width = 32, tile_height = 16;

/// Returns whether a shader can do the fill, and is sure to store what a clear command would.
bool can_fill_with_shader(const TextureState& texture, const Color& color) {
    const vulkan::Context& context = *texture.context();
    const layout::Format& format = *texture.format;
    const auto needs_no_rounding = [&](std::uint32_t bits) {
        return format.integer() || format.channel_bits() == 32 || bits == 0 ||
               bits == std::bit_cast<std::uint32_t>(1.0F);
    };
    // Only a transfer command may replace these contents.
    const vulkan::Contents contents = texture.image->contents();
    if (contents == vulkan::Contents::partly_written ||
        contents == vulkan::Contents::made_by_replay)
        return false;
    constexpr vulkan::FormatlessAccess writes{.writes = true};
    return texture.image->allows_transfer_shaders() && texture.dimension != Dimension::d1 &&
           texture.samples() == 1 && !format.depth() && format.channel_bits() <= 32 &&
           std::ranges::all_of(color, needs_no_rounding) &&
           vulkan::supports(context, format.name, vulkan::FormatUse::storage) &&
           vulkan::has_formatless_features(context.info(), writes) &&
           vulkan::supports_formatless(context, vulkan::storage_format(format.name),
                                       vulkan::FormatUse::storage, writes);
}

Kernel fill_kernel(const TextureState& texture) {
    const char* prefix = "";
    if (texture.format->integer())
        prefix = texture.format->encoding == layout::Encoding::sint ? "i" : "u";
    const std::string macros = text::cat(
        "#define IMAGE ", prefix, texture.dimension == Dimension::d3 ? "image3D" : "image2DArray",
        "\n#define COLOR ", prefix, "vec4\n");
    return DeviceCache<Kernel>::get(Device(texture.context()), macros, [&](const Device& owner) {
        const Shader shader(
            text::cat("#version 460\n", macros, embedded("runtime/fill_texture.comp")),
            {.language = Language::glsl, .name = "fill texture"});
        return transfer_kernel(shader, {.device = owner, .bounds_checks = false});
    });
}

void dispatch(const Kernel& kernel, vulkan::Image& image, const vulkan::Subresources& level,
              const Color& color) {
    const bool is_3d = image.description().dimension == Dimension::d3;
    const vulkan::Extent extent = vulkan::mip_extent(image.description().extent, level.mip);
    const std::span<const std::byte> bytes = std::as_bytes(std::span(color));
    vulkan::Arguments arguments{
        .descriptors = {image.descriptor({.range = level,
                                          .use = vulkan::FormatUse::storage,
                                          .dimension = is_3d ? Dimension::d3 : Dimension::d2,
                                          .arrayed = !is_3d})},
        .push_constants = {bytes.begin(), bytes.end()},
        .uses = {{&image, vulkan::StageGroup::compute, true}}};
    kernel.state()->executable->dispatch(
        arguments, {divide_up(extent[0], tile_width), divide_up(extent[1], tile_height),
                    std::uint64_t{extent[2]} * level.layers});
}

}  // namespace

void record_fill(const TextureState& texture, const Color& color) {
    vulkan::Image& image = *texture.image;
    vulkan::Subresources rest = texture.box.range;
    const auto first_is_large = [&] {
        const auto [width, height, depth] =
            vulkan::mip_extent(image.description().extent, rest.mip);
        return std::uint64_t{width} * height * depth * rest.layers >= min_shader_texels;
    };
    if (texture.context()->info().kind == DeviceKind::cpu || !first_is_large() ||
        !can_fill_with_shader(texture, color)) {
        return image.clear(rest, color);
    }
    const Kernel kernel = fill_kernel(texture);
    const vulkan::Uninterrupted all_levels(texture.context()->stream());
    for (; rest.mips > 0 && first_is_large(); ++rest.mip, --rest.mips)
        dispatch(kernel, image, {rest.mip, 1, rest.layer, rest.layers}, color);
    if (rest.mips > 0) image.clear(rest, color);
}

}  // namespace pumice::runtime
