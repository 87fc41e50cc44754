// The members of Shader that deal with its source files: `dependencies`, and serialization.

#include <algorithm>

#include "compile/archive.hpp"
#include "compile/cached_unit.hpp"
#include "pumice/shader.hpp"

namespace pumice {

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

std::string Shader::serialize() const {
    return compile::with_format_header("shader", compile::to_bytes(unit_->source()));
}

Shader Shader::deserialize(std::string_view bytes) {
    const std::string_view body = compile::without_format_header("shader", bytes);
    return Shader(compile::compile_cached(compile::from_bytes<compile::Source>(body)));
}

}  // namespace pumice
