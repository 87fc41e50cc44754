#include "compile/slang/types.hpp"

#include <algorithm>
#include <vector>

#include "support/checked.hpp"
#include "support/pointer_alignment.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using text::cat;
using Kind = slang::TypeReflection::Kind;

constexpr std::string_view handle_prefix = "DescriptorHandle<";
// A value of interface type starts with two 64-bit ids, of which the code reads only the second.
constexpr std::uint64_t type_id_offset = 8;
constexpr std::uint64_t payload_offset = 16;

/// Abbreviates type names: "vector<float,3>" becomes "float3", and "matrix<int,2,3>" "int2x3".
void shorten(std::string& name, std::string_view generic) {
    for (auto at = name.find(generic); at != std::string::npos; at = name.find(generic, at + 1)) {
        const std::size_t first = at + generic.size();
        const std::size_t end = name.find_first_of("<>", first);
        const std::size_t comma = name.find(',', first);
        if (end == std::string::npos || name[end] != '>' || comma > end) continue;
        std::string sizes = name.substr(comma + 1, end - comma - 1);
        std::ranges::replace(sizes, ',', 'x');
        name.replace(at, end + 1 - at, name.substr(first, comma - first) + sizes);
    }
}

bool known(std::size_t size) { return size != SLANG_UNBOUNDED_SIZE && size != SLANG_UNKNOWN_SIZE; }

TypePtr component_type(slang::TypeReflection* type) {
    const Scalar scalar = scalar_of(type->getScalarType());
    return scalar_type(scalar, {.size = scalar == Scalar::boolean ? 4U : 0U,
                                .name = SlangType{nullptr, type}.name()});
}

TypePtr interface_value(std::uint64_t payload_size, std::string name) {
    const TypePtr word = scalar_type(Scalar::u32, {.name = "uint"});
    std::vector<Member> members{{"type_id", type_id_offset, word}};
    if (payload_size != 0) {
        members.push_back({"payload", payload_offset, array_type(word, payload_size / 4, 4)});
    }
    return struct_type(std::move(members), payload_offset + payload_size, std::move(name));
}

/// Converts the plain data in Slang's type layouts to Type trees, for `data_type`.
class DataTypes {
public:
    TypePtr of(const SlangType& type) {
        slang::TypeLayoutReflection* layout = type.layout;
        if (layout == nullptr) return nullptr;
        // An unsized array reports a size of 0, as does a struct of only that, but both hold data.
        const bool composite = type.kind() == Kind::Array || type.kind() == Kind::Struct;
        if (!composite && layout->getSize() == 0) return nullptr;
        switch (type.kind()) {
            case Kind::Scalar:
                return named(component_type(layout->getType()), type);
            case Kind::Vector:
                return vector_type(component_type(layout->getType()->getElementType()),
                                   static_cast<std::uint32_t>(layout->getElementCount()),
                                   type.name());
            case Kind::Matrix:
                return matrix(type);
            case Kind::Array:
                return array(type);
            case Kind::Struct:
                return structure(type);
            case Kind::Pointer:
                return pointer(type);
            case Kind::Interface:
                return interface_value(
                    std::max<std::uint64_t>(layout->getSize(), payload_offset) - payload_offset,
                    type.name());
            default:
                return array_type(scalar_type(Scalar::u8), layout->getSize(), 1, type.name());
        }
    }

private:
    /// Gives a scalar the name of its declared type, which may be an enum or an atomic.
    static TypePtr named(const TypePtr& scalar, const SlangType& type) {
        return scalar_type(scalar->scalar,
                           {.size = static_cast<std::uint32_t>(scalar->size), .name = type.name()});
    }

    static TypePtr matrix(const SlangType& type) {
        slang::TypeLayoutReflection* layout = type.layout;
        const TypePtr scalar = component_type(layout->getType()->getElementType());
        const unsigned rows = layout->getRowCount();
        const unsigned columns = layout->getColumnCount();
        const bool row_major = layout->getMatrixLayoutMode() != SLANG_MATRIX_LAYOUT_COLUMN_MAJOR;
        const std::uint64_t lines = row_major ? rows : columns;
        const std::uint64_t line = scalar->size * (row_major ? columns : rows);
        return matrix_type(scalar, rows, columns, std::max(line, layout->getStride() / lines),
                           row_major, type.name());
    }

