#pragma once

// Chooses the generic arguments of a function from the arguments of a call.
//
// Slang's own inference needs a Slang type for each argument, and an array has several: 5 x 3
// floats are fifteen `float`s, five `float3`s or one `float[3][5]`. So each type parameter gets a
// list of candidates, the simplest first, and each value parameter the length of the axis that it
// stands for. The first choice is taken that Slang finds to meet the constraints, and that leaves
// leading axes which broadcast.

#include <string>
#include <vector>

#include "compile/functions.hpp"
#include "compile/slang/functions/lookup.hpp"

namespace pumice::compile {

struct Specializations {
    /// There are several if an argument has the members of more than one struct.
    std::vector<Callee> callees{};
    /// If there are none, sentences that say why and what to do.
    std::string failure{};
};

/// Returns whether a name leaves any of a generic function's parameters open.
bool needs_arguments(slang::FunctionReflection* generic, const FunctionName& name);

/// Specializes a generic function. The first generic arguments may be given in its name.
Specializations specialize(const SlangScope& scope, slang::FunctionReflection* generic,
                           const FunctionName& name, const std::vector<ArgumentType>& arguments);

}  // namespace pumice::compile
