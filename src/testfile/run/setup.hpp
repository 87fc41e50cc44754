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
#include "testfile/check/dump.hpp"
#include "testfile/parse/inputs.hpp"
#include "testfile/run/places.hpp"

namespace pumice::testfile {

/// Marks the inputs that set specialization constants, and returns their values.
Record take_constants(std::vector<Input>& inputs, const Interface& interface);

class Setup {
public:
    /// What the inputs leave out is zero. An input that does not fit is an Error with its place.
    Setup(const TestFile& file, const std::vector<Input>& inputs, Kernel kernel);

    /// The outputs as they are now.
    Dump dump(bool typed) const;

private:
    /// What a parameter gets: a resource, or else bytes.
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

    void assign(const Place& place, const Input& input);
    void assign_children(Place place, const Input& input);
    void assign_object(const Place& place, const Input& input);
    void assign_buffer(const Place& place, const Input& input);
    void assign_resource(const Place& place, const Input& input);
    /// For a place that is neither data nor a resource: an Error, unless it is empty.
    void refuse_group(const Place& place) const;
    /// Of a parameter and those that share its binding.
    TypePtr largest_type(std::size_t index) const;
    /// Whether the code uses it, or another at its binding.
    bool is_seen(std::size_t index) const;
    bool has_input(std::size_t index) const;
    bool alias_has_input(std::size_t index) const;
    void write(const Place& place, std::span<const std::byte> bytes);
    void bind(std::size_t index);
    Buffer make_buffer(std::span<const std::byte> bytes, const TypePtr& type);
    TypePtr dumped_scalar(const Parameter& parameter) const;

    Kernel kernel_;
    Places places_;
    std::vector<Contents> contents_;
    std::vector<Output> outputs_;
    /// Those that shaders reach by address must be kept alive here.
    std::vector<Buffer> buffers_;
    std::map<std::string, Buffer> named_;
    std::uint32_t line_ = 0;
};

}  // namespace pumice::testfile
