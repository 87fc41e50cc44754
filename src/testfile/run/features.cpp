#include "testfile/run/features.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "pumice/error.hpp"
#include "support/text.hpp"
#include "testfile/parse/test_file.hpp"

namespace pumice::testfile {
namespace {

using text::cat;

/// A Feature pairs a name in Slang's runner with the Vulkan feature that it needs.
struct Feature {
    std::string_view name;
    /// Empty if it needs no optional Vulkan feature.
    std::string_view vulkan_name{};
};

constexpr auto features = std::to_array<Feature>({
    {"half", "shaderFloat16"},
    {"double", "shaderFloat64"},
    {"int16", "shaderInt16"},
    {"int64", "shaderInt64"},
    {"bfloat16", "shaderBFloat16Type"},
    {"fp8", "shaderFloat8"},
    {"atomic-half", "shaderBufferFloat16Atomics"},
    {"atomic-float", "shaderBufferFloat32Atomics"},
    {"atomic-int64", "shaderBufferInt64Atomics"},
    {"wave-ops", "VK_SUBGROUP_FEATURE_BALLOT_BIT"},
    {"realtime-clock", "shaderDeviceClock"},
    {"has-ptr", "bufferDeviceAddress"},
    {"shader-resource-min-lod", "shaderResourceMinLod"},
    {"cooperative-vector", "cooperativeVector"},
    {"cooperative-matrix", "cooperativeMatrix"},
    {"cooperative-matrix-2", "VK_NV_cooperative_matrix2"},
    {"cooperative-matrix-block-loads", "cooperativeMatrixBlockLoads"},
    {"cooperative-matrix-conversions", "cooperativeMatrixConversions"},
    {"cooperative-matrix-per-element-operations", "cooperativeMatrixPerElementOperations"},
    {"cooperative-matrix-reductions", "cooperativeMatrixReductions"},
    {"cooperative-matrix-tensor-addressing", "cooperativeMatrixTensorAddressing"},
    {"bindless"},
    {"parameter-block"},
    {"combined-texture-sampler"},
    {"hardware-device"},
    {"software-device"},
});

}  // namespace

void require_features(std::span<const std::string> names, const DeviceInfo& device) {
    std::vector<std::string> lacking;
    for (const std::string& name : names) {
        // Shader models are ignored: making the kernel checks what the compiled code really needs.
        if (name.starts_with("sm_")) continue;
        const auto feature = std::ranges::find(features, name, &Feature::name);
        if (feature == features.end()) {
            std::vector<std::string> known;
            known.reserve(features.size());
            for (const Feature& other : features) known.emplace_back(other.name);
            throw Error(
                cat("pumice has no feature '", excerpt(name), "'.", text::suggestion(name, known)));
        }
        if (name == (device.kind == DeviceKind::cpu ? "hardware-device" : "software-device")) {
            lacking.push_back(name);
        } else if (!feature->vulkan_name.empty() && !device.has(feature->vulkan_name)) {
            lacking.push_back(cat(name, " (", feature->vulkan_name, ")"));
        }
    }
    if (!lacking.empty()) throw FeatureError(cat(device.name, " lacks ", text::join(lacking), "."));
}

}  // namespace pumice::testfile
