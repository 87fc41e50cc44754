#pragma once

// The rules by which the shape and the member names of host data are matched with a device type.

#include <cstdint>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pumice/type.hpp"

namespace pumice::layout {

/// One dimension of a device type.
struct Axis {
    std::uint64_t count = 0;
    std::uint64_t stride = 0;
    Type::Kind kind = Type::Kind::array;
    bool runtime_length = false;
};
using Axes = std::vector<Axis>;

/// Scalars or structs along some axes, from `offset` on.
struct Elements {
    const Type* type;
    std::uint64_t offset;
    Axes axes;
};

/// The names in a record or a host struct; nothing for other values.
using HostNames = std::optional<std::vector<std::string_view>>;

/// Turns the arrays, vectors and matrices of `place` into axes, and looks through structs of one
/// member unless `names` are meant for them.
Elements open(Elements place, const HostNames& names);

/// An axis for each dimension of `shape`, if data of that shape fits. `length` is that of the
/// run-time array: it is set if it is not yet known.
std::optional<Axes> fit(const Axes& axes, std::span<const std::uint64_t> shape,
                        std::optional<std::uint64_t>& length);

/// For each member of `type`, its position in `names`. Throws a Mismatch unless the names are
/// exactly those of the members.
std::vector<std::size_t> match_names(const Type& type, std::span<const std::string_view> names);

/// A fault in a value. Its path grows as it leaves the members and elements that hold it, so
/// that a match with no fault spends nothing on paths.
struct Mismatch : std::exception {
    explicit Mismatch(std::string problem) : problem(std::move(problem)) {}

    /// Follows the path: "expects float32, but got a list of 3 values."
    std::string problem;
    std::string path;
};

[[noreturn]] void throw_binding_error(std::string_view path, std::string_view problem);

/// Runs `match` for a member, or for an element, adding that step to the path of any Mismatch.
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

/// Runs `match` for a whole value, turning a Mismatch into a BindingError.
template <class Match>
void at_root(std::string_view name, const Match& match) {
    try {
        match();
    } catch (const Mismatch& mismatch) {
        throw_binding_error(std::string(name) + mismatch.path, mismatch.problem);
    }
}

/// The path to the scalar at `offset`: "[2].color[0]".
std::string path_at(const Type& type, std::uint64_t offset);

}  // namespace pumice::layout
