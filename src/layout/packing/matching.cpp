#include "layout/packing/matching.hpp"

#include <algorithm>

#include "layout/packing/array_moves.hpp"
#include "layout/packing/values.hpp"
#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "support/runtime_array.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::layout {
namespace {

using Kind = Type::Kind;

/// Returns a scalar or struct type with its members tightly packed, and with pointers as uint64.
TypePtr without_padding(const Type& element) {
    if (element.kind == Kind::scalar) {
        return scalar_type(element.scalar == Scalar::pointer ? Scalar::u64 : element.scalar);
    }
    std::vector<Member> members;
    std::uint64_t offset = 0;
    for (const Member& member : element.members) {
        const HostArrayType form = host_array_type(member.type);
        members.push_back({member.name, offset, packed_type(form.shape, form.element)});
        offset += members.back().type->size;
    }
    return struct_type(std::move(members), 0, element.name);
}

TypePtr in_native_order(const TypePtr& type) {
    if (type->kind == Kind::scalar) return type->swapped ? scalar_type(type->scalar) : type;
    auto native = std::make_shared<Type>(*type);
    if (native->element) native->element = in_native_order(native->element);
    for (Member& member : native->members) member.type = in_native_order(member.type);
    return native;
}

/// Returns the element type that an Array gives a Buffer. One complex number, which is a read-only
/// Array of no dimensions, becomes complex64 as one float becomes float32.
TypePtr element_for(const Array& array) {
    const bool number = array.element && array.element->scalar == Scalar::c128 &&
                        array.shape.empty() && !array.writable;
    return number ? scalar_type(Scalar::c64) : array.element;
}

/// An ElementFinder chooses one element type for all the values in nested lists. It prefers complex
/// numbers to floats, floats to integers and integers to booleans, and then the widest type.
class ElementFinder {
public:
    void add(const Value& value, std::uint32_t depth = 0) {
        if (const auto* list = value.get_if<List>()) {
            // Lists this deep are ragged, being deeper than the first element. Packing reports
            // that.
            if (depth > max_type_depth) return;
            for (const Value& item : *list) add(item, depth + 1);
        } else if (const auto* array = value.get_if<Array>()) {
            add(element_for(*array));
        } else if (value.get_if<double>() != nullptr) {
            add(real_);
        } else if (value.get_if<bool>() != nullptr) {
            add(truth_);
        } else if (is_number(value)) {
            add(integer_);
        } else {
            throw BindingError(text::cat(
                "A Buffer cannot take its layout from ", describe(value),
                ". Use shader.buffer(name, value), which lays it out as the shader declares."));
        }
    }

    /// Returns the chosen type. A float of under 32 bits becomes float32 if the lists mix it with
    /// another type, whose values it might not hold.
    TypePtr element() const {
        if (!element_) return real_;
        if (is_complex(element_->scalar) && has_float64_) return scalar_type(Scalar::c128);
        return mixed_ && is_float(element_->scalar) && element_->size < real_->size ? real_
                                                                                    : element_;
    }

private:
    static std::pair<int, std::uint64_t> rank(const Type& type) {
        if (is_complex(type.scalar)) return {3, type.size};
        return {(is_float(type.scalar) ? 2 : 0) + (is_integer(type.scalar) ? 1 : 0), type.size};
    }
    void add(const TypePtr& element) {
        has_float64_ = has_float64_ || element->scalar == Scalar::f64;
        mixed_ = mixed_ || (element_ && element->scalar != element_->scalar);
        if (!element_ || (element != element_ && rank(*element) > rank(*element_)))
            element_ = element;
    }

    TypePtr truth_ = scalar_type(Scalar::boolean);
    TypePtr integer_ = scalar_type(Scalar::i32);
    TypePtr real_ = scalar_type(Scalar::f32);
    TypePtr element_;
    bool mixed_ = false;
    bool has_float64_ = false;
};

void add_runs(const Type& type, std::uint64_t offset, std::vector<ByteRun>& runs) {
    if (!type.interleaved) {
        runs.push_back({offset, type.size});
        return;
    }
    for (std::uint64_t i = 0; i < type.count; ++i) {
        add_runs(*type.element, offset + (i * type.stride), runs);
    }
}

}  // namespace

HostArrayType host_array_type(const TypePtr& type) {
    Dimensions dimensions = dimensions_of(type);
    return {without_padding(*dimensions.element), std::move(dimensions.shape)};
}

TypePtr buffer_type(const Shape& shape, const TypePtr& element) {
    const Dimensions inner = dimensions_of(element);
    const bool boolean =
        inner.element->kind == Kind::scalar && inner.element->scalar == Scalar::boolean;
    const TypePtr stored =
        boolean ? scalar_type(Scalar::boolean, {.size = 4}) : in_native_order(inner.element);
    return packed_type(shape, packed_type(inner.shape, stored));
}

TypePtr buffer_type(const Value& value) {
    if (const auto* bytes = value.get_if<Bytes>()) {
        return buffer_type({bytes->data.count()}, scalar_type(Scalar::u8));
    }
    if (const auto* array = value.get_if<Array>())
        return buffer_type(array->shape, element_for(*array));
    const Shape shape = probe(value).shape;
    ElementFinder finder;
    finder.add(value);
    return buffer_type(shape, finder.element());
}

std::optional<Layout> runtime_array(const Layout& block) {
    const Type& type = *block.type();
    if (type.runtime_length) return block;
    if (!has_runtime_array(type)) return std::nullopt;
    return runtime_array(block[type.members.back().name]);
}

TypePtr with_length(const TypePtr& type, std::uint64_t count) {
    if (!has_runtime_array(*type)) return type;
    if (type->runtime_length) return array_type(type->element, count, type->stride);
    std::vector<Member> members = type->members;
    members.back().type = with_length(members.back().type, count);
    // A shader computes the array's length from the buffer's size, so no padding may follow the
    // last element.
    return struct_type(std::move(members), size_with_length(*type, count), type->name);
}

std::vector<ByteRun> data_runs(const Type& type) {
    std::vector<ByteRun> runs;
    add_runs(type, 0, runs);
    std::ranges::sort(runs, {}, &ByteRun::offset);
    // An interleaved type ends with its last scalar, and not with that element's padding.
    std::erase_if(runs, [&](const ByteRun& run) { return run.offset > type.size; });
    if (!runs.empty()) runs.back().size = type.size - runs.back().offset;
    return runs;
}

}  // namespace pumice::layout
