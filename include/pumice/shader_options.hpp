#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace pumice {

enum class Language : std::uint8_t { wgsl, glsl, slang, hlsl, spirv };
std::string_view name_of(Language language);
/// The language of this name, in any case. An Error that lists the names if there is none.
Language language_named(std::string_view name);

struct ShaderOptions {
    /// Found from the file's extension, or the text, if not given.
    std::optional<Language> language{};
    std::map<std::string, std::string> defines{};
    /// Searched after the folder of the including file.
    std::vector<std::filesystem::path> include_dirs{};
    /// What messages call a shader that is given as text.
    std::string name{};
};

}  // namespace pumice
