#include "image/clearing.hpp"

#include <string>

#include "runtime/device_cache.hpp"
#include "runtime/kernel/builtin_kernel.hpp"
#include "support/embedded.hpp"
#include "support/text.hpp"

namespace pumice::image {

TextureClearer::TextureClearer(const layout::Format& format, std::uint32_t axes,
                               const Device& device) {
    if (device.info().kind == DeviceKind::cpu || size_of(format.scalar) == 8 ||
        !device.info().has("shaderStorageImageWriteWithoutFormat")) {
        return;
    }
    const char* integer_prefix = format.is_compatible_with(Scalar::u32) ? "u" : "i";
    const std::string prefix = format.is_compatible_with(Scalar::f32) ? "" : integer_prefix;
    const std::string image = text::cat(prefix, "image", axes, "D");
    const auto compile = [&](const Device& owner) {
        const Shader shader(embedded("image/clear.comp"),
                            {.defines = {{"IMAGE", image},
                                         {"TEXEL", prefix + "vec4"},
                                         {"PIXEL", text::cat("ivec", axes)}},
                             .name = "clear.comp"});
        return runtime::builtin_kernel(shader, {.device = owner});
    };
    kernel_ = runtime::DeviceCache<Kernel>::get(device, "clear " + image, compile).clone();
}

void TextureClearer::clear(const Texture& texture) const {
    if (kernel_) {
        const Size size = texture.size();
        kernel_->run({size[0], size[1], size.size() > 2 ? size[2] : 1}, {{"target", texture}});
    } else {
        texture.fill({0});
    }
}

}  // namespace pumice::image
