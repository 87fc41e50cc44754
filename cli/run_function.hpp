#pragma once

// `pumice run --function`: maps a plain function of the shader over data files.

#include <string>
#include <vector>

#include "collector.hpp"
#include "options.hpp"
#include "profiling.hpp"

namespace pumice::cli {

/// Calls the function `name`. Each of the `inputs` and of the values of --set is an argument, or
/// one of the shader's own resources. The result is saved under the name "return".
void run_function(const std::string& name, const KernelArguments& kernel,
                  const std::vector<Assignment>& inputs, const OutputArguments& outputs,
                  ProfileArgument& profile);

}  // namespace pumice::cli
