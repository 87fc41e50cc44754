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
/// Returns the language with this name, ignoring case. Throws an Error that lists the valid names
/// if there is none.
PUMICE_API Language language_named(std::string_view name);

/// Options that apply only to Slang and HLSL.
struct SlangOptions {
    /// Arguments as slangc takes them: {"-fvk-use-scalar-layout", "-profile", "sm_6_6"}.
    std::vector<std::string> arguments{};
    /// The functions to compile. Give a generic one with its arguments, as in "scale<float, 4>". If
    /// empty, all functions marked `[shader(...)]` or `[numthreads(...)]` are compiled.
    std::vector<std::string> entry_points{};
    /// Types for the global `type_param`s and parameters of interface type, in order.
    std::vector<std::string> specialize{};
    /// Types for the entry points' generic parameters and parameters of interface type, in order.
    std::vector<std::string> specialize_entry{};
    /// Types to link for dynamic dispatch, each as "Type:Interface" or "Type:Interface=id".
    std::vector<std::string> conformances{};
};

struct ShaderOptions {
    /// If not given, the language is detected from the file's extension or from the text.
    std::optional<Language> language{};
    std::map<std::string, std::string> defines{};
    /// Folders to search for included files, after the folder of the including file.
    std::vector<std::filesystem::path> include_dirs{};
    /// The name that messages use for a shader that is given as text.
    std::string name{};
    SlangOptions slang{};
    /// Files to include that are not on disk, as a map from name to text. They are found as if they
    /// lay beside the shader.
    std::map<std::string, std::string> includes{};
};

}  // namespace pumice
