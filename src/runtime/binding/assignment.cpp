#include "runtime/binding/assignment.hpp"

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/nested_buffers.hpp"
#include "runtime/interop/cuda_tensor.hpp"
#include "support/runtime_array.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

/// Returns whether `place` is the whole block, or the only member of it at any depth.
bool is_whole_block(const Parameter& parameter, const Layout& place) {
    for (const Type* type = parameter.type.get();; type = type->members.front().type.get()) {
        if (type == place.type().get()) return place.offset() == 0;
        if (type->members.size() != 1) return false;
    }
}

bool is_pointer(const Type& type) {
    return type.kind == Type::Kind::scalar && type.scalar == Scalar::pointer;
}

/// Throws a LimitError if the shader could not find its way in a binding of this size. The pipeline
/// checks the types of its indices: see vulkan/pipeline/large_bindings.hpp.
void check_reach(const Signature& signature, const Parameter& parameter, std::string_view name,
                 std::uint64_t size, const DeviceInfo& device) {
    if (size <= INT32_MAX || !parameter.used) return;
    const auto refuse = [&](std::string_view reason) {
        throw LimitError(text::cat("'", name, "' is ", text::byte_count(size), ", but ",
                                   signature.names.shader(), reason));
    };
    const bool queries = signature.queries_array_length;
    if (parameter.untyped && size > std::uint64_t{UINT32_MAX} + (queries ? 0 : 1)) {
        refuse(
            " declares it as a byte-address buffer, whose offsets and size have 32 bits.\n  Bind "
            "a part of it, or declare a structured buffer.");
    }
    if (queries && !device.has("bufferDeviceAddress")) {
        refuse(
            text::cat(" asks for the length of an array, which drivers get wrong from 2 GiB on, "
                      "and ",
                      device.name,
                      " lacks bufferDeviceAddress.\n  Pass lengths as "
                      "uniforms, or bind a part of it."));
    }
}

/// Returns whether both bindings refer to the same resource, or to the same memory.
bool same_data(const Binding& a, const Binding& b) {
    const auto *first = a.value().get_if<Array>(), *second = b.value().get_if<Array>();
    if (first != nullptr && second != nullptr) {
        return first->data == second->data && first->shape == second->shape &&
               first->strides == second->strides;
    }
    const auto *one = a.value().get_if<Resource>(), *other = b.value().get_if<Resource>();
    if (one == nullptr || other == nullptr) return false;
    const std::optional<Buffer> left = Buffer::from(*one), right = Buffer::from(*other);
    if (!left || !right) return *one == *other;
    const BufferState &x = state_of(*left), &y = state_of(*right);
    return x.memory == y.memory && x.view.offset == y.view.offset && x.size() == y.size() &&
           ((x.is_dense() && y.is_dense()) || x.view == y.view);
}

bool same_data(const Assignment& a, const Assignment& b) {
    if (a.host_value && b.host_value) return a.host_value->same_data(*b.host_value);
    return !a.host_value && !b.host_value && same_data(*a.binding, *b.binding);
}

/// Returns whether `value` is a resource that the parameter is bound to already.
bool is_bound_to(const BoundParameter& bound, const Value& value) {
    const auto* given = value.get_if<Resource>();
    const auto* held = bound.binding ? bound.binding->value().get_if<Resource>() : nullptr;
    return given != nullptr && held != nullptr && *held == *given;
}

bool is_written(const Parameter& parameter, const Layout& place) {
    const std::uint64_t end =
        has_runtime_array(*place.type()) ? ByteRange::endless : place.offset() + place.size();
    return intersects(parameter.writes, place.offset(), end);
}

/// Returns whether a Buffer is copied into a block of host values (see BufferMember), rather than
/// bound as the block.
bool supplies_member(const Parameter& parameter, const Layout& place, const Buffer& buffer) {
    if (parameter.kind == ParameterKind::push_constants) return true;
    if (!is_whole_block(parameter, place)) {
        return !has_runtime_array(*place.type()) && !is_written(parameter, place);
    }
    if (!is_one_number(buffer) || !parameter.writes.empty() ||
        buffer.origin() == Buffer::Origin::bytes) {
        return false;
    }
    const layout::Elements inner = layout::open({place.type().get(), 0, {}}, std::nullopt);
    return inner.axes.empty() && inner.type->kind == Type::Kind::scalar &&
           inner.type->scalar != Scalar::pointer && inner.type->scalar != buffer.dtype()->scalar;
}

/// Throws a BindingError unless `resource` is memory, and `place` a whole uniform or storage block.
void check_block_takes_resource(const Parameter& parameter, const Layout& place,
                                std::string_view name, const Resource& resource, bool is_memory) {
    const bool pushed = parameter.kind == ParameterKind::push_constants;
    if (is_memory && !pushed && is_whole_block(parameter, place)) return;
    const std::string& block = display_name(parameter);
    throw BindingError(text::cat(
        "'", name, "' (", place.type()->name, ") cannot take ", resource.state()->noun(), ".\n  ",
        !is_memory ? "Give it a Buffer or host data."
        : pushed   ? "Push constants take numbers, lists, arrays and Buffers."
                   : text::cat("It shares the block '", block,
                               "' with other members. Give it host data, or bind "
                               "the whole block to shader.buffer(\"",
                               block, "\").")));
}

