#pragma once

// Shader instrumentation. A probe is code that pumice inserts into a compute program so that it
// reports to the host. There are two kinds: each printf appends a message to a buffer, and in
// checked mode each access that may be out of bounds is tested, and a failure is written to a
// second buffer.
//
// `with_probes` inserts them. The structs here are the layouts of the buffers that the inserted
// code shares with the host, which reads them in runtime/debug/reports.cpp. The device writes only
// numbers: format strings, names and source lines stay on the host, in `ProbeTables`.

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "spirv/link/program.hpp"
#include "spirv/passes/bounds/site.hpp"
#include "spirv/passes/probes/print_format.hpp"

namespace pumice::spirv {

/// The uniform buffer that the host fills for each dispatch. It is followed by the length of
/// each of `ProbeTables::measured`, in 64 bits, and by padding to a multiple of 16 bytes.
struct ProbeSettings {
    /// Only invocations whose global id is from `first` to `last` inclusive, on every axis, report.
    std::array<std::uint32_t, 3> first{};
    /// The host's number for the kernel, which is copied into each message and fault.
    std::uint32_t kernel = 0;
    std::array<std::uint32_t, 3> last{};
    /// A nonzero number that identifies this dispatch.
    std::uint32_t dispatch = 0;
    /// The highest global id that the user asked for, before rounding up to whole workgroups. It is
    /// copied into each fault.
    std::array<std::uint32_t, 3> last_requested{};
    /// The capacity of the printf buffer, in words. A message that starts beyond it is dropped.
    std::uint32_t print_words = 0;
};

/// The header of the printf buffer, which the host zeroes. Messages follow it, each made of
/// `ProbeSettings::kernel`, an index into `ProbeTables::formats`, and the words of the arguments.
struct PrintHeader {
    /// The number of words reserved for messages. It can overshoot `print_words` slightly when
    /// messages are dropped.
    std::uint32_t words = 0;
    /// The number of dropped messages, as a 64-bit count.
    std::uint32_t dropped_low = 0, dropped_high = 0;
};
/// The length of the longest possible message, in words.
constexpr std::uint32_t max_message_words = 2 + (2 * max_print_numbers);

/// The record of an invocation's first out-of-bounds access.
struct BoundsFault {
    /// An index into `ProbeTables::sites`, plus one.
    std::uint32_t site = 0;
    std::uint32_t index_low = 0, index_high = 0, length_low = 0;
    /// The values of the dynamic indices that lead up to the faulty one, for `BoundsSite::name`.
    std::array<std::uint32_t, BoundsSite::max_outer> outer{};
    std::uint32_t length_high = 0;
    std::array<std::uint32_t, 3> invocation{}, last_requested{};
    std::uint32_t kernel = 0;
};

/// The header of the fault buffer, which the host zeroes. The first dispatch that has a fault
/// claims the buffer. Up to `max_faults` BoundsFault records follow: an invocation appends one only
/// if its linear index is the lowest so far, so that the host can report the same invocation on
/// every run.
struct FaultHeader {
    /// The `ProbeSettings::dispatch` of the dispatch that has claimed the buffer.
    std::uint32_t dispatch = 0;
    /// The bitwise complement of the lowest linear index that had a fault, kept by an atomic
    /// maximum.
    std::uint32_t lowest = 0;
    /// The number of records that were appended, or would have been if there were room.
    std::uint32_t faults = 0;
    /// The number of invocations that had a fault.
    std::uint32_t invocations = 0;
};
constexpr std::uint32_t max_faults = 1024;

/// The tables that the host needs to decode a program's messages and faults.
struct ProbeTables {
    std::vector<PrintFormat> formats;
    std::vector<BoundsSite> sites;
    /// The arrays whose lengths the host must append to ProbeSettings.
    std::vector<MeasuredArray> measured;
};

/// Returns whether the program calls printf.
bool uses_printf(const Program& program);

/// An instrumented program, with the tables that decode its reports.
struct ProbedProgram {
    /// The program has up to three more parameters, in new slots and in this order: the settings,
    /// the printf buffer if there are formats, and the fault buffer if there are sites.
    Program program;
    ProbeTables probes;
};

/// Instruments a program's printf calls and, if `checked` is set, its indices: a write out of
/// bounds is then dropped and a read gives zero. Returns nothing if there is nothing to instrument.
/// Throws CompileError if a format does not match its arguments.
std::optional<ProbedProgram> with_probes(const Program& program, bool checked,
                                         std::string_view shader);

}  // namespace pumice::spirv
