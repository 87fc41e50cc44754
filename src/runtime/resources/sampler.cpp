// Sampler, and the names of the options of samplers and textures.

#include <array>
#include <cstddef>

#include "runtime/resources/sampler_state.hpp"
#include "support/choices.hpp"
#include "support/text.hpp"
#include "vulkan/memory/image.hpp"

namespace pumice {
namespace {

// Each list is in the order of its enumeration.
constexpr std::array filters{"nearest", "linear"};
constexpr std::array wraps{"clamp", "repeat", "mirror", "border"};
constexpr std::array compares{"never",   "less",      "equal",         "less_equal",
                              "greater", "not_equal", "greater_equal", "always"};
constexpr std::array dimensions{"1d", "2d", "3d", "cube", "buffer"};

}  // namespace

std::string_view name_of(Filter filter) { return filters.at(static_cast<std::size_t>(filter)); }
std::string_view name_of(Wrap wrap) { return wraps.at(static_cast<std::size_t>(wrap)); }
std::string_view name_of(Compare compare) { return compares.at(static_cast<std::size_t>(compare)); }
std::string_view name_of(Dimension dimension) {
    return dimensions.at(static_cast<std::size_t>(dimension));
}

Filter filter_named(std::string_view name) {
    return static_cast<Filter>(index_of_choice("The filter", text::lower(name), filters));
}

Wrap wrap_named(std::string_view name) {
    return static_cast<Wrap>(index_of_choice("The wrap mode", text::lower(name), wraps));
}

Compare compare_named(std::string_view name) {
    return static_cast<Compare>(index_of_choice("The comparison", text::lower(name), compares));
}

Dimension dimension_named(std::string_view name) {
    return static_cast<Dimension>(index_of_choice("The dimension", text::lower(name), dimensions));
}

Sampler::Sampler(const SamplerOptions& options)
    : Resource(std::make_shared<runtime::SamplerState>(options)) {}

std::optional<Sampler> Sampler::from(const Resource& resource) {
    if (dynamic_cast<runtime::SamplerState*>(resource.state().get()) == nullptr) return {};
    return Sampler(resource.state());
}

const SamplerOptions& Sampler::options() const { return runtime::state_of(*this).options; }

namespace runtime {

std::optional<Sampler> sampler_in(const Value& value) {
    const auto* resource = value.get_if<Resource>();
    return resource != nullptr ? Sampler::from(*resource) : std::nullopt;
}

SamplerOptions default_sampler(const layout::Format& format, const Device& device) {
    const bool linear =
        vulkan::supports(*device.context(), format.name, vulkan::FormatUse::filtered);
    return {.filter = linear ? Filter::linear : Filter::nearest, .device = device};
}

}  // namespace runtime
}  // namespace pumice
