// Decides how the views of one memory are bound when a shader writes some of them.

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "pumice/error.hpp"
#include "runtime/binding/buffers/buffer_binding.hpp"
#include "support/text.hpp"
#include "vulkan/memory/pointee_collector.hpp"

namespace pumice::runtime {
namespace {

const BufferBinding& buffer_of(const BoundParameter& bound) { return *bound.binding->as_buffer(); }

/// Checks the parameters with these indices, which are all that are bound to one memory.
void resolve_overlaps(const Signature& signature, std::span<BoundParameter> parameters,
                      std::span<const std::size_t> indices) {
    const auto is_written = [&](std::size_t index) {
        return !signature.parameters[index].writes.empty();
    };
    const bool one_writer =
        std::ranges::count_if(indices, is_written) == 1 && !signature.pointers.writes;
    for (const std::size_t written : indices) {
        if (!is_written(written)) continue;
        BoundParameter& writer = parameters[written];
        const BufferBinding& target = buffer_of(writer);
        const std::string& name = display_name(signature.parameters[written]);
        if (writer.is_gathered && signature.pointers.writes &&
            vulkan::PointeeCollector::is_pointee(*target.state().memory)) {
            throw BindingError(text::cat(
                "'", name,
                "' is a view that is bound by copy, and the shader may also write its memory "
                "through a pointer, so one result could replace the other. Bind the whole Buffer, "
                "or a copy of the view."));
        }
        for (const std::size_t index : indices) {
            BoundParameter& other = parameters[index];
            const BufferBinding& seen = buffer_of(other);
            if (index == written) continue;
            if (is_written(index)) {
                if (!writer.is_gathered || !target.overlaps(seen)) continue;
                throw BindingError(text::cat(
                    "'", name, "' and '", display_name(signature.parameters[index]),
                    "' are both written, and share memory, so one result would replace the other. "
                    "Bind views that do not overlap, or the whole Buffer to both."));
            }
            if (writer.is_gathered || other.is_gathered || target.offset() == seen.offset() ||
                !target.overlaps(seen)) {
                continue;
            }
            // The written one is copied twice.
            (one_writer && 2 * target.size() < seen.size() ? writer : other).is_gathered = true;
        }
    }
}

}  // namespace

bool choose_gathered_views(const Signature& signature, std::span<BoundParameter> parameters,
                           std::vector<std::size_t>& scratch) {
    scratch.clear();
    for (std::size_t index = 0; index < parameters.size(); ++index) {
        BoundParameter& bound = parameters[index];
        const BufferBinding* buffer = bound.binding ? bound.binding->as_buffer() : nullptr;
        if (bound.is_gathered) bound.argument = {};
        const bool used = buffer != nullptr && signature.descriptor_of[index];
        bound.is_gathered = used && !buffer->offset();
        if (used) scratch.push_back(index);
    }
    const auto memory_of = [&](std::size_t index) {
        return buffer_of(parameters[index]).state().memory.get();
    };
    std::ranges::sort(scratch, std::less(), memory_of);
    for (auto first = scratch.begin(); first != scratch.end();) {
        const auto last = std::find_if(first, scratch.end(), [&](std::size_t index) {
            return memory_of(index) != memory_of(*first);
        });
        if (last - first > 1 || parameters[*first].is_gathered)
            resolve_overlaps(signature, parameters, {first, last});
        first = last;
    }
    return std::ranges::any_of(parameters, &BoundParameter::is_gathered);
}

}  // namespace pumice::runtime
