#pragma once

// Parses the `//TEST_INPUT` lines of a file.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "pumice/interface.hpp"
#include "pumice/shader_options.hpp"
#include "testfile/parse/test_file.hpp"

namespace pumice::testfile {

/// The most bytes that all of a file's buffers and textures may take together.
constexpr std::uint64_t max_input_bytes = std::uint64_t{256} << 20;
constexpr std::uint32_t max_inputs = 1U << 16;
constexpr std::uint32_t max_input_depth = 64;

struct TextureInput {
    enum class Content : std::uint8_t { zero, one, chessboard, gradient };

    Dimension dimension = Dimension::d2;
    std::uint32_t size = 4;
    /// The number of mip levels, or 0 for the full chain.
    std::uint32_t mips = 0;
    /// The number of array layers, or 0 if the texture is not an array.
    std::uint32_t layers = 0;
    std::uint32_t samples = 1;
    Content content = Content::one;
    bool depth = false;
};

struct SamplerInput {
    bool nearest = false;
    bool compare = false;
};

/// An Input is one parsed value of an input line. Structs, arrays and objects make it a tree.
struct Input {
    enum class Kind : std::uint8_t {
        data,      ///< A number, `cbuffer(...)` or `uniform(...)`.
        buffer,    ///< `ubuffer(...)`
        resource,  ///< A texture, a sampler, or both.
        fields,    ///< `{a, b}`
        elements,  ///< `[a, b]`
        object,    ///< `new Type VALUE`, with one child.
        constant,  ///< Data that has been found to set a specialization constant.
    };

    Kind kind = Kind::data;
    std::uint32_t line = 0;
    /// The field or path that it sets. If this is empty, the input is matched by its position.
    std::string name{};
    /// Whether it is marked `out`, to be dumped after the dispatch.
    bool out = false;

    /// The contents of plain data or of a buffer.
    std::vector<std::byte> bytes{};
    /// For a single number, its 64-bit encoding, which is used if it sets a 64-bit scalar.
    std::optional<std::uint64_t> wide{};
    /// The offsets in `bytes` that get a device address, each with the name of the buffer.
    std::vector<std::pair<std::size_t, std::string>> addresses{};
    /// The initial count of an append or consume buffer.
    std::optional<std::uint32_t> counter{};
    /// The format of a texture or a texel buffer, as Slang's runner spells it.
    std::string format{};
    std::optional<TextureInput> texture{};
    std::optional<SamplerInput> sampler{};

    /// The `Type` of `new Type VALUE`.
    std::string type_name{};
    std::vector<Input> children{};
};

struct Inputs {
    std::vector<Input> values;
    /// The specialization arguments and type conformances that the lines give.
    SlangOptions slang;
};

/// Parses the file's input lines. A malformed one is an Error that gives its file and line.
Inputs parse_inputs(const TestFile& file, std::uint64_t byte_limit = max_input_bytes);

}  // namespace pumice::testfile
