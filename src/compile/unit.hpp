#pragma once

// The compile layer's interface, which is the same for every language. Compiling has two stages:
//
//     source text --from_source, from_file--> Unit --program(Request)--> spirv::Program
//
// The first runs when a Shader is loaded. It needs no device, reports errors in the source, and
// reflects the Interface. The second runs when a Kernel is built, once the entry point, the
// constants and the device are known. Both use the disk cache (cached_unit.hpp), so a shader that
// was seen before starts no compiler. languages.hpp lists the front ends, and says how to add one.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "compile/functions.hpp"
#include "compile/source.hpp"
#include "pumice/interface.hpp"
#include "pumice/shader_options.hpp"
#include "spirv/ir/versions.hpp"
#include "spirv/link/program.hpp"
#include "spirv/link/unsized_arrays.hpp"

namespace pumice::compile {

/// The properties of the device and of the kernel that affect the generated code.
struct Target {
    /// The newest SPIR-V version that the device accepts, encoded as in a module's header.
    std::uint32_t spirv_version = spirv::version_1_6;
    /// Whether the device makes out-of-bounds buffer reads give zero, and drops such writes.
    bool robust_buffers = false;
    /// Whether the device does the same for images.
    bool robust_images = false;
    /// Whether the device supports shaderZeroInitializeWorkgroupMemory.
    bool zeroes_workgroup_memory = false;
    /// Whether the program is for checked mode. It then needs line information, and must not have
    /// the compiler's own bounds checks, which would hide faults.
    bool checked = false;
    /// Whether the device supports shaderIntegerDotProduct, shaderInt8 and storageInputOutput16.
    /// WGSL's built-in functions and varyings do without them if it does not.
    bool integer_dot_product = true, int8 = true, varyings_16_bit = true;
    /// Whether the device supports scalarBlockLayout.
    bool scalar_layout = true;
    spirv::DescriptorLimits descriptors{};
};

/// The choices that select one Program from a Unit.
struct Request {
    /// The entry point's name, which may be empty if there is only one for `stage`.
    std::string entry{};
    Stage stage = Stage::compute;
    Record constants{};
    Target target{};
};

/// A successfully compiled shader, which is what a Shader holds. Each front end has a subclass. It
/// is thread-safe.
class Unit {
public:
    explicit Unit(Source source) : source_(std::move(source)) {}
    virtual ~Unit() = default;

    const Source& source() const { return source_; }
    const std::string& name() const { return source_.name; }
    Language language() const { return source_.language; }
    /// Returns the shader's reflection, with constants at their defaults and the uses of all entry
    /// points combined.
    virtual const Interface& interface() const = 0;

    /// Generates the Program for one entry point. An unknown entry point or constant is a
    /// BindingError that lists the valid ones.
    virtual spirv::Program program(const Request& request) const = 0;
    /// Returns SPIR-V with the source's own sets and bindings, for `Shader::spirv`.
    virtual std::vector<std::uint32_t> module(std::string_view entry,
                                              const Record& constants) const = 0;
    /// Describes the plain functions of one name. SPIR-V has none, and throws a BindingError.
    virtual Overloads functions(const FunctionQuery& query) const;

private:
    Source source_;
};

/// Compiles source text, or the bytes of a SPIR-V module. Throws CompileError if it has errors.
std::shared_ptr<const Unit> from_source(std::string_view source, const ShaderOptions& options);
/// Compiles a file. Its extension gives the language, unless the options do.
std::shared_ptr<const Unit> from_file(const std::filesystem::path& path,
                                      const ShaderOptions& options);
/// Compiles a Unit's source again, from the same files, with this `Source::wrapper`.
std::shared_ptr<const Unit> with_wrapper(const Unit& unit, std::string wrapper);

}  // namespace pumice::compile
