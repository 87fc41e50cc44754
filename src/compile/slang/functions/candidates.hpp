#pragma once

// The types that a type parameter may stand for, given the data that a call has for it.

#include <cstddef>
#include <string>
#include <vector>

#include "compile/functions.hpp"
#include "compile/slang/functions/lookup.hpp"

namespace pumice::compile {

/// A Candidate is a type that a type parameter may stand for.
struct Candidate {
    std::string name;
    /// The number of an argument's last axes that one value of the type takes.
    std::size_t rank = 0;
    bool is_struct = false;
};

/// Returns the members of an argument, whether it is a Record or an array of structs. Their shapes
/// start with the argument's. The elements of each are scalars or structs.
std::vector<ArgumentType> members_of(const ArgumentType& argument);

/// Returns the candidates for a type parameter that all of `data` must fit, the best first. Unless
/// `may_take_axes`, they are scalars or structs.
std::vector<Candidate> candidates_for(const SlangScope& scope,
                                      const std::vector<ArgumentType>& data, bool may_take_axes);

/// Returns a candidate for the type of that name, which may be one that does not exist.
Candidate candidate_named(const SlangScope& scope, const std::string& name);

}  // namespace pumice::compile
