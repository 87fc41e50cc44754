#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/export.hpp"

namespace pumice {

enum class Language : std::uint8_t { wgsl, glsl, slang, hlsl, spirv };
PUMICE_API std::string_view name_of(Language language);
/// The language of this name, in any case. An Error that lists the names if there is none.
PUMICE_API Language language_named(std::string_view name);

/// What only Slang and HLSL take.
struct SlangOptions {
    /// As for slangc: {"-fvk-use-scalar-layout", "-profile", "sm_6_6"}.
    std::vector<std::string> arguments{};
    /// The functions to compile; a generic one with its arguments, as "scale<float, 4>". If empty,
    /// all that are marked `[shader(...)]` or `[numthreads(...)]`.
    std::vector<std::string> entry_points{};
    /// Types for the global `type_param`s and parameters of interface type, in order.
    std::vector<std::string> specialize{};
    /// The same for the entry points' generic parameters, and parameters of interface type.
    std::vector<std::string> specialize_entry{};
    /// Types to link for dynamic dispatch, each as "Type:Interface" or "Type:Interface=id".
    std::vector<std::string> conformances{};
};

struct ShaderOptions {
    /// Found from the file's extension, or the text, if not given.
    std::optional<Language> language{};
    std::map<std::string, std::string> defines{};
    /// Searched after the folder of the including file.
    std::vector<std::filesystem::path> include_dirs{};
    /// What messages call a shader that is given as text.
    std::string name{};
    SlangOptions slang{};
    /// Files to include that are not on disk, as text by name. They seem to lie beside the shader.
    std::map<std::string, std::string> includes{};
};

}  // namespace pumice
