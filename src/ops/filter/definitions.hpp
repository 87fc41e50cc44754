#pragma once

// Checks the arguments of each filter, and turns them into passes by SciPy's definitions.

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "ops/filter/pass.hpp"
#include "pumice/filters.hpp"

namespace pumice::ops::filter {

/// A Subject is what a filter's definition needs to know of its input and its result.
struct Subject {
    /// The function's name and the input's description, for messages.
    std::string_view operation;
    std::string description;
    /// The user's axes are the array's `axis_count` axes from `first_axis` on. Only a Texture has
    /// others, for its layers and channels.
    std::size_t first_axis = 0, axis_count = 0;
    Scalar type{}, result{};
};

/// Each of these returns no pass if the result is a plain copy.
std::vector<Pass> passes_of(const Gaussian& kernel, const FilterOptions& options,
                            const Subject& subject);
std::vector<Pass> passes_of(const Convolution& kernel, const FilterOptions& options,
                            const Subject& subject);
std::vector<Pass> passes_of(const MedianWindow& window, const FilterOptions& options,
                            const Subject& subject);

}  // namespace pumice::ops::filter
