#include "runtime/debug/bounds_message.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <string_view>

#include "compile/unit.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

using text::cat;

std::string index_text(const spirv::BoundsSite& site, const spirv::BoundsFault& fault) {
    const std::uint64_t bits = fault.index_low | (std::uint64_t{fault.index_high} << 32U);
    const std::uint64_t length = fault.length_low | (std::uint64_t{fault.length_high} << 32U);
    if (site.unit != 0) {
        return cat("byte offset ", bits * site.unit, ", but its length is ", length * site.unit,
                   " bytes");
    }
    const std::int64_t with_sign =
        site.is_wide ? static_cast<std::int64_t>(bits) : static_cast<std::int32_t>(bits);
    return cat("index ", site.is_signed ? cat(with_sign) : cat(bits), ", but its length is ",
               length);
}

/// Formats an invocation id as "(3, 0, 0)", after adding `offset` to each component.
std::string id_text(const std::array<std::uint32_t, 3>& id, std::uint64_t offset = 0) {
    return cat("(", id[0] + offset, ", ", id[1] + offset, ", ", id[2] + offset, ")");
}

}  // namespace

std::string bounds_error_message(const Shader& shader, const spirv::BoundsSite& site,
                                 const spirv::BoundsFault& fault, std::uint32_t invocations) {
    constexpr std::array<std::string_view, 3> accesses{"read of", "write to", "atomic on"};
    const compile::Source& source = shader.unit()->source();
    const std::string name = site.name(fault.outer);
    std::string message =
        cat(site.line != 0 ? cat(site.file, ":", site.line) : source.name, ": out-of-bounds ",
            accesses.at(static_cast<std::size_t>(site.access)), " ",
            name.empty() ? "an array, a vector or a matrix" : cat("'", name, "'"), ": ",
            index_text(site, fault), ", in invocation ", id_text(fault.invocation), ".");
    if (const auto line = source.printable_line(site.file, site.line)) {
        message += cat("\n    ", *line);
    }
    if (invocations > 1) {
        message += cat("\n  ", invocations, " invocations of that dispatch went out of bounds.");
    }
    if (!std::ranges::equal(fault.invocation, fault.last_requested, std::less_equal())) {
        return cat(message, "\n  ", id_text(fault.last_requested, 1),
                   " threads were asked for, and this is one of the surplus threads that fill the "
                   "last workgroups. They run because the shader depends on whole workgroups, so "
                   "guard the index.");
    }
    return cat(message, "\n  The access was skipped. Guard the index",
               site.is_runtime_array ? ", or bind more data." : ".");
}

}  // namespace pumice::runtime
