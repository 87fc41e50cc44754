#pragma once

#include <functional>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "compile/functions.hpp"

namespace pumice::compile::wgsl {

/// Makes the Type that has an index in naga's description of a shader.
using TypeReader = std::function<TypePtr(const nlohmann::json& index)>;

/// Finds a function among the signatures from rust/src/wgsl/functions.rs. WGSL has no overloads, so
/// the result has at most one declaration.
Overloads find_function(const nlohmann::json& signatures, std::string_view name,
                        const TypeReader& read_type);

}  // namespace pumice::compile::wgsl
