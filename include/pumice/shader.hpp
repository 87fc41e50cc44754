#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/buffer.hpp"
#include "pumice/export.hpp"
#include "pumice/interface.hpp"
#include "pumice/shader_options.hpp"

namespace pumice {

namespace compile {
class Unit;
}
class Function;
struct FunctionOptions;

/// A Shader is a compiled and validated shader. It belongs to no device, and needs none.
class PUMICE_API Shader {
public:
    /// Compiles source text. Unless `options` names the language, text with `#version` is GLSL,
    /// text with `[numthreads` or `[shader(` is Slang, and any other text is WGSL.
    explicit Shader(std::string_view source, const ShaderOptions& options = {});
    explicit Shader(std::span<const std::uint32_t> spirv);
    /// Compiles a file, in the language that its extension implies. Includes are found beside the
    /// including file.
    static Shader load(const std::filesystem::path& path, const ShaderOptions& options = {});

    /// Returns the name that messages use for the shader: the file's path, or a placeholder.
    const std::string& name() const;
    Language language() const;
    const Interface& interface() const;

    /// Returns the layout of a block or of a member, given any name that would bind it.
    Layout layout(std::string_view name) const;
    /// Makes a Buffer with the layout of the block called `name`. See Buffer::with_layout.
    Buffer buffer(std::string_view name, const std::optional<Value>& value = {},
                  std::optional<std::uint64_t> count = {}, const Device& device = {}) const;

    /// Returns a plain function of the source, to map over arrays. See pumice/function.hpp.
    Function function(std::string_view name) const;
    Function function(std::string_view name, const FunctionOptions& options) const;

    /// Returns a SPIR-V module for other Vulkan programs, with the sets and bindings of the source.
    /// With no `entry` the module holds every entry point.
    std::vector<std::uint32_t> spirv(std::string_view entry = {},
                                     const Record& constants = {}) const;

    /// Returns the files that the shader was compiled from: its own file, if it has one, then the
    /// files that it includes.
    std::vector<std::filesystem::path> dependencies() const;

    /// Returns the source, the options and the text of every included file as bytes, from which
    /// `deserialize` compiles the same shader on a machine that has none of the files.
    std::string serialize() const;
    static Shader deserialize(std::string_view bytes);

    /// For pumice's internal use.
    const std::shared_ptr<const compile::Unit>& unit() const { return unit_; }
    explicit Shader(std::shared_ptr<const compile::Unit> unit) : unit_(std::move(unit)) {}

private:
    std::shared_ptr<const compile::Unit> unit_;
};

}  // namespace pumice
