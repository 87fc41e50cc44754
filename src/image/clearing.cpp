#include "image/clearing.hpp"

#include <string>

#include "runtime/device_cache.hpp"
#include "runtime/kernel/own_kernel.hpp"
#include "support/embedded.hpp"

namespace pumice::image {

Clearer::Clearer(const runtime::PixelForm& form, const Device& device) {
    if (device.info().kind == DeviceKind::cpu || size_of(form.scalar) == 8 ||
        !device.info().has("shaderStorageImageWriteWithoutFormat")) {
        return;
    }
    const char* integer_prefix = form.suits(Scalar::u32) ? "u" : "i";
    const std::string prefix = form.suits(Scalar::f32) ? "" : integer_prefix;
    const auto compile = [&](const Device& owner) {
        const Shader shader(
            embedded("image/clear.comp"),
            {.defines = {{"IMAGE", prefix + "image2D"}, {"TEXEL", prefix + "vec4"}}});
        return runtime::own_kernel(shader, {.device = owner});
    };
    kernel_ = runtime::DeviceCache<Kernel>::get(device, "clear " + prefix, compile).clone();
}

void Clearer::clear(const Texture& texture) const {
    if (kernel_) {
        const Size size = texture.size();
        kernel_->run({size[0], size[1]}, {{"target", texture}});
    } else {
        texture.fill({0});
    }
}

}  // namespace pumice::image