/// Returns whether `item`, which is given for `path` inside a group of resources, is or may contain
/// a container that the shader writes.
bool may_receive_results(const Signature& signature, std::string_view path, const Value& item) {
    if (item.get_if<List>() == nullptr && item.get_if<Record>() == nullptr) return false;
    return signature.names.is_resource_group(path, item) ||
           !signature.parameters[signature.names.find(path).parameter].writes.empty();
}

}  // namespace

void add_assignments(const Signature& signature, const Device& device,
                     std::span<const BoundParameter> current, std::string_view name,
                     const Value& value, std::vector<Assignment>& assignments) {
    const NameTable& names = signature.names;
    if (names.is_resource_group(name, value)) {
        const auto add = [&](const std::string& path, std::size_t index, const Value& item) {
            if (value.receiver() && may_receive_results(signature, path, item)) {
                return add_assignments(signature, device, current, path,
                                       value.receiver()->read_item(index), assignments);
            }
            add_assignments(signature, device, current, path, item, assignments);
        };
        if (const auto* list = value.get_if<List>()) {
            names.check_array_length(name, list->size());
            for (std::size_t i = 0; i < list->size(); ++i)
                add(text::cat(name, "[", i, "]"), i, (*list)[i]);
        } else {
            const Record& record = *value.get_if<Record>();
            for (std::size_t i = 0; i < record.size(); ++i)
                add(text::cat(name, ".", record[i].first), i, record[i].second);
        }
        return;
    }

    const BindingTarget target = names.find(name);
    const Parameter& parameter = signature.parameters[target.parameter];
    const BoundParameter& bound = current[target.parameter];
    Assignment& assignment = assignments.emplace_back();
    assignment.parameter = target.parameter;
    if (!target.place) {
        assignment.binding =
            is_bound_to(bound, value) ? bound.binding : bind_image(parameter, value, device);
        return;
    }

    const Layout& place = *target.place;
    const auto* resource = value.get_if<Resource>();
    const std::optional<Buffer> buffer =
        resource != nullptr ? Buffer::from(*resource) : std::nullopt;
    if (resource == nullptr || is_pointer(*place.type()) ||
        (buffer && supplies_member(parameter, place, *buffer))) {
        // In a container that the shader writes, an element is an initial value, as a number is.
        const std::optional<Value> numbers = resource == nullptr && is_written(parameter, place)
                                                 ? with_scalars_read(place, value)
                                                 : std::nullopt;
        assignment.host_value =
            std::make_shared<HostValue>(parameter, place, name, numbers ? *numbers : value, device);
        return check_reach(signature, parameter, name,
                           place.offset() + assignment.host_value->size(), device.info());
    }

    check_block_takes_resource(parameter, place, name, *resource,
                               buffer || CudaTensor::in(value) != nullptr);
    assignment.binding = is_bound_to(bound, value) ? bound.binding
                         : buffer ? bind_buffer(parameter, name, *buffer, device)
                                  : bind_cuda_tensor(parameter, name, value, device);
    check_reach(signature, parameter, name, assignment.binding->size(), device.info());
}

void check_aliases_agree(const Signature& signature, std::span<const Assignment> assignments) {
    // Equality is transitive, so for each descriptor it is enough to compare with its first
    // assignment, and with the first one for another parameter.
    std::map<std::size_t, std::array<const Assignment*, 2>> witnesses;
    const auto descriptor_of = [&](const Assignment& assignment) {
        const auto descriptor = signature.descriptor_of[assignment.parameter];
        return descriptor && signature.descriptors[*descriptor].size() > 1 ? descriptor
                                                                           : std::nullopt;
    };
    for (const Assignment& assignment : assignments) {
        const std::optional<std::size_t> descriptor = descriptor_of(assignment);
        if (!descriptor) continue;
        auto& [first, other] = witnesses[*descriptor];
        if (first == nullptr) first = &assignment;
        if (other == nullptr && assignment.parameter != first->parameter) other = &assignment;
    }
    for (const Assignment& assignment : assignments) {
        const std::optional<std::size_t> descriptor = descriptor_of(assignment);
        if (!descriptor) continue;
        const auto& [first, other] = witnesses[*descriptor];
        const Assignment* witness = assignment.parameter == first->parameter ? other : first;
        if (witness == nullptr || same_data(assignment, *witness)) continue;
        throw BindingError(text::cat(
            "'", display_name(signature.parameters[assignment.parameter]), "' and '",
            display_name(signature.parameters[witness->parameter]),
            "' are declared at one binding, and cannot hold different data. Bind one of them, "
            "or give each a binding of its own."));
    }
}

}  // namespace pumice::runtime
