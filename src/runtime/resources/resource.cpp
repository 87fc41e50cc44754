#include "pumice/resource.hpp"

#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/resources/sampler_state.hpp"
#include "runtime/resources/texture_state.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

/// Returns the Vulkan object behind a resource, which holds its debug name.
vulkan::TrackedResource& object_of(const runtime::ResourceState& state) {
    if (const auto* buffer = dynamic_cast<const runtime::BufferState*>(&state))
        return *buffer->memory;
    if (const auto* sampler = dynamic_cast<const runtime::SamplerState*>(&state))
        return *sampler->sampler;
    if (const auto* texture = dynamic_cast<const runtime::TextureState*>(&state))
        return texture->image ? *texture->image : object_of(*texture->buffer->state());
    throw Error(text::cat("Only pumice's own resources have names, and not ", state.noun(), "."));
}

}  // namespace

std::string Resource::name() const { return object_of(*state_).name(); }
void Resource::set_name(std::string_view name) const { object_of(*state_).set_name(name); }

}  // namespace pumice
