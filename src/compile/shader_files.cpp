// The members of Shader that deal with its source files: `dependencies`, and serialization.

#include <algorithm>

#include "compile/archive.hpp"
#include "compile/cached_unit.hpp"
#include "platform/filesystem.hpp"
#include "pumice/shader.hpp"

namespace pumice {

std::vector<fs::path> Shader::dependencies() const {
    const compile::Source& source = unit_->source();
    std::vector<fs::path> paths;
    const auto add = [&](const fs::path& path) {
        const fs::path normal = fs::normal(path);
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
