// What a Shader tells of the files that it was made from.

#include <xxhash.h>

#include <algorithm>

#include "compile/archive.hpp"
#include "compile/cached_unit.hpp"
#include "pumice/error.hpp"
#include "pumice/shader.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

/// The number goes up whenever Source or ShaderOptions changes.
constexpr std::string_view signature = "pumice shader 1\n";

std::string sealed(std::string_view body) {
    return text::cat(signature, XXH3_64bits(body.data(), body.size()), "\n", body);
}

}  // namespace

std::vector<std::filesystem::path> Shader::dependencies() const {
    const compile::Source& source = unit_->source();
    std::vector<std::filesystem::path> paths;
    const auto add = [&](const std::filesystem::path& path) {
        const std::filesystem::path normal = path.lexically_normal();
        if (std::ranges::find(paths, normal) == paths.end()) paths.push_back(normal);
    };
    if (!source.path.empty()) add(source.path);
    for (const auto& [path, content] : source.files->contents()) {
        if (content) add(path);
    }
    return paths;
}

std::string Shader::serialize() const { return sealed(compile::to_bytes(unit_->source())); }

Shader Shader::deserialize(std::string_view bytes) {
    const std::string_view body = bytes.substr(bytes.find('\n', signature.size()) + 1);
    if (bytes != sealed(body)) {
        throw Error(
            "These bytes are not a saved shader, or are damaged, or come from a version of pumice "
            "that saves shaders in another way.");
    }
    return Shader(compile::compile_cached(compile::from_bytes<compile::Source>(body)));
}

}  // namespace pumice