    TypePtr array(const SlangType& type) {
        const TypePtr element = of(type.element());
        if (!element) return nullptr;
        const std::uint64_t stride = std::max<std::uint64_t>(
            type.layout->getElementStride(SLANG_PARAMETER_CATEGORY_UNIFORM), element->extent);
        const std::size_t count = type.layout->getElementCount();
        if (count == 0 || count == SLANG_UNBOUNDED_SIZE) return array_type(element, {}, stride);
        // A length that depends on a specialization constant is 1 until `with_layout_of` corrects
        // it.
        return array_type(element, known(count) ? count : 1, stride);
    }

    TypePtr structure(const SlangType& type) {
        std::vector<Member> members;
        std::uint64_t end = 0;
        for (unsigned i = 0; i < type.layout->getFieldCount(); ++i) {
            slang::VariableLayoutReflection* field = type.layout->getFieldByIndex(i);
            TypePtr member = of(SlangType::of(field));
            if (!member) continue;
            const std::uint64_t offset = known(field->getOffset()) ? field->getOffset() : end;
            end = std::max(end, offset + member->extent);
            members.push_back({type.field_name(i), offset, std::move(member)});
        }
        if (members.empty()) return nullptr;
        const std::size_t size = type.layout->getSize();
        return struct_type(std::move(members), known(size) ? std::max<std::uint64_t>(size, end) : 0,
                           type.name());
    }

    TypePtr pointer(const SlangType& type) {
        // Pointers inside a pointee are not followed, since they may form a cycle.
        if (in_pointee_) return pointer_type(nullptr, type.name());
        in_pointee_ = true;
        TypePtr pointee = of(type.element());
        in_pointee_ = false;
        return pointer_type(std::move(pointee), type.name());
    }

    bool in_pointee_ = false;
};

std::uint64_t widest_scalar(const Type& type) {
    if (type.kind == Type::Kind::scalar) return type.size;
    if (type.kind != Type::Kind::structure) return widest_scalar(*type.element);
    std::uint64_t widest = 1;
    for (const Member& member : type.members) {
        widest = std::max(widest, widest_scalar(*member.type));
    }
    return widest;
}

std::optional<std::uint64_t> length_of(const Type& array) {
    if (array.runtime_length) return std::nullopt;
    return array.count;
}

/// Returns `declared` with the layout of `lowered`, or null if their shapes do not correspond.
TypePtr match(const TypePtr& declared, const TypePtr& lowered);

TypePtr match_matrix(const Type& declared, const Type& lowered) {
    const auto rows = static_cast<std::uint32_t>(declared.count);
    const auto with = [&](bool row_major) {
        return matrix_type(declared.element, rows, declared.columns, lowered.stride, row_major,
                           declared.name);
    };
    // Slang's rows are SPIR-V's columns.
    if (lowered.kind == Type::Kind::matrix) return with(!lowered.row_major);
    if (lowered.kind != Type::Kind::array) return nullptr;
    if (rows != declared.columns) return with(lowered.count == rows);
    // A matrix that SPIR-V cannot express is an array of rows, whatever order was asked for.
    const Scalar scalar = declared.scalar;
    const bool floats = scalar == Scalar::f16 || scalar == Scalar::f32 || scalar == Scalar::f64;
    return with(!floats || declared.row_major);
}

bool is_interface_value(const Type& type) {
    return !type.members.empty() && type.members[0].name == "type_id" &&
           type.members[0].offset == type_id_offset;
}

