#include "capi/values.hpp"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "pumice/error.hpp"
#include "support/runtime_array.hpp"
#include "support/text.hpp"

namespace pumice::capi {
namespace {

using text::cat;

static_assert(to_c(Scalar::c128) == PUMICE_SCALAR_C128);

/// Gives the array's leading axes the caller's strides.
void set_strides(Array& array, std::span<const std::int64_t> strides, std::string_view name) {
    std::uint64_t room = max_type_size;
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
        if (array.shape[axis] < 2) continue;  // Its stride is never applied, and may be anything.
        const auto stride = static_cast<std::uint64_t>(strides[axis]);
        const std::uint64_t distance = strides[axis] < 0 ? 0 - stride : stride;
        if (distance > room / (array.shape[axis] - 1)) {
            throw InvalidArgument(cat(name, " has a stride of ", strides[axis], " on axis ", axis,
                                      ", so it spans more than ", text::byte_count(max_type_size),
                                      ". Strides are in bytes."));
        }
        room -= distance * (array.shape[axis] - 1);
        array.strides[axis] = strides[axis];
    }
}

/// Throws if a field that the value's kind does not use is set: it was meant to hold the value.
void check_unused_fields(const pumice_value& value, std::string_view name) {
    struct Field {
        std::string_view name;
        bool is_set;
        pumice_value_kind first_kind, last_kind;
    };
    const auto fields = std::to_array<Field>({
        {"integer", value.integer != 0, PUMICE_VALUE_BOOL, PUMICE_VALUE_INT},
        {"unsigned_integer", value.unsigned_integer != 0, PUMICE_VALUE_UINT, PUMICE_VALUE_UINT},
        {"real", value.real != 0, PUMICE_VALUE_FLOAT, PUMICE_VALUE_FLOAT},
        {"array", value.array != nullptr, PUMICE_VALUE_ARRAY, PUMICE_VALUE_BYTES},
        {"items", value.items != nullptr, PUMICE_VALUE_LIST, PUMICE_VALUE_RECORD},
        {"count", value.count != 0, PUMICE_VALUE_LIST, PUMICE_VALUE_RECORD},
        {"buffer", value.buffer != nullptr, PUMICE_VALUE_BUFFER, PUMICE_VALUE_BUFFER},
        {"texture", value.texture != nullptr, PUMICE_VALUE_TEXTURE, PUMICE_VALUE_TEXTURE},
        {"sampler", value.sampler != nullptr, PUMICE_VALUE_SAMPLER, PUMICE_VALUE_SAMPLER},
        {"data", value.data != nullptr, PUMICE_VALUE_DATA, PUMICE_VALUE_DATA},
    });
    for (const Field& field : fields) {
        if (field.is_set && (value.kind < field.first_kind || value.kind > field.last_kind)) {
            throw InvalidArgument(cat("'", name, "' has `", field.name, "` set, which its kind (",
                                      value.kind, ") does not use. Set `kind` to match."));
        }
    }
}

/// Returns what a field of the value called `name` points to.
template <class T>
const T& field_of(const T* pointer, std::string_view field, std::string_view name) {
    if (pointer == nullptr) throw_null(cat("`", field, "` of '", name, "'"));
    return *pointer;
}

Array bytes_of(const Array& array, std::string_view name) {
    if (!array.contiguous())
        throw InvalidArgument(cat("'", name, "' is bytes, so it must be row-major with no gaps."));
    Array bytes =
        Array::view(array.data, scalar_type(Scalar::u8), {array.count() * array.element->size});
    bytes.writable = array.writable;
    return bytes;
}

Array for_use(Array view, std::string_view name, Use use) {
    if (use == Use::during_call) return view;
    if (view.writable) {
        throw InvalidArgument(
            cat("'", name,
                "' is a writable array, but pumice would use it after this call has returned.\n"
                "  Give it to pumice_kernel_run, hand it over with pumice_data_wrap, or make it "
                "read-only to have it copied."));
    }
    Array copy = view.copy();
    copy.writable = false;
    return copy;
}

Record convert_record(std::span<const pumice_value> values, std::string_view name, Use use,
                      std::uint32_t depth);

Value convert(const pumice_value& value, std::string_view name, Use use, std::uint32_t depth) {
    if (depth > max_type_depth) {
        throw LimitError(cat("'", name, "' nests lists and records deeper than the limit of ",
                             max_type_depth, " levels."));
    }
    check_no_extension(value.next, name);
    check_unused_fields(value, name);
    const auto array = [&] { return array_of(&field_of(value.array, "array", name), name); };
    switch (value.kind) {
        case PUMICE_VALUE_BOOL:
            return value.integer != 0;
        case PUMICE_VALUE_INT:
            return value.integer;
        case PUMICE_VALUE_UINT:
            return value.unsigned_integer;
        case PUMICE_VALUE_FLOAT:
            return value.real;
        case PUMICE_VALUE_ARRAY:
            return for_use(array(), name, use);
        case PUMICE_VALUE_BYTES:
            return Bytes{for_use(bytes_of(array(), name), name, use)};
        case PUMICE_VALUE_LIST: {
            List list;
            list.reserve(items(value.items, value.count, name).size());
            for (const pumice_value& item : items(value.items, value.count, name))
                list.push_back(convert(item, name, use, depth + 1));
            return list;
        }
        case PUMICE_VALUE_RECORD:
            return convert_record(items(value.items, value.count, name), name, use, depth + 1);
        case PUMICE_VALUE_BUFFER:
            return field_of(value.buffer, "buffer", name).object;
        case PUMICE_VALUE_TEXTURE:
            return field_of(value.texture, "texture", name).object;
        case PUMICE_VALUE_SAMPLER:
            return field_of(value.sampler, "sampler", name).object;
        case PUMICE_VALUE_DATA:
            return field_of(value.data, "data", name).object;
        default:
            throw InvalidArgument(cat("'", name, "' has the kind ", value.kind,
                                      ", but needs one from PUMICE_VALUE_BOOL to "
                                      "PUMICE_VALUE_DATA."));
    }
}

Record convert_record(std::span<const pumice_value> values, std::string_view name, Use use,
                      std::uint32_t depth) {
    Record record;
    record.reserve(values.size());
    for (const pumice_value& value : values) {
        if (value.name == nullptr)
            throw InvalidArgument(cat("item ", record.size(), " of ", name, " needs a name."));
        const std::string_view member = utf8(value.name, "a value's name");
        record.emplace_back(member, convert(value, member, use, depth));
    }
    return record;
}

}  // namespace

