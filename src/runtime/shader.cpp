#include "pumice/shader.hpp"

#include "compile/unit.hpp"
#include "runtime/names.hpp"

namespace pumice {

Shader::Shader(std::string_view source, const ShaderOptions& options)
    : unit_(compile::from_source(source, options)) {}

Shader::Shader(std::span<const std::uint32_t> spirv)
    : Shader({reinterpret_cast<const char*>(spirv.data()), spirv.size_bytes()},
             {.language = Language::spirv}) {}

Shader Shader::load(const std::filesystem::path& path, const ShaderOptions& options) {
    return Shader(compile::from_file(path, options));
}

const std::string& Shader::name() const { return unit_->name(); }
Language Shader::language() const { return unit_->language(); }
const Interface& Shader::interface() const { return unit_->interface(); }

Layout Shader::layout(std::string_view name) const {
    return runtime::Names(this->name(), interface().parameters).layout(name);
}

Buffer Shader::buffer(std::string_view name, const std::optional<Value>& value,
                      std::optional<std::uint64_t> count, const Device& device) const {
    return Buffer::with_layout(layout(name), value, count, device);
}

std::vector<std::uint32_t> Shader::spirv(std::string_view entry, const Record& constants) const {
    return unit_->module(entry, constants);
}

}  // namespace pumice
