// Sampler, and the names of the options of samplers and textures.

#include <algorithm>
#include <array>
#include <span>

#include "pumice/error.hpp"
#include "runtime/resources/texture_state.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

constexpr std::array filters{"nearest", "linear"};
constexpr std::array wraps{"clamp", "repeat", "mirror", "border"};
constexpr std::array compares{"never",   "less",      "equal",         "less_equal",
                              "greater", "not_equal", "greater_equal", "always"};
constexpr std::array dimensions{"1d", "2d", "3d", "cube", "buffer"};

std::ptrdiff_t position_of(std::string_view name, std::span<const char* const> names,
                           std::string_view noun) {
    const std::vector<std::string> known(names.begin(), names.end());
    const auto found = std::ranges::find(known, text::lower(name));
    if (found != known.end()) return found - known.begin();
    throw BindingError(text::cat("There is no ", noun, " '", name, "'.",
                                 text::suggestion(name, known),
                                 "\n  There are: ", text::join(known)));
}

}  // namespace

std::string_view name_of(Filter filter) { return filters.at(static_cast<std::size_t>(filter)); }
std::string_view name_of(Wrap wrap) { return wraps.at(static_cast<std::size_t>(wrap)); }
std::string_view name_of(Compare compare) { return compares.at(static_cast<std::size_t>(compare)); }
std::string_view name_of(Dimension dimension) {
    return dimensions.at(static_cast<std::size_t>(dimension));
}

Filter filter_named(std::string_view name) {
    return static_cast<Filter>(position_of(name, filters, "filter"));
}

Wrap wrap_named(std::string_view name) {
    return static_cast<Wrap>(position_of(name, wraps, "wrap mode"));
}

Compare compare_named(std::string_view name) {
    return static_cast<Compare>(position_of(name, compares, "comparison"));
}

Dimension dimension_named(std::string_view name) {
    return static_cast<Dimension>(position_of(name, dimensions, "dimension"));
}

Sampler::Sampler(const SamplerOptions& options)
    : Resource(std::make_shared<runtime::SamplerState>(options)) {}

std::optional<Sampler> Sampler::from(const Resource& resource) {
    if (dynamic_cast<runtime::SamplerState*>(resource.state().get()) == nullptr) return {};
    return Sampler(resource.state());
}

const SamplerOptions& Sampler::options() const { return runtime::state_of(*this).options; }

}  // namespace pumice
