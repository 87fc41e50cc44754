#include "runtime/binding/launch_checks.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "layout/types/host_extent.hpp"
#include "pumice/dlpack.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/interop/cuda_tensor.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

/// Returns whether the array's strides fit more elements into its memory than there is room for.
bool elements_overlap(const Array& array) {
    const HostExtent extent(array);
    return std::cmp_less(extent.end - extent.begin, array.count() * array.element->size);
}

/// Returns the elements of a bound Buffer if they are mapped, so that a host array may be a view of
/// them.
std::optional<Array> mapped_elements(const Binding& binding) {
    const auto* resource = binding.value().get_if<Resource>();
    const std::optional<Buffer> buffer = resource ? buffer_under(*resource) : std::nullopt;
    std::byte* start = buffer ? state_of(*buffer).memory->mapped() : nullptr;
    if (start == nullptr) return {};
    const BufferState& state = state_of(*buffer);
    return Array{start + state.view.offset, state.element, state.view.shape,
                 state.view.strides,        true,          {}};
}

[[noreturn]] void throw_shared(std::string_view first, std::string_view second) {
    throw BindingError(
        text::cat("'", first, "' and '", second,
                  "' are both written, and share memory, so one result would replace the "
                  "other. Bind separate arrays, or one Buffer."));
}

void check_disjoint(const OutputArray& output, std::span<const OutputArray> others) {
    for (const OutputArray& other : others) {
        if (may_share_memory(*output.array, *other.array)) throw_shared(other.name, output.name);
    }
}

/// Throws a BindingError if one Receiver's object is bound to two places that the shader writes.
void check_receivers(std::span<const BoundParameter> parameters) {
    std::map<const void*, std::string_view> names;
    for (const BoundParameter& bound : parameters) {
        if (bound.host_block == nullptr || !bound.host_block->is_written()) continue;
        for (const HostValue* value : bound.host_block->values()) {
            if (value->receiver() == nullptr) continue;
            const auto [entry, added] = names.emplace(value->receiver()->identity(), value->name());
            if (!added) throw_shared(entry->second, value->name());
        }
    }
}

/// Throws a BindingError if the block, which is being recorded, has a container that awaits
/// results.
void refuse_containers(const HostBlock& block) {
    for (const HostValue* value : block.values()) {
        if (value->holding() != HostValue::Holding::container) continue;
        throw BindingError(text::cat(
            "The shader writes to '", value->name(),
            "', but a graph cannot store results in a list, a dict or the arrays inside one.\n  "
            "Bind a Buffer from shader.buffer to receive them. To give only initial values, bind "
            "numbers, tuples or named tuples."));
    }
}

/// Throws a BindingError if `output` overlaps itself or any of `others`.
void check_output(const OutputArray& output, std::span<const OutputArray> others) {
    if (elements_overlap(*output.array)) {
        throw BindingError(
            text::cat("'", output.name,
                      "' is written, and the array's elements share memory, so one result "
                      "would replace another. Bind a copy of it."));
    }
    check_disjoint(output, others);
}

}  // namespace

std::optional<std::size_t> parameter_for_descriptor(const Signature& signature,
                                                    std::span<const BoundParameter> parameters,
                                                    std::size_t descriptor) {
    const std::vector<std::size_t>& aliases = signature.descriptors[descriptor];
    for (const std::size_t index : aliases) {
        if (parameters[index].binding) return index;
    }
    for (const std::size_t index : aliases) {
        const Parameter& parameter = signature.parameters[index];
        if (parameter.used && !parameter.optional) return index;
    }
    return {};
}

