#pragma once

// A kernel whose every run shows in its result, and the same on the host.

#include <algorithm>
#include <cstdint>
#include <random>
#include <vector>

#include "pumice/dlpack.hpp"
#include "pumice/pumice.hpp"

namespace pumice {

using Words = std::vector<std::uint32_t>;

inline const Shader& step_shader() {
    static const Shader shader(R"(
        struct Step { scale: u32, add: u32 }
        @group(0) @binding(0) var<uniform> step: Step;
        @group(1) @binding(0) var<storage, read_write> data: array<u32>;
        @compute @workgroup_size(64) fn main(@builtin(global_invocation_id) id: vec3u) {
            if id.x < arrayLength(&data) { data[id.x] = data[id.x] * step.scale + step.add; }
        })",
                               {.name = "step.wgsl"});
    return shader;
}

inline Kernel step(const Device& device = {}) { return Kernel(step_shader(), {.device = device}); }

/// Runs that kernel on `count` words.
inline void run_step(const Kernel& kernel, const Value& data, std::uint64_t count,
                     std::uint32_t add) {
    kernel.run(count, {{"data", data}, {"step", Record{{"scale", 3}, {"add", add}}}});
}

inline Words random_words(std::size_t count, unsigned seed = 1) {
    Words words(count);
    std::generate(words.begin(), words.end(), std::mt19937(seed));
    return words;
}

inline Words stepped(Words words, std::uint32_t scale, std::uint32_t add) {
    for (std::uint32_t& word : words) word = (word * scale) + add;
    return words;
}

inline Words words_of(const Buffer& buffer) { return buffer.read().to_vector<std::uint32_t>(); }

/// The Buffer as another library would see it, or a copy where none can.
inline Value tensor_of(const Buffer& buffer) {
    return from_dlpack(to_dlpack(buffer, {.on_host = dlpack_device(buffer).type == 1}));
}

}  // namespace pumice
