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

/// A compiled and validated shader. It belongs to no device, and needs none.
class PUMICE_API Shader {
public:
    /// Unless `options` says otherwise, text with `#version` is GLSL, text with `[numthreads` or
    /// `[shader(` is Slang, and any other is WGSL.
    explicit Shader(std::string_view source, const ShaderOptions& options = {});
    explicit Shader(std::span<const std::uint32_t> spirv);
    /// The language is that of the file's extension. Includes are found beside the including file.
    static Shader load(const std::filesystem::path& path, const ShaderOptions& options = {});

    /// What messages call it: the file's path, or a stand-in.
    const std::string& name() const;
    Language language() const;
    const Interface& interface() const;

    /// The layout of a block, or of a member, by any name that would bind it.
    Layout layout(std::string_view name) const;
    /// A Buffer laid out as that block. See Buffer::with_layout.
    Buffer buffer(std::string_view name, const std::optional<Value>& value = {},
                  std::optional<std::uint64_t> count = {}, const Device& device = {}) const;

    /// A module for other Vulkan programs, with the sets and bindings of the source. With no
    /// `entry` it holds every entry point.
    std::vector<std::uint32_t> spirv(std::string_view entry = {},
                                     const Record& constants = {}) const;

    /// The files that it was made from: its own, if it has one, then those that it includes.
    std::vector<std::filesystem::path> dependencies() const;

    /// The source, the options and the text of every included file, as bytes from which
    /// `deserialize` compiles the same shader on a machine that has none of the files.
    std::string serialize() const;
    static Shader deserialize(std::string_view bytes);

    /// For pumice's own layers.
    const std::shared_ptr<const compile::Unit>& unit() const { return unit_; }
    explicit Shader(std::shared_ptr<const compile::Unit> unit) : unit_(std::move(unit)) {}

private:
    std::shared_ptr<const compile::Unit> unit_;
};

}  // namespace pumice
