#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/error.hpp"
#include "support/text.hpp"

namespace pumice {

/// Returns the position of `name` in `names`, the values that an option accepts. If it is not
/// there, throws a BindingError that starts with `option`, suggests a close name and lists them
/// all.
template <class Names>
std::size_t index_of_choice(std::string_view option, std::string_view name, const Names& names) {
    const auto found = std::ranges::find(names, name);
    if (found != names.end()) return std::distance(names.begin(), found);
    const std::vector<std::string> known(names.begin(), names.end());
    throw BindingError(text::cat(option, " cannot be '", name, "'.", text::suggestion(name, known),
                                 " It is one of: ", text::join(known), "."));
}

}  // namespace pumice
