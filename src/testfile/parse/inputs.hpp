#pragma once

// The `//TEST_INPUT` lines of a file.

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

/// All of a file's buffers and textures together.
constexpr std::uint64_t max_input_bytes = std::uint64_t{256} << 20;
constexpr std::uint32_t max_inputs = 1U << 16;
constexpr std::uint32_t max_input_depth = 64;

struct TextureInput {
    enum class Content : std::uint8_t { zero, one, chessboard, gradient };

    Dimension dimension = Dimension::d2;
    std::uint32_t size = 4;
    /// 0 for all of them.
    std::uint32_t mips = 0;
    std::uint32_t layers = 0;
    std::uint32_t samples = 1;
    Content content = Content::one;
    bool depth = false;
};

struct SamplerInput {
    bool nearest = false;
    bool compare = false;
};

struct Input {
    enum class Kind : std::uint8_t {
        data,
        buffer,
        resource,  ///< A texture, a sampler, or both.
        fields,    ///< `{a, b}`
        elements,  ///< `[a, b]`
        object,    ///< `new Type VALUE`, with one child.
        constant,  ///< Data that has been found to set a specialization constant.
    };

    Kind kind = Kind::data;
    std::uint32_t line = 0;
    /// A field or a path. If empty, the input goes by its position.
    std::string name{};
    bool out = false;

    /// Of data or a buffer.
    std::vector<std::byte> bytes{};
    /// Of a lone number: its bits, should it be for a scalar of 64.
    std::optional<std::uint64_t> wide{};
    /// Places in `bytes` for the device addresses of buffers with these names.
    std::vector<std::pair<std::size_t, std::string>> addresses{};
    std::optional<std::uint32_t> counter{};
    /// Of a texture or a texel buffer, as Slang's runner spells it.
    std::string format{};
    std::optional<TextureInput> texture{};
    std::optional<SamplerInput> sampler{};

    std::string type_name{};
    std::vector<Input> children{};
};

struct Inputs {
    std::vector<Input> values;
    /// With the specialization arguments and conformances that the lines give.
    SlangOptions slang;
};

/// A malformed line is an Error that gives its place.
Inputs inputs_of(const TestFile& file, std::uint64_t byte_limit = max_input_bytes);

}  // namespace pumice::testfile
