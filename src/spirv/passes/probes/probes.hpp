#pragma once

// Rewrites a compute program so that it reports to the host: what it prints and, in checked mode,
// where it reaches out of bounds. This comes after any other rewriting.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "spirv/link/program.hpp"
#include "spirv/passes/probes/print_format.hpp"

namespace pumice::spirv {

/// What the host tells one dispatch, in a uniform buffer. After it comes a word for each of
/// `Probes::measured`, and then padding to a multiple of 16 bytes.
struct ProbeSettings {
    /// Only the invocations from `first` to `last`, on every axis, report.
    std::array<std::uint32_t, 3> first{};
    /// Handed back in each report.
    std::uint32_t kernel = 0;
    std::array<std::uint32_t, 3> last{};
    /// Tells it from other dispatches. Not 0.
    std::uint32_t dispatch = 0;
    /// The last invocation that the user asked for. Handed back in each fault.
    std::array<std::uint32_t, 3> last_wanted{};
    /// A message is kept if it starts within this many words.
    std::uint32_t print_words = 0;
};

/// The start of the buffer for printf, zeroed beforehand. Messages follow it, each with the
/// kernel, the position of its format, and its arguments.
struct PrintHeader {
    /// Goes on a little beyond `print_words`, with messages that were dropped.
    std::uint32_t words = 0;
    std::uint32_t dropped_low = 0, dropped_high = 0;
};
constexpr std::uint32_t max_message_words = 2 + (2 * max_print_numbers);

/// One index that the code checks.
struct BoundsSite {
    enum class Access : std::uint8_t { read, write, atomic };
    /// How many of the indices in a name are known, of those that are worked out at run time.
    static constexpr std::size_t max_outer = 4;

    Access access = Access::read;
    /// The name of what is indexed, cut at each index that is worked out at run time.
    std::vector<std::string> path{""};
    /// If the first such index chooses a resource, their names, one of which the path follows.
    std::vector<std::string> resources{};
    /// Of a byte-address buffer, the bytes in what the index counts. Otherwise 0.
    std::uint32_t unit = 0;
    /// The index is that of a run-time array, and so the host chose the length.
    bool open_ended = false;
    bool is_signed = false, is_wide = false;
    /// The line is 0 if the module does not tell.
    std::string file{};
    std::uint32_t line = 0;

    /// As the source would write it; empty if the compiler has not kept a name.
    std::string name(std::span<const std::uint32_t, max_outer> outer) const;
};

/// The first access out of bounds that one invocation made.
struct Fault {
    /// Counted from 1.
    std::uint32_t site = 0;
    std::uint32_t index_low = 0, index_high = 0, length = 0;
    std::array<std::uint32_t, BoundsSite::max_outer> outer{};
    std::array<std::uint32_t, 3> invocation{}, last_wanted{};
    std::uint32_t kernel = 0;
};

/// The start of the buffer for faults, zeroed beforehand. Only one dispatch writes to it. Up to
/// `max_faults` follow, each from a lower invocation than those before it.
struct FaultHeader {
    std::uint32_t dispatch = 0;
    /// The complement of the lowest invocation's place in the grid.
    std::uint32_t lowest = 0;
    std::uint32_t faults = 0;
    /// All that had a fault.
    std::uint32_t invocations = 0;
};
constexpr std::uint32_t max_faults = 1024;

/// What the host needs to read a program's reports.
struct Probes {
    std::vector<PrintFormat> formats;
    std::vector<BoundsSite> sites;
    /// The parameters whose sizes, in bytes, the code is to be told.
    std::vector<std::size_t> measured;
};

bool prints(const Program& program);

struct Probed {
    /// It has gained last parameters, in slots after all the others: the settings, the buffer for
    /// printf if there are formats, and the buffer for faults if there are sites.
    Program program;
    Probes probes;
};

/// Nothing if the program has nothing to report. An access out of bounds is skipped, and such a
/// read gives zero. A format that does not match its arguments is a CompileError.
std::optional<Probed> with_probes(const Program& program, bool checked, std::string_view shader);

}  // namespace pumice::spirv
