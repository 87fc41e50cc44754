#include "numpy/random/sequence.hpp"

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "array/index_width.hpp"
#include "pumice/error.hpp"
#include "pumice/numpy/statistics.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/device_cache.hpp"
#include "runtime/kernel/array_arguments.hpp"
#include "runtime/kernel/builtin_kernel.hpp"
#include "support/checked.hpp"
#include "support/embedded.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::numpy::random {
namespace {

using Words = std::array<std::uint32_t, 2>;

Words words_of(std::uint64_t number) {
    return {static_cast<std::uint32_t>(number), static_cast<std::uint32_t>(number >> 32)};
}

array::Constant word(std::uint32_t value) {
    return array::Constant::of(Scalar::u32, std::uint64_t{value});
}

/// Returns each element's index in row-major order.
array::Term flat_index(const Shape& shape, const Device& device) {
    const bool wide = array::needs_wide_indices(product(shape), device.info());
    const array::Coordinate index{0, wide ? Scalar::u64 : Scalar::u32};
    if (shape.empty()) return word(0);
    if (shape.size() == 1) return index;
    return runtime::strided_view_of(array::convert(index, index.type, {product(shape)}, device),
                                    layout::packed_view(shape, size_of(index.type)));
}

Kernel advancing_kernel(const Device& device) {
    return runtime::DeviceCache<Kernel>::get(device, "advance_position", [](const Device& owner) {
        const Shader shader(text::cat("#version 460\n", runtime::array_declarations(owner.info()),
                                      embedded("numpy/advance_position.comp")),
                            {.language = Language::glsl, .name = "advance random position"});
        return runtime::builtin_kernel(shader, {.device = owner});
    });
}

}  // namespace

Sequence::Sequence(std::span<const std::uint32_t> seed, Device device)
    : device_(std::move(device)) {
    if (seed.empty()) {
        std::random_device entropy;
        for (std::uint32_t& each : seed_) each = entropy();
        return;
    }
    while (!seed.empty() && seed.back() == 0) seed = seed.first(seed.size() - 1);
    // Philox needs no mixing of its key, so only a seed that is too long for it is hashed.
    if (seed.size() <= seed_.size()) {
        std::ranges::copy(seed, seed_.begin());
    } else {
        std::seed_seq(seed.begin(), seed.end()).generate(seed_.begin(), seed_.end());
    }
}

std::array<array::Term, 2> Sequence::advance(std::uint64_t count) {
    const TypePtr element = scalar_type(Scalar::u32);
    std::optional<Buffer> position;
    {
        const std::scoped_lock lock(mutex_);
        if (!position_on_device_) {
            const Words before = words_of(position_);
            if (vulkan::Recording::active() == nullptr) {
                position_ += count;
                return {word(before[0]), word(before[1])};
            }
            const vulkan::Recording::Pause outside_graph;
            position_on_device_.emplace(Array::view(before.data(), element, {2}), device_);
        }
        position = position_on_device_;
    }
    // One dispatch both reads and writes the position, so that no other thread comes between.
    const Buffer before = Buffer::empty({2}, element, device_);
    runtime::ArrayArguments arguments(device_.info());
    arguments.add_array(*position, true);
    arguments.add_array(before, true);
    arguments.add(words_of(count));
    arguments.dispatch(advancing_kernel(device_), {1, 1, 1});
    return {before.at(0), before.at(1)};
}

Buffer Sequence::draw(std::string_view routine, Scalar type, const Shape& shape,
                      std::initializer_list<array::Term> parameters) {
    array::require_support(type, device_.info());
    const std::uint64_t count = product(shape);
    checked_multiply(count, size_of(type));  // A draw that is refused must take no numbers.
    std::vector<array::Term> operands{flat_index(shape, device_)};
    for (array::Term& each : advance(count)) operands.push_back(std::move(each));
    for (const std::uint32_t each : seed_) operands.emplace_back(word(each));
    operands.insert(operands.end(), parameters);
    return array::map({routine, type, type}, operands, shape, device_);
}

void refuse_if_any(const Buffer& faults, std::string_view message) {
    const Buffer found = any(faults);
    if (vulkan::Recording::active() == nullptr) {
        if (*found.read().data != std::byte{}) throw ValueError(std::string(message));
        return;
    }
    const Device device = faults.device();
    const array::Subscript beyond_if_found{array::convert(found, Scalar::u32, {}, device), 1, 0};
    array::evaluate(
        array::gather(array::convert(word(0), Scalar::u32, {}, device), {&beyond_if_found, 1}));
}

Generator::Generator(std::span<const std::uint32_t> seed, const Device& device)
    : sequence_(std::make_shared<Sequence>(seed, device)) {}

Device Generator::device() const { return sequence_->device(); }

Generator default_rng(std::optional<std::uint64_t> seed, const Device& device) {
    const Words words = words_of(seed.value_or(0));
    return Generator(std::span(words).first(seed ? words.size() : 0), device);
}

}  // namespace pumice::numpy::random