void check_all_bound(const Signature& signature, const Device& device,
                     std::span<const BoundParameter> parameters) {
    std::vector<std::string> missing;
    const auto check = [&](std::size_t index) {
        const Parameter& parameter = signature.parameters[index];
        const BindingPtr& binding = parameters[index].binding;
        if (!binding && !parameter.type) {
            missing.push_back(
                text::cat("'", display_name(parameter), "' (", parameter.type_name, ")"));
        } else if (const auto place = binding
                                          ? binding->first_unbound_member()
                                          : HostBlock(parameter, device).first_unbound_member()) {
            missing.push_back(text::cat("'", place->path(), "' (", place->type()->name, ")"));
        }
    };
    std::size_t descriptor = 0;
    for (const vulkan::DescriptorSlot& slot : signature.slots) {
        bool any_element = false;
        for (const std::size_t end = descriptor + slot.count; descriptor < end; ++descriptor) {
            const auto parameter = parameter_for_descriptor(signature, parameters, descriptor);
            if (parameter) check(*parameter);
            any_element = any_element || parameter;
        }
        if (any_element) continue;
        const std::string& name =
            signature.parameters[signature.descriptors[descriptor - 1].front()].name;
        missing.push_back(
            text::cat("'", name.substr(0, name.rfind('[')), "' (an array of resources)"));
    }
    if (signature.push_constants) check(*signature.push_constants);
    if (missing.empty()) return;
    throw BindingError(text::cat(
        signature.names.shader(), " uses ", text::join(missing),
        missing.size() == 1 ? ", which is not bound. Give it" : ", which are not bound. Give each",
        " a value by name before running."));
}

void check_staged_bindings(const Signature& signature, std::span<const BoundParameter> parameters) {
    const bool recording = vulkan::Recording::active() != nullptr;
    for (std::size_t index = 0; index < parameters.size(); ++index) {
        const Parameter& parameter = signature.parameters[index];
        const BindingPtr& binding = parameters[index].binding;
        if (!parameter.used || !binding || !binding->is_staged()) continue;
        binding->check_contents();
        if (recording && !binding->can_be_recorded()) {
            if (const HostBlock* block = parameters[index].host_block) refuse_containers(*block);
            const bool tensor = CudaTensor::in(binding->value()) != nullptr;
            vulkan::Recording::forbid(text::cat("use the ", tensor ? "CUDA tensor" : "host array",
                                                " bound to '", display_name(parameter), "'"));
        }
    }
    if (recording) return;
    check_receivers(parameters);
    check_outputs(signature, parameters);
}

void check_any_result_returns(const Signature& signature,
                              std::span<const BoundParameter> parameters) {
    if (signature.reports || signature.pointers.writes) return;
    const Parameter* lost = nullptr;
    for (std::size_t index = 0; index < parameters.size(); ++index) {
        const BoundParameter& bound = parameters[index];
        if (!bound.binding || signature.parameters[index].writes.empty()) continue;
        if (bound.host_block == nullptr || bound.host_block->returns_results()) return;
        if (lost == nullptr) lost = &signature.parameters[index];
    }
    if (lost == nullptr) return;
    throw BindingError(text::cat(
        "The shader writes to '", display_name(*lost), "', but ",
        vulkan::Recording::active() != nullptr
            ? "a graph cannot store results in host values, so all of its results would be lost. "
              "Bind a Buffer."
            : "what is bound there is read-only, as a number, a tuple or bytes are, so all of its "
              "results would be lost. Bind a writable array or a Buffer."));
}

void check_outputs(const Signature& signature, std::span<const BoundParameter> parameters,
                   std::vector<OutputArray> outputs) {
    for (std::size_t index = 0; index < parameters.size(); ++index) {
        const Parameter& parameter = signature.parameters[index];
        if (const BindingPtr& binding = parameters[index].binding; binding && parameter.used)
            binding->list_outputs(display_name(parameter), outputs);
    }
    std::erase_if(outputs, [](const OutputArray& output) { return output.array->count() == 0; });

    // In order of address, an array can overlap only those earlier ones that end after its start.
    std::ranges::stable_sort(outputs, std::less(),
                             [](const OutputArray& it) { return HostExtent(*it.array).begin; });
    std::vector<OutputArray> open;
    for (const OutputArray& output : outputs) {
        const std::byte* begin = HostExtent(*output.array).begin;
        std::erase_if(open, [&](const OutputArray& it) {
            return !std::less()(begin, HostExtent(*it.array).end);
        });
        check_output(output, open);
        open.push_back(output);
    }
    // An output array may also be a DLPack view of a Buffer that the shader writes.
    for (std::size_t index = 0; index < parameters.size() && !outputs.empty(); ++index) {
        const Parameter& parameter = signature.parameters[index];
        const BindingPtr& binding = parameters[index].binding;
        if (!binding || binding->is_staged() || parameter.writes.empty()) continue;
        if (const auto elements = mapped_elements(*binding))
            check_disjoint({display_name(parameter), &*elements}, outputs);
    }
}

}  // namespace pumice::runtime
