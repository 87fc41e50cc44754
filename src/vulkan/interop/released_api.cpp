#include "vulkan/interop/released_api.hpp"

#include <string_view>
#include <type_traits>

#include "pumice/error.hpp"

namespace pumice::vulkan {
namespace {

template <class Result, class... Parameters>
void replace(Result(VKAPI_PTR*& function)(Parameters...), std::string_view name) {
    if (function == nullptr) return;
    function = [](Parameters...) -> Result { throw DeviceError(released_message); };
    if constexpr (std::is_void_v<Result>) {
        if (name.starts_with("Destroy")) function = [](Parameters...) {};
    }
}

}  // namespace

#define PUMICE_REPLACE(name) replace(api.name, #name);

void disconnect(InstanceApi& api) noexcept {
    PUMICE_REPLACE(GetInstanceProcAddr)
    PUMICE_INSTANCE_FUNCTIONS(PUMICE_REPLACE)
}

void disconnect(DeviceApi& api) noexcept { PUMICE_DEVICE_FUNCTIONS(PUMICE_REPLACE) }

#undef PUMICE_REPLACE

}  // namespace pumice::vulkan
