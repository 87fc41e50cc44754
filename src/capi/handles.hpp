#pragma once

// The C API's opaque handles. Each is a box around one of the C++ API's own handles, and never
// changes, so it needs no lock and no count of its own.

#include <string_view>
#include <vector>

#include "capi/call.hpp"
#include "pumice/buffer.hpp"
#include "pumice/device.hpp"
#include "pumice/function.hpp"
#include "pumice/graph.hpp"
#include "pumice/kernel.hpp"
#include "pumice/pumice.h"
#include "pumice/shader.hpp"
#include "pumice/texture.hpp"
#include "pumice/type.hpp"
#include "pumice/value.hpp"

struct pumice_device_list {
    std::vector<pumice::DeviceInfo> object;
};
struct pumice_device {
    pumice::Device object;
};
struct pumice_type {
    pumice::TypePtr object;
};
struct pumice_buffer {
    pumice::Buffer object;
};
struct pumice_texture {
    pumice::Texture object;
};
struct pumice_sampler {
    pumice::Sampler object;
};
struct pumice_shader {
    pumice::Shader object;
};
struct pumice_kernel {
    pumice::Kernel object;
};
struct pumice_function {
    pumice::Function object;
};
struct pumice_graph {
    pumice::Graph object;
};

/// This holds a Value that owns its memory and, if that is an Array, its description in C.
struct pumice_data {
    explicit pumice_data(pumice::Value value);
    pumice_data(const pumice_data&) = delete;
    pumice_data& operator=(const pumice_data&) = delete;

    pumice::Value object;
    pumice_type element;
    pumice_array array{};
};

namespace pumice::capi {

template <class Handle>
const auto& object_of(const Handle* handle, std::string_view name) {
    return required(handle, name).object;
}

inline Device device_or_default(const pumice_device* device) {
    return device != nullptr ? device->object : Device();
}

}  // namespace pumice::capi
