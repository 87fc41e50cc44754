#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "layout/pixels/formats.hpp"
#include "pumice/texture.hpp"
#include "pumice/value.hpp"
#include "runtime/resources/resource_state.hpp"
#include "vulkan/memory/sampler.hpp"

namespace pumice::runtime {

/// What a Sampler handle refers to: a Vulkan sampler, and the options that it was made with.
class SamplerState final : public ResourceState {
public:
    explicit SamplerState(const SamplerOptions& options)
        : options(options), sampler(std::make_shared<vulkan::Sampler>(options)) {}

    const std::shared_ptr<vulkan::Context>& context() const override { return sampler->context(); }
    std::string_view noun() const override { return "a Sampler"; }

    const SamplerOptions options;
    const std::shared_ptr<vulkan::Sampler> sampler;
};

inline const SamplerState& state_of(const Sampler& sampler) {
    return static_cast<const SamplerState&>(*sampler.state());
}

/// Returns the Sampler that `value` holds, if it holds one.
std::optional<Sampler> sampler_in(const Value& value);

/// Returns the sampler options for a texture that the user gave no sampler. They filter linearly if
/// the device can do so for this format.
SamplerOptions default_sampler(const layout::Format& format, const Device& device);

}  // namespace pumice::runtime