TypePtr match_struct(const Type& declared, const Type& lowered) {
    if (lowered.kind != Type::Kind::structure) return nullptr;
    const std::vector<Member>& actual = lowered.members;
    if (is_interface_value(declared) && actual.size() >= 2 && actual[1].offset == type_id_offset) {
        return interface_value(actual.size() > 2 ? round_up(actual[2].type->extent, 4) : 0,
                               declared.name);
    }
    std::vector<Member> members = declared.members;
    // Reflection reports a zero-length array as unsized, and the SPIR-V leaves it out.
    if (actual.size() < members.size())
        std::erase_if(members, [](const Member& it) { return it.type->runtime_length; });
    if (actual.size() != members.size()) return nullptr;
    for (std::size_t i = 0; i < actual.size(); ++i) {
        members[i].offset = actual[i].offset;
        members[i].type = with_layout_of(members[i].type, actual[i].type);
    }
    return struct_type(std::move(members), lowered.size, declared.name);
}

TypePtr match_pointer(Type declared, const Type& lowered) {
    if (declared.element && lowered.element)
        declared.element = with_layout_of(declared.element, lowered.element);
    if (lowered.scalar == Scalar::pointer) {
        declared.stride = lowered.stride;
        pointer_alignment(declared) = pointer_alignment(lowered);
    }
    return std::make_shared<const Type>(std::move(declared));
}

TypePtr match(const TypePtr& declared, const TypePtr& lowered) {
    switch (declared->kind) {
        case Type::Kind::structure:
            return match_struct(*declared, *lowered);
        case Type::Kind::matrix:
            return match_matrix(*declared, *lowered);
        case Type::Kind::array:
            if (lowered->kind != Type::Kind::array) return nullptr;
            return array_type(with_layout_of(declared->element, lowered->element),
                              length_of(*lowered), lowered->stride);
        default:
            if (lowered->kind == Type::Kind::structure || lowered->extent != declared->extent) {
                return nullptr;
            }
            return declared->scalar == Scalar::pointer ? match_pointer(*declared, *lowered)
                                                       : declared;
    }
}

/// Transposes the matrices in a SPIR-V type to match the source: SPIR-V's columns are Slang's rows.
TypePtr with_slang_matrices(const TypePtr& lowered) {
    if (lowered->kind == Type::Kind::matrix) {
        return matrix_type(lowered->element, lowered->columns,
                           static_cast<std::uint32_t>(lowered->count), lowered->stride,
                           !lowered->row_major);
    }
    Type type = *lowered;
    if (type.element) type.element = with_slang_matrices(type.element);
    for (Member& member : type.members) member.type = with_slang_matrices(member.type);
    return std::make_shared<const Type>(std::move(type));
}

/// Removes the descriptor handles from a type. Returns null if nothing else is left.
TypePtr drop_handles(const TypePtr& type) {
    if (!holds_handles(*type)) return type;
    if (type->kind == Type::Kind::array) {
        const TypePtr element = drop_handles(type->element);
        return element ? array_type(element, length_of(*type), type->stride) : nullptr;
    }
    std::vector<Member> members;
    for (const Member& member : type->members) {
        if (TypePtr rest = drop_handles(member.type)) {
            members.push_back({member.name, member.offset, std::move(rest)});
        }
    }
    return members.empty() ? nullptr : struct_type(std::move(members), type->size, type->name);
}

}  // namespace

SlangType SlangType::of(slang::VariableLayoutReflection* variable) {
    slang::TypeLayoutReflection* layout = variable->getTypeLayout();
    slang::VariableReflection* declaration = variable->getVariable();
    slang::TypeReflection* declared = declaration != nullptr ? declaration->getType() : nullptr;
    return {layout, declared != nullptr ? declared : layout->getType()};
}

std::string SlangType::name() const {
    if (declared == nullptr) return {};
    Owned<ISlangBlob> blob;
    declared->getFullName(OutPointer(blob));
    std::string name = text_of(blob);
    for (const char* noise : {", DefaultDataLayout", ", DefaultPushConstantDataLayout",
                              "SLANG_ParameterGroup_", ", Access.ReadWrite, AddressSpace.Device"}) {
        text::replace_all(name, noise, "");
    }
    shorten(name, "vector<");
    shorten(name, "matrix<");
    return name;
}

