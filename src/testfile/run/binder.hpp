#pragma once

// Binds a test's inputs to a kernel, and dumps its outputs.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "pumice/kernel.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "testfile/check/dump.hpp"
#include "testfile/parse/inputs.hpp"
#include "testfile/run/targets.hpp"

namespace pumice::testfile {

/// Finds the inputs that set specialization constants, changes their kind to `constant`, and
/// returns their values.
Record extract_constants(std::vector<Input>& inputs, const Interface& interface);

/// A Binder makes the buffers, textures and samplers of one test, binds them to its kernel, and
/// keeps them alive until the outputs have been dumped.
class Binder {
public:
    /// Binds the inputs, and zeros for whatever they leave out. An input that does not fit the
    /// shader is an Error that gives its file and line.
    Binder(const TestFile& file, const std::vector<Input>& inputs, Kernel kernel);

    /// Reads back the `out` buffers, as values of their own types if `typed`, or else as words.
    Dump dump(bool typed) const;

private:
    /// Contents is what the inputs have given one parameter: a resource, or else plain bytes.
    struct Contents {
        std::optional<Resource> resource;
        std::vector<std::byte> bytes;
    };
    struct Output {
        std::string name;
        std::optional<Buffer> buffer;
        std::uint64_t size = 0;
        std::optional<std::size_t> parameter;
    };

    void assign(const Target& target, const Input& input);
    void assign_children(Target target, const Input& input);
    void assign_object(const Target& target, const Input& input);
    void assign_buffer(const Target& target, const Input& input);
    void assign_resource(const Target& target, const Input& input);
    /// Throws an Error if the target is a struct or array of resources, which no single input can
    /// set.
    void reject_resource_group(const Target& target) const;
    /// Returns the largest type among a parameter and its aliases, the parameters that share its
    /// binding.
    TypePtr largest_type(std::size_t index) const;
    /// Returns whether the entry point uses a parameter, or the parameter has an alias.
    bool is_used_or_aliased(std::size_t index) const;
    bool has_input(std::size_t index) const;
    bool alias_has_input(std::size_t index) const;
    /// Copies plain data into the block that holds the target.
    void write(const Target& target, std::span<const std::byte> bytes);
    void bind(std::size_t index);
    Buffer make_buffer(std::span<const std::byte> bytes, const TypePtr& type);
    /// Returns the scalar type in which a parameter's contents are printed, or null if they are
    /// printed as raw 32-bit words.
    TypePtr dumped_scalar(const Parameter& parameter) const;
    const runtime::Signature& signature() const { return *kernel_.state()->executable->signature; }

    Kernel kernel_;
    TargetFinder targets_;
    std::vector<Contents> contents_;
    std::vector<Output> outputs_;
    /// Every buffer that was made. The kernel does not keep alive one that it reaches by address.
    std::vector<Buffer> buffers_;
    /// The buffers by path, for later inputs that hold their addresses.
    std::map<std::string, Buffer> named_;
    /// The line of the input being assigned, for messages.
    std::uint32_t line_ = 0;
};

}  // namespace pumice::testfile
