#include "image/clearing.hpp"

#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "support/embedded.hpp"

namespace pumice::image {
namespace {

/// A device's clearing kernels, by the prefix of their GLSL types.
class Kernels {
public:
    explicit Kernels(Device device) : device_(std::move(device)) {}

    Kernel copy_of(const std::string& prefix) {
        const std::scoped_lock lock(mutex_);
        auto found = kernels_.find(prefix);
        if (found == kernels_.end()) {
            const Shader shader(
                embedded("image/clear.comp"),
                {.defines = {{"IMAGE", prefix + "image2D"}, {"TEXEL", prefix + "vec4"}}});
            found = kernels_.emplace(prefix, Kernel(shader, {.device = device_})).first;
        }
        return found->second.clone();
    }

private:
    Device device_;
    std::mutex mutex_;
    std::map<std::string, Kernel> kernels_;
};

}  // namespace

Clearer::Clearer(const layout::Format& format, const Device& device) {
    if (device.info().kind == DeviceKind::cpu || size_of(format.scalar) == 8 ||
        !device.info().has("shaderStorageImageWriteWithoutFormat")) {
        return;
    }
    const char* integer_prefix = format.encoding == layout::Encoding::uint ? "u" : "i";
    kernel_ = device.attachment<Kernels>().copy_of(format.integer() ? integer_prefix : "");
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
