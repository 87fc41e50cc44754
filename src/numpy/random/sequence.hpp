#pragma once

// Where a Generator is in its sequence of random numbers.
//
// Element `i` of a draw is made from the Philox block whose counter holds `position + i`, and the
// draw then moves the position on by its number of elements. The host keeps the position, and
// passes it to kernels as a constant, until a graph first records a draw. From then on the device
// keeps it, so that replays and the draws between them continue one sequence.

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <string_view>

#include "array/array.hpp"
#include "pumice/numpy/random.hpp"
#include "vulkan/stream/interruptible_mutex.hpp"

namespace pumice::numpy::random {

class Sequence {
public:
    Sequence(std::span<const std::uint32_t> seed, Device device);

    const Device& device() const { return device_; }

    /// Returns a deferred array from a routine of array/shaders/random.glsl that gives `type`, and
    /// that takes RANDOM_PLACE and then `parameters`.
    Buffer draw(std::string_view routine, Scalar type, const Shape& shape,
                std::initializer_list<array::Term> parameters = {});

private:
    /// Moves the position on, and returns its two words from before, the low one first.
    std::array<array::Term, 2> advance(std::uint64_t count);

    Device device_;
    std::array<std::uint32_t, 3> seed_{};
    vulkan::InterruptibleMutex mutex_{"Generator"};
    std::uint64_t position_ = 0;
    std::optional<Buffer> position_on_device_;
};

/// Throws a ValueError with this message if any of the booleans `faults` is true, which it waits to
/// see. A graph cannot wait, and so gets a check that gives a BoundsError after a replay.
void refuse_if_any(const Buffer& faults, std::string_view message);

}  // namespace pumice::numpy::random
