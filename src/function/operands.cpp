#include "function/operands.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <span>
#include <string_view>
#include <utility>

#include "array/array.hpp"
#include "function/argument_types.hpp"
#include "layout/packing/values.hpp"
#include "layout/types/host_extent.hpp"
#include "layout/types/shapes.hpp"
#include "ops/packed_arrays.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/nested_buffers.hpp"
#include "runtime/buffers/small_transfers.hpp"
#include "runtime/interop/cuda_tensor.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"
#include "vulkan/stream/recording.hpp"

namespace pumice::function {
namespace {

using runtime::BufferState;
using runtime::CudaTensor;
using runtime::description_of;
using text::cat;

void check_axes(const Part& part, const Shape& shape) {
    if (has_axes_of(part, shape)) return;
    throw ValueError(cat("'", part.path, "' (", part.type_name, ") has the shape ",
                         shape_text(part.shape), ", but got an argument of shape ",
                         shape_text(shape), ", which does not end with that."));
}

std::span<const std::uint64_t> leading_axes(const Part& part, const Shape& shape) {
    return std::span(shape).first(shape.size() - part.shape.size());
}

std::span<const std::uint64_t> leading_axes(const Operand& operand) {
    if (!operand.view) return {};
    return leading_axes(*operand.leaf, description_of(*operand.view).view.shape);
}

/// Returns, for each member of a struct, its position in `names`.
std::vector<std::size_t> match_members(const Part& part, std::span<const std::string_view> names) {
    std::vector<std::size_t> positions;
    layout::at_root(part.path, [&] { positions = layout::match_names(*part.element, names); });
    return positions;
}

/// Returns the view of the `type` that lies `offset` bytes into each element of a Buffer.
Buffer inner_view(const BufferState& state, const TypePtr& type, std::uint64_t offset) {
    layout::Dimensions inner = layout::dimensions_of(type);
    layout::Strided view = state.view;
    view.shape.insert(view.shape.end(), inner.shape.begin(), inner.shape.end());
    view.strides.insert(view.strides.end(), inner.strides.begin(), inner.strides.end());
    view.offset += static_cast<std::int64_t>(offset);
    return Buffer(std::make_shared<BufferState>(state.memory, std::move(inner.element),
                                                std::move(view), Buffer::Origin::array));
}

[[noreturn]] void throw_wrong_type(const Part& part, const Buffer& buffer) {
    const std::string start = cat("'", part.path, "' (", part.type_name, ") ");
    if (buffer.origin() == Buffer::Origin::bytes) {
        throw TypeError(cat(start, "got a Buffer of raw bytes. Give it a type with view()."));
    }
    const std::string given =
        cat("got a Buffer of ", buffer.dtype()->name, " and shape ", shape_text(buffer.shape()));
    if (!part.is_leaf() || buffer.dtype()->kind != Type::Kind::scalar)
        throw TypeError(cat(start, "cannot take its argument: it ", given, "."));
    const std::string_view wanted = name_of(part.element->scalar);
    throw TypeError(cat(start, "expects ", wanted, ", but ", given,
                        ".\n  A Buffer is never converted: use astype(\"", wanted, "\")."));
}

}  // namespace

Scalar number_type(Scalar scalar) {
    if (size_of(scalar) >= 4) return scalar;
    if (is_float(scalar)) return Scalar::f32;
    return is_signed_integer(scalar) ? Scalar::i32 : Scalar::u32;
}

Buffer new_buffer_for(const Part& part, const Shape& shape, const Device& device) {
    Shape whole;
    whole.reserve(shape.size() + part.shape.size());
    whole.assign(shape.begin(), shape.end());
    whole.insert(whole.end(), part.shape.begin(), part.shape.end());
    // The function writes only the members of a struct, so its padding is cleared.
    if (!part.is_leaf()) return Buffer::zeros(whole, part.element, device);
    return ops::new_array(part.element->scalar, std::move(whole), device);
}

void Operands::add(const Part& part, const Value& value) {
    if (const Part* member = only_member_for(part, value)) return add(*member, value);
    if (value.get_if<Resource>() != nullptr) return add_resource(part, value);
    const auto* record = value.get_if<Record>();
    if (record != nullptr && !part.is_leaf()) return add_members(part, *record);
    if (value.get_if<Bytes>() != nullptr) {
        throw TypeError(cat("'", part.path, "' (", part.type_name,
                            ") cannot take bytes, since a parameter has no layout. Give an array "
                            "of their type."));
    }
    if (part.is_written || value.get_if<List>() == nullptr || !runtime::has_buffers(value))
        return add_host_value(part, value);
    has_device_argument_ = true;
    add_host_value(part, runtime::with_buffers_read(value));
}

void Operands::add_members(const Part& part, const Record& record) {
    std::vector<std::string_view> names;
    names.reserve(record.size());
    for (const auto& entry : record) names.emplace_back(entry.first);
    const std::vector<std::size_t> positions = match_members(part, names);
    for (std::size_t index = 0; index < positions.size(); ++index)
        add(part.members[index], record[positions[index]].second);
}

void Operands::add_resource(const Part& part, const Value& value) {
    has_device_argument_ = true;
    if (std::optional<Buffer> buffer = buffer_in(value))
        return add_buffer(part, std::move(*buffer));
    const CudaTensor* tensor = CudaTensor::in(value);
    if (tensor == nullptr) {
        throw TypeError(cat("'", part.path, "' (", part.type_name, ") cannot take ",
                            value.get_if<Resource>()->state()->noun(),
                            ". Give an array, or declare a resource and give it in 'bind'."));
    }
    vulkan::Recording::forbid(cat("use the CUDA tensor given for '", part.path, "'"));
    const Array& array = tensor->array;
    const Buffer copy = part.is_read ? Buffer(value, *device_)
                                     : Buffer::empty(array.shape, array.element, *device_);
    if (part.is_written) {
        check_output(part, array);
        tensor->check_receives(description_of(copy), part.path);
        outputs_.push_back({&part, copy, &value, {}});
    }
    add_buffer(part, copy);
}

void Operands::add_buffer(const Part& part, Buffer buffer) {
    const BufferState& state = runtime::state_of(buffer);
    runtime::require_same_device(state, *device_, part.path);
    if (part.is_written) {
        try {
            state.require_writable();
        } catch (const BindingError& error) {
            throw ValueError(cat("The function writes '", part.path, "'. ", error.what()));
        }
    } else if (runtime::is_one_number(buffer) && part.is_leaf() && part.shape.empty() &&
               !is_complex(state.element->scalar) &&
               state.element->scalar != part.element->scalar) {
        // One number, such as a sum, is converted as in a block. An integer's range needs a check.
        const Scalar wanted = part.element->scalar;
        if (!is_float(wanted)) return add_host_value(part, runtime::host_value_of(buffer));
        return add_buffer(part, array::convert(buffer, wanted, {}, *device_));
    }
    add_view(part, buffer);
}

void Operands::add_view(const Part& part, const Buffer& buffer) {
    const BufferState& state = description_of(buffer);
    const Type& element = *state.element;
    if (element.kind != part.element->kind) throw_wrong_type(part, buffer);
    if (!part.is_leaf()) {
        check_axes(part, state.view.shape);
        std::vector<std::string_view> names;
        names.reserve(element.members.size());
        for (const Member& member : element.members) names.emplace_back(member.name);
        const std::vector<std::size_t> positions = match_members(part, names);
        for (std::size_t index = 0; index < positions.size(); ++index) {
            const Member& member = element.members[positions[index]];
            const Part& inner = part.members[index];
            const Buffer view = inner_view(state, member.type, member.offset);
            const std::size_t leading = leading_axes(part, state.view.shape).size();
            const Shape shape = shape_for(inner, {{}, view.dtype(), view.shape()});
            check_axes(inner, shape);
            if (leading_axes(inner, shape).size() != leading) {
                throw ValueError(cat("'", inner.path, "' (", inner.type_name,
                                     ") cannot take a member of type ", member.type->name, "."));
            }
            add_view(inner, view);
        }
        return;
    }
    if (is_complex(element.scalar) && part.ends_in_vector()) {
        const TypePtr pair = vector_type(runtime::stored_type(real_type_of(element.scalar)), 2);
        return add_view(part, inner_view(state, pair, 0));
    }
    if (!has_same_bits(element.scalar, part.element->scalar) ||
        element.size != part.element->size || state.origin == Buffer::Origin::bytes) {
        throw_wrong_type(part, buffer);
    }
    check_axes(part, state.view.shape);
    items.push_back({&part, buffer});
}

void Operands::add_host_value(const Part& part, const Value& value) {
    if (part.shape.empty() && part.is_leaf() && !part.is_written && layout::is_number(value))
        return add_numbers(part, value);
    const auto* array = value.get_if<Array>();
    if (part.is_written && array == nullptr) {
        throw TypeError(cat("The function writes '", part.path, "' (", part.type_name,
                            "), but got ", layout::describe(value),
                            ". Give an array or a Buffer to receive the values."));
    }
    // A read-only number is as constant as a plain one.
    if (array != nullptr && (array->writable || !array->shape.empty()))
        vulkan::Recording::forbid(cat("use the host array given for '", part.path, "'"));

    const Shape shape = shape_for(part, type_of_argument(value));
    check_axes(part, shape);
    const std::span leading = leading_axes(part, shape);
    if (leading.empty() && part.is_leaf() && !part.is_written &&
        product(shape) <= max_unrolled_scalars) {
        return add_numbers(part, value);
    }
    const Layout place(layout::packed_type(leading, part.type), part.path);
    if (part.is_written) return add_host_output(part, value, place);
    add_view(part, Buffer::with_layout(place, value, {}, *device_));
}

void Operands::add_numbers(const Part& leaf, const Value& value) {
    std::array<std::byte, max_unrolled_scalars * 8> storage;
    const std::span packed = std::span(storage).first(leaf.type->size);
    layout::Packing(leaf.type, value, leaf.path).write(0, packed);
    items.push_back({&leaf, {}, numbers.size()});
    const Type& scalar = *leaf.element;
    if (scalar.size >= 4) {
        numbers.insert(numbers.end(), packed.begin(), packed.end());
        return;
    }
    for (std::size_t at = 0; at < packed.size(); at += scalar.size) {
        const auto wide = layout::encode(*scalar_type(number_type(scalar.scalar)),
                                         layout::decode(scalar, &packed[at]));
        numbers.insert(numbers.end(), wide.begin(), wide.begin() + 4);
    }
}

void Operands::check_output(const Part& part, const Array& array) const {
    if (!array.writable) {
        throw ValueError(cat("The function writes '", part.path,
                             "', but the array is read-only. Give a copy of it."));
    }
    if (array.count() == 0) return;
    if (layout::overlaps_itself(array))
        throw ValueError(cat("'", part.path, "' ", layout::overlapping_elements_message));
    for (const Output& other : outputs_) {
        const CudaTensor* tensor = CudaTensor::in(*other.destination);
        const Array& theirs =
            tensor != nullptr ? tensor->array : *other.destination->get_if<Array>();
        if (!may_share_memory(array, theirs)) continue;
        throw ValueError(cat("'", other.part->path, "' and '", part.path,
                             "' are both written, and share memory. Give separate arrays."));
    }
}

void Operands::add_host_output(const Part& part, const Value& value, const Layout& place) {
    const Array& array = *value.get_if<Array>();
    check_output(part, array);
    layout::Unpacking unpacking(place.type(), array, part.path,
                                part.is_read ? layout::Overwrite::changed : layout::Overwrite::all);
    const Buffer buffer = Buffer::with_layout(
        place, part.is_read ? std::optional(value) : std::nullopt, {}, *device_);
    outputs_.push_back({&part, buffer, &value, std::move(unpacking)});
    add_view(part, buffer);
}

Shape Operands::broadcast_shape() const {
    const auto describe = [](const Operand& operand) {
        return cat("'", operand.leaf->path, "' has the shape ",
                   shape_text(description_of(operand.view.value()).view.shape),
                   operand.leaf->shape.empty()
                       ? ""
                       : cat(", of which ", shape_text(leading_axes(operand)), " broadcasts"));
    };
    const auto length_of = [](const Operand& operand, std::size_t from_end) -> std::uint64_t {
        const std::span axes = leading_axes(operand);
        return from_end < axes.size() ? axes[axes.size() - 1 - from_end] : 1;
    };
    std::size_t rank = 0;
    for (const Operand& operand : items) rank = std::max(rank, leading_axes(operand).size());
    Shape shape(rank, 1);
    for (std::size_t from_end = 0; from_end < rank; ++from_end) {
        const Operand* first = nullptr;
        for (const Operand& operand : items) {
            const std::uint64_t length = length_of(operand, from_end);
            if (length == 1) continue;
            if (first != nullptr && length != length_of(*first, from_end)) {
                throw ValueError(cat("The arguments do not broadcast together: ", describe(*first),
                                     ", and ", describe(operand), "."));
            }
            first = first != nullptr ? first : &operand;
            shape[rank - 1 - from_end] = length;
        }
    }
    for (const Operand& operand : items) {
        if (!operand.leaf->is_written || std::ranges::equal(leading_axes(operand), shape)) continue;
        Shape needed = shape;
        needed.insert(needed.end(), operand.leaf->shape.begin(), operand.leaf->shape.end());
        throw ValueError(cat("The function writes '", operand.leaf->path,
                             "' for each element, which takes the shape ", shape_text(needed),
                             ", but got an array of shape ",
                             shape_text(operand.view.value().shape()), "."));
    }
    return shape;
}

void Operands::write_back() const {
    for (const Output& output : outputs_) {
        const BufferState& state = description_of(output.buffer);
        if (!output.unpacking) {
            CudaTensor::in(*output.destination)->copy_from(state);
            continue;
        }
        runtime::read_back(state.region(), [&](std::uint64_t at, std::span<const std::byte> in) {
            output.unpacking->read(at, in);
        });
    }
}

}  // namespace pumice::function