bool SlangType::is_handle() const {
    return kind() == Kind::Vector && name().starts_with(handle_prefix);
}

SlangType SlangType::element() const {
    slang::TypeLayoutReflection* inner = layout->getElementTypeLayout();
    slang::TypeReflection* type = nullptr;
    if (declared != nullptr && declared->getKind() == kind()) {
        type = kind() == Kind::Resource ? declared->getResourceResultType()
                                        : declared->getElementType();
    }
    return {inner, type == nullptr && inner != nullptr ? inner->getType() : type};
}

std::string SlangType::field_name(unsigned index) const {
    const char* given = layout->getFieldByIndex(index)->getName();
    if (given != nullptr) return std::string_view(given) == "$base" ? "base" : given;
    if (name().starts_with("Optional<")) return index == 0 ? "value" : "hasValue";
    return cat("_", index);
}

Scalar scalar_of(slang::TypeReflection::ScalarType scalar) {
    using From = slang::TypeReflection::ScalarType;
    switch (scalar) {
        case From::Bool:
            return Scalar::boolean;
        case From::Int8:
            return Scalar::i8;
        case From::UInt8:
            return Scalar::u8;
        case From::Int16:
            return Scalar::i16;
        case From::UInt16:
            return Scalar::u16;
        case From::Int32:
            return Scalar::i32;
        case From::Int64:
        case From::IntPtr:
            return Scalar::i64;
        case From::UInt64:
        case From::UIntPtr:
            return Scalar::u64;
        case From::Float16:
            return Scalar::f16;
        case From::BFloat16:
            return Scalar::bf16;
        case From::Float32:
            return Scalar::f32;
        case From::Float64:
            return Scalar::f64;
        case From::FloatE4M3:
            return Scalar::f8e4m3;
        case From::FloatE5M2:
            return Scalar::f8e5m2;
        default:
            return Scalar::u32;
    }
}

TypePtr word_array() { return array_type(scalar_type(Scalar::u32, {.name = "uint"}), {}, 4); }

TypePtr data_type(const SlangType& type) { return DataTypes().of(type); }

TypePtr tightly_packed(const TypePtr& type) {
    switch (type->kind) {
        case Type::Kind::matrix:
            return matrix_type(
                type->element, static_cast<std::uint32_t>(type->count), type->columns,
                type->element->size * (type->row_major ? type->columns : type->count),
                type->row_major, type->name);
        case Type::Kind::array: {
            const TypePtr element = tightly_packed(type->element);
            return array_type(element, length_of(*type),
                              round_up(element->size, widest_scalar(*element)));
        }
        case Type::Kind::structure: {
            if (is_interface_value(*type)) return type;
            std::vector<Member> members;
            std::uint64_t end = 0;
            for (const Member& member : type->members) {
                TypePtr packed = tightly_packed(member.type);
                const std::uint64_t offset = round_up(end, widest_scalar(*packed));
                end = offset + packed->size;
                members.push_back({member.name, offset, std::move(packed)});
            }
            return struct_type(std::move(members), 0, type->name);
        }
        default:
            return type;
    }
}

TypePtr with_layout_of(const TypePtr& declared, const TypePtr& lowered) {
    if (!declared) return with_slang_matrices(lowered);
    // Slang wraps blocks, arrays and matrices in structs of one member.
    for (TypePtr inner = lowered;; inner = inner->members[0].type) {
        if (TypePtr matched = match(declared, inner)) return matched;
        if (inner->members.size() != 1 || inner->members[0].offset != 0) break;
    }
    return with_slang_matrices(lowered);
}

bool holds_handles(const Type& type) {
    if (type.kind == Type::Kind::vector) return type.name.starts_with(handle_prefix);
    if (type.kind == Type::Kind::array) return holds_handles(*type.element);
    return std::ranges::any_of(type.members,
                               [](const Member& member) { return holds_handles(*member.type); });
}

TypePtr without_handles(const TypePtr& block) {
    TypePtr rest = drop_handles(block);
    return rest ? rest : struct_type({}, block->size, block->name);
}

}  // namespace pumice::compile
