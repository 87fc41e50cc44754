#pragma once

// The rules for matching the shape and the member names of host data with a device type.
//
// Host data has NumPy-style dimensions, while a device type nests arrays, vectors and matrices. To
// compare them, `open` flattens the nesting into a list of axes around a scalar or a struct. `fit`
// then gives each host dimension its stride on the device, and for a struct `match_names` pairs the
// members, each of which is matched in the same way. A failure is thrown as a Mismatch.

#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/type.hpp"

namespace pumice::layout {

/// An Axis is one dimension of a device type, with its stride in bytes. `kind` says whether it
/// comes from an array, a vector or a matrix.
struct Axis {
    std::uint64_t count = 0;
    std::uint64_t stride = 0;
    Type::Kind kind = Type::Kind::array;
    bool runtime_length = false;
};
using Axes = std::vector<Axis>;

/// Elements is a place in the packed bytes: values of `type`, repeated along `axes` (outermost
/// first), of which the first is at `offset`.
struct Elements {
    const Type* type;
    std::uint64_t offset;
    Axes axes;
};

/// HostNames holds the member names of a Record or a host struct, and nothing for other values.
using HostNames = std::optional<std::vector<std::string_view>>;

/// Turns the arrays, vectors and matrices of `place` into axes, until its type is a scalar or a
/// struct. It also descends into a struct of one member, unless the host's `names` refer to that
/// struct itself rather than to the structs inside it.
Elements open(Elements place, const HostNames& names);

/// Returns a device axis for each dimension of the host's `shape`, or nothing if data of that shape
/// does not fit `axes`. Several leading dimensions may fill one outer array in row-major order.
/// `length` is the length of the run-time array, and is set here if it is not yet known.
std::optional<Axes> fit(const Axes& axes, std::span<const std::uint64_t> shape,
                        std::optional<std::uint64_t>& length);

/// Returns, for each member of `type`, its position in `names`. Throws a Mismatch unless the names
/// are exactly those of the members.
std::vector<std::size_t> match_names(const Type& type, std::span<const std::string_view> names);

/// A Mismatch is the exception for a value that does not match its type. `within` builds up its
/// path while the stack unwinds, so a successful match spends nothing on paths. `at_root` turns it
/// into the BindingError that users see.
struct Mismatch : std::exception {
    explicit Mismatch(std::string problem) : problem(std::move(problem)) {}

    /// The text that follows the path in the message: "expects float32, but got a list of 3
    /// values."
    std::string problem;
    std::string path;
};

/// Throws a BindingError that reads "'<path>' <problem>".
[[noreturn]] void throw_binding_error(std::string_view path, std::string_view problem);

/// Runs `match`, and adds `step`, which is a member name or an element index, to the front of the
/// path of any Mismatch that it throws.
template <class Step, class Match>
void within(const Step& step, const Match& match) {
    try {
        match();
    } catch (Mismatch& mismatch) {
        if constexpr (std::is_integral_v<Step>) {
            mismatch.path.insert(0, "[" + std::to_string(step) + "]");
        } else {
            mismatch.path.insert(0, "." + step);
        }
        throw;
    }
}

/// Runs `match` for the whole value called `name`, and turns a Mismatch into a BindingError.
template <class Match>
void at_root(std::string_view name, const Match& match) {
    try {
        match();
    } catch (const Mismatch& mismatch) {
        throw_binding_error(std::string(name) + mismatch.path, mismatch.problem);
    }
}

/// Returns the path to the scalar at byte `offset` of `type`, such as "[2].color[0]".
std::string path_at(const Type& type, std::uint64_t offset);

}  // namespace pumice::layout
