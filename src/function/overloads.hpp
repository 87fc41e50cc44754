#pragma once

// Pairs a call's arguments with parameters, and chooses among overloads.

#include <span>
#include <string>
#include <vector>

#include "function/callable.hpp"
#include "pumice/value.hpp"

namespace pumice::function {

/// An Invocation is a Callable with a value for each of its parameters. The value is null for an
/// `out` parameter that is left out. Parameters that take their defaults are not listed.
struct Invocation {
    const Callable* callable = nullptr;
    std::vector<const Value*> arguments{};
    /// The array for the result, or null if a new one is wanted.
    const Value* out = nullptr;
};

/// The arguments of a call, as they were given.
struct GivenArguments {
    const List& positional;
    const Record& named;
    const Value* out = nullptr;
};

/// Returns the Invocation of the candidate that fits best. That is the one which turns the fewest
/// integers into floats, then takes the most axes as its own, then converts least.
///
/// Throws a TypeError if several fit equally, or none does. If there is only one candidate, the
/// arguments' types and shapes are left for operands.hpp to check, which has more to say.
Invocation choose_overload(std::span<const Callable* const> candidates,
                           const GivenArguments& given);

}  // namespace pumice::function