TypePtr element_type(pumice_scalar scalar, const pumice_type* type) {
    const std::optional<Scalar> given = from_c(scalar, Scalar::c128, "scalar");
    if (given.has_value() == (type != nullptr)) {
        throw InvalidArgument(
            cat("an element needs a `scalar` or a `type`, but has ", given ? "both." : "neither."));
    }
    if (given) return scalar_type(*given);
    if (has_runtime_array(*type->object)) {
        throw InvalidArgument(cat(type->object->name,
                                  " has no fixed size, so it cannot be an element. Give the type "
                                  "of its items, or make its buffer with pumice_shader_buffer."));
    }
    return type->object;
}

pumice_scalar scalar_of(const Type& type) {
    const bool has_one = type.kind != Type::Kind::array && type.kind != Type::Kind::structure;
    return has_one ? to_c(type.scalar) : pumice_scalar{PUMICE_SCALAR_NONE};
}

std::vector<std::string> strings_of(const pumice_strings& strings, std::string_view name) {
    std::vector<std::string> result;
    for (const char* item : items(strings.items, strings.count, name))
        result.emplace_back(utf8(item, text::cat("an item of ", name)));
    return result;
}

Shape shape_of(const std::uint64_t* lengths, std::uint32_t ndim, std::string_view name) {
    if (ndim > max_type_depth)
        throw LimitError(cat("ndim is ", ndim, ", but the limit is ", max_type_depth, "."));
    const auto given = items(lengths, ndim, name);
    return {given.begin(), given.end()};
}

Array array_of(const pumice_array* array, std::string_view name) {
    const pumice_array given = options_or_default(&required(array, name), name);
    const TypePtr element = element_type(given.scalar, given.type);
    Array view = Array::view(given.data, element, shape_of(given.shape, given.ndim, "shape"));
    view.writable = given.writable != 0;
    if (given.data == nullptr && view.count() > 0) throw_null(cat("`data` of '", name, "'"));
    if (given.strides != nullptr) {
        set_strides(view, {given.strides, given.ndim}, name);
    } else if (given.column_major != 0) {
        std::uint64_t stride = element->size;
        for (std::size_t axis = 0; axis < given.ndim; ++axis) {
            view.strides[axis] = static_cast<std::int64_t>(stride);
            stride *= view.shape[axis];
        }
    }
    return view;
}

Value value_of(const pumice_value* value, std::string_view name, Use use) {
    return convert(required(value, name), name, use, 0);
}

Record record_of(const pumice_value* values, std::uint64_t count, std::string_view name, Use use) {
    return convert_record(items(values, count, name), name, use, 0);
}

Array array_of_bytes(std::string bytes) {
    auto owner = std::make_shared<std::string>(std::move(bytes));
    Array array = Array::view(owner->data(), scalar_type(Scalar::u8), {owner->size()});
    array.owner = std::move(owner);
    return array;
}

std::string_view bytes_at(const void* bytes, std::uint64_t size) {
    const auto given = items(static_cast<const char*>(bytes), size, "bytes");
    return {given.begin(), given.end()};
}

}  // namespace pumice::capi
