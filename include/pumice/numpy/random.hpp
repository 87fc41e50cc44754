#pragma once

// Random numbers that are made on the device, as `numpy.random.Generator` makes them on the host.

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "pumice/numpy/arguments.hpp"

namespace pumice::numpy::random {

class Sequence;

/// The shape and the element type of a draw.
struct DrawOptions {
    /// The shape, to which the parameters must broadcast. By default it is theirs.
    std::optional<Shape> size{};
    /// By default this is float64, or int64 for `integers`.
    std::optional<Scalar> dtype{};
};

struct IntegerOptions {
    std::optional<Shape> size{};
    std::optional<Scalar> dtype{};
    /// Whether `high` itself can be drawn.
    bool endpoint = false;
};

struct ChoiceOptions {
    std::optional<Shape> size{};
    /// Whether an item can be chosen more than once.
    bool replace = true;
    /// The probability of each item. By default all are equally likely.
    std::optional<Buffer> p{};
    std::int64_t axis = 0;
};

/// A Generator is a handle to one sequence of random numbers. A seed gives the same bits on every
/// device, though not those of NumPy. Any thread may use a Generator.
///
/// Each element of a draw takes the next block of Philox4x32-10, so the numbers do not depend on
/// how they are divided into draws. Draws are deferred, and fuse with the work that uses them. A
/// draw that is recorded in a Graph continues the sequence at each replay.
class PUMICE_API Generator {
public:
    /// Makes a Generator from a seed of any length, or from the system's entropy if that is empty.
    explicit Generator(std::span<const std::uint32_t> seed, const Device& device = {});

    Device device() const;

    /// Draws float32 or float64 numbers from 0 up to, but not including, 1.
    Buffer random(const DrawOptions& options = {}) const;
    Buffer standard_normal(const DrawOptions& options = {}) const;
    Buffer standard_exponential(const DrawOptions& options = {}) const;

    // In these three, a negative `scale` or `high - low` is a ValueError. If it comes from a
    // Buffer, whose values the host does not wait for, it gives NaN.
    Buffer uniform(const ArrayLike& low = 0.0, const ArrayLike& high = 1.0,
                   const DrawOptions& options = {}) const;
    Buffer normal(const ArrayLike& loc = 0.0, const ArrayLike& scale = 1.0,
                  const DrawOptions& options = {}) const;
    Buffer exponential(const ArrayLike& scale = 1.0, const DrawOptions& options = {}) const;

    /// Draws integers from `low` up to `high`, each equally likely. Bounds that leave no choice, or
    /// that the type cannot hold, are a ValueError, so the call waits for bounds in a Buffer. In a
    /// Graph, such bounds give a BoundsError at the first wait after the replay.
    Buffer integers(const ArrayLike& low, const ArrayLike& high,
                    const IntegerOptions& options = {}) const;

    /// Returns the integers from 0 up to `count`, in a random order.
    Buffer permutation(std::uint64_t count) const;
    /// Returns a copy of `x` in a random order along one axis.
    Buffer permutation(const Buffer& x, std::int64_t axis = 0) const;
    /// Puts `x` itself in a random order along one axis.
    void shuffle(const Buffer& x, std::int64_t axis = 0) const;
    /// Chooses among the integers from 0 up to `count`, or among the items of `a` along an axis.
    Buffer choice(std::uint64_t count, const ChoiceOptions& options = {}) const;
    Buffer choice(const Buffer& a, const ChoiceOptions& options = {}) const;

private:
    std::shared_ptr<Sequence> sequence_;
};

/// Returns a Generator with this seed, or with one from the system's entropy.
PUMICE_API Generator default_rng(std::optional<std::uint64_t> seed = {}, const Device& device = {});

}  // namespace pumice::numpy::random
