#pragma once

// The one interface behind which every language is compiled.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "compile/source.hpp"
#include "pumice/interface.hpp"
#include "pumice/shader_options.hpp"
#include "spirv/ir/versions.hpp"
#include "spirv/link/program.hpp"

namespace pumice::compile {

/// What the generated code may count on from the device.
struct Target {
    /// The newest version of SPIR-V that it takes, as in a module's header.
    std::uint32_t spirv_version = spirv::version_1_6;
    /// Out-of-bounds reads give zero and such writes are dropped.
    bool robust_buffers = false;
    bool robust_images = false;
    /// It can zero workgroup memory by itself.
    bool zeroes_workgroup_memory = false;
    /// Checked mode will guard each index, and wants the source's lines and no other guard.
    bool checked = false;
};

struct Request {
    /// Empty for the only entry point of `stage`.
    std::string entry{};
    Stage stage = Stage::compute;
    Record constants{};
    Target target{};
};

/// A shader that has compiled. Any thread may use it.
class Unit {
public:
    explicit Unit(Source source) : source_(std::move(source)) {}
    virtual ~Unit() = default;

    const Source& source() const { return source_; }
    const std::string& name() const { return source_.name; }
    Language language() const { return source_.language; }
    /// With the constants at their defaults, and the uses of all entry points together.
    virtual const Interface& interface() const = 0;

    /// A wrong entry point or constant is a BindingError that lists those there are.
    virtual spirv::Program program(const Request& request) const = 0;
    /// See Shader::spirv.
    virtual std::vector<std::uint32_t> module(std::string_view entry,
                                              const Record& constants) const = 0;

private:
    Source source_;
};

/// `source` is text, or the bytes of a SPIR-V module. A fault in it is a CompileError.
std::shared_ptr<const Unit> from_source(std::string_view source, const ShaderOptions& options);
std::shared_ptr<const Unit> from_file(const std::filesystem::path& path,
                                      const ShaderOptions& options);

}  // namespace pumice::compile
