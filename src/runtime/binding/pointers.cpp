#include "runtime/binding/pointers.hpp"

#include <cstdint>
#include <optional>
#include <utility>

#include "pumice/dlpack.hpp"
#include "pumice/error.hpp"
#include "runtime/binding/buffers/placement.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/pointer_alignment.hpp"
#include "support/runtime_array.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

/// Throws a BindingError unless `actual` is laid out as the pointer's target, or an array of those.
void check_pointee(const Type& pointer, const TypePtr& actual, std::string_view path) {
    const TypePtr& pointee = pointer.element;
    if (pointee->size == 0 || has_runtime_array(*pointee)) {
        return layout::check_same_layout(pointee, actual, path);
    }
    // Check an array as an array: the check for a single value would not notice a wrong stride.
    if (pointer.stride != 0 && actual->count > 1 && actual->size >= 2 * pointee->extent) {
        return layout::check_same_layout(array_type(pointee, {}, pointer.stride), actual, path);
    }
    try {
        layout::check_same_layout(pointee, actual, path);
    } catch (const BindingError&) {
        const std::uint64_t stride = pointer.stride != 0 ? pointer.stride : pointee->size;
        layout::check_same_layout(array_type(pointee, {}, stride), actual, path);
    }
}

/// Returns where a strided view starts, if its strides are those of an array of the pointer's
/// targets, as in a slice of padded vectors.
std::optional<std::uint64_t> offset_as_pointees(const Type& pointer, const BufferState& state) {
    TypePtr target = pointer.element;
    if (!target || !is_strided(state)) return {};
    if (!has_runtime_array(*target))
        target = array_type(target, {}, pointer.stride != 0 ? pointer.stride : target->size);
    const std::optional<ViewPlacement> placement = place_view(state, {target.get(), 0, {}});
    return placement ? placement->offset_in_place() : std::nullopt;
}

void check_alignment(const Type& pointer, std::uint64_t address, std::string_view path) {
    const std::uint32_t alignment = pointer_alignment(pointer);
    if (alignment == 0 || address % alignment == 0) return;
    throw BindingError(
        text::cat("The shader takes the pointer '", path, "' to be aligned to ", alignment,
                  " bytes, but this view starts ", address % alignment,
                  " bytes after such an address.\n  Use a copy of the view, or declare a smaller "
                  "alignment (buffer_reference_align in GLSL, where the default is 16)."));
}

}  // namespace

layout::AddressOf pointer_resolver(const Device& device, KeepPointee keep) {
    return [device, keep = std::move(keep)](const Resource& resource, const Type& pointer,
                                            std::string_view path) {
        const std::optional<Buffer> buffer = buffer_under(resource);
        if (!buffer) {
            throw BindingError(text::cat("'", path, "' is a pointer, and takes a Buffer, not ",
                                         resource.state()->noun(), "."));
        }
        // An element of a table of addresses stands for the number that it holds.
        if (buffer->is_scalar() && buffer->dtype()->scalar == Scalar::u64)
            return buffer->read().to<std::uint64_t>();
        const BufferState& state = state_of(*buffer);
        require_same_device(state, device, path);
        state.refuse_element_copy("point to");
        const auto point_at = [&](std::uint64_t offset) {
            const std::uint64_t address = state.memory->address() + offset;
            if (buffer->size() > 0) check_alignment(pointer, address, path);
            keep(path, state.memory);
            return address;
        };
        if (const std::optional<std::uint64_t> offset = offset_as_pointees(pointer, state))
            return point_at(*offset);
        state.require_contiguous("point to");
        if (pointer.element && state.origin != Buffer::Origin::bytes) {
            check_pointee(pointer, buffer->type(), path);
        } else if (pointer.element && buffer->size() > 0 &&
                   buffer->size() < pointer.element->extent) {
            throw BindingError(
                text::cat("'", path, "' points to ", pointer.element->name, ", which needs ",
                          text::byte_count(pointer.element->extent), ", but the Buffer has ",
                          text::byte_count(buffer->size()), "."));
        }
        return point_at(buffer->offset());
    };
}

}  // namespace pumice::runtime
