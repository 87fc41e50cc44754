#include "compile/slang/parameters.hpp"

#include <algorithm>

#include "compile/slang/types.hpp"
#include "pumice/error.hpp"
#include "spirv/reflect/reflection.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using text::cat;
using Kind = slang::TypeReflection::Kind;
using Category = slang::ParameterCategory;
using Variable = slang::VariableLayoutReflection;

/// Returns whether a variable takes up any of this category of binding or storage.
bool occupies(Variable* variable, Category category) {
    if (variable == nullptr) return false;
    for (unsigned i = 0; i < variable->getCategoryCount(); ++i) {
        if (variable->getCategoryByIndex(i) == category) return true;
    }
    return false;
}

/// Returns whether a type is plain data, with no resource, block or descriptor handle in it.
bool is_plain(const SlangType& type) {
    switch (type.kind()) {
        case Kind::Array:
            return is_plain(type.element());
        case Kind::Struct:
            for (unsigned i = 0; i < type.layout->getFieldCount(); ++i) {
                if (!is_plain(SlangType::of(type.layout->getFieldByIndex(i)))) return false;
            }
            return true;
        case Kind::ConstantBuffer:
        case Kind::ParameterBlock:
        case Kind::TextureBuffer:
        case Kind::ShaderStorageBuffer:
        case Kind::Resource:
        case Kind::SamplerState:
            return false;
        default:
            return !type.is_handle();
    }
}

/// Returns the T of a type such as ConstantBuffer<T>, or null if the type is not generic.
slang::TypeReflection* first_argument(slang::TypeReflection* type) {
    slang::GenericReflection* generic = type->getGenericContainer();
    return generic != nullptr ? generic->getConcreteType(generic->getTypeParameter(0)) : nullptr;
}

std::string joined(const std::string& path, const std::string& field) {
    return path.empty() ? field : cat(path, ".", field);
}

/// A position in the tree of a program's parameters. Slang gives each binding as an offset from its
/// parent's, so the cursor adds them up on the way down.
struct Cursor {
    /// The parameter's name, such as "scene.lights[2]".
    std::string path;
    /// The path without its indices.
    std::string symbol;
    std::uint32_t set = 0, binding = 0;
    /// The descriptor set that a ParameterBlock at this position would get.
    std::uint32_t own_set = 0;
    std::uint32_t element = 0;
    bool optional = false;
    /// The enclosing block, and the path from its start.
    SlangParameter::Place data;

    /// Returns this cursor with a variable's set and binding offsets added.
    Cursor at(Variable* variable) const {
        Cursor cursor = *this;
        cursor.binding +=
            static_cast<std::uint32_t>(variable->getOffset(Category::DescriptorTableSlot));
        if (occupies(variable, Category::DescriptorTableSlot)) {
            cursor.set += static_cast<std::uint32_t>(
                variable->getBindingSpace(Category::DescriptorTableSlot));
        }
        cursor.own_set +=
            static_cast<std::uint32_t>(variable->getOffset(Category::SubElementRegisterSpace));
        return cursor;
    }

    /// Returns the cursor for a field of the current struct.
    Cursor field(Variable* variable, const std::string& name) const {
        Cursor cursor = at(variable);
        cursor.path = joined(path, name);
        cursor.symbol = joined(symbol, name);
        cursor.data.path = joined(data.path, name);
        return cursor;
    }
};

ImageType image_of(const SlangType& type) {
    const auto shape = static_cast<unsigned>(type.layout->getResourceShape());
    constexpr std::array dimensions{Dimension::d1, Dimension::d2, Dimension::d3, Dimension::cube,
                                    Dimension::buffer};
    ImageType image;
    image.dimension = dimensions.at((shape & SLANG_RESOURCE_BASE_SHAPE_MASK) - SLANG_TEXTURE_1D);
    image.arrayed = (shape & SLANG_TEXTURE_ARRAY_FLAG) != 0;
    image.multisampled = (shape & SLANG_TEXTURE_MULTISAMPLE_FLAG) != 0;
    image.depth = (shape & SLANG_TEXTURE_SHADOW_FLAG) != 0;
    if (slang::TypeReflection* texel = type.layout->getResourceResultType()) {
        image.sampled = scalar_of(texel->getScalarType());
    }
    return image;
}

/// Returns the format whose texels are a texture's elements. Floats and vectors of three have none.
std::string usual_format(const SlangType& type, Scalar scalar) {
    slang::TypeReflection* texel = type.layout->getResourceResultType();
    if (texel == nullptr || (!is_integer(scalar) && scalar != Scalar::f16)) return {};
    const std::size_t channels = texel->getKind() == Kind::Vector ? texel->getElementCount() : 1;
    if (channels != 1 && (channels == 3 || size_of(scalar) == 8)) return {};
    const char* integers = is_signed_integer(scalar) ? "sint" : "uint";
    return cat(std::string_view("rgba").substr(0, channels), 8 * size_of(scalar),
               is_integer(scalar) ? integers : "float");
}

/// Walks Slang's reflection, and flattens nested structs, arrays and blocks into a SlangLayout.
class ParameterCollector {
public:
    explicit ParameterCollector(slang::ShaderReflection* program) : program_(program) {}

    SlangLayout run() && {
        // Slang counts the bindings of global parameters from zero, not from their block's.
        Variable* globals = program_->getGlobalParamsVarLayout();
        scope(globals, Cursor().at(globals), Cursor(), "$globals", "globalParams");
        if (program_->getEntryPointCount() != 0) entry_point(program_->getEntryPointByIndex(0));
        layout_.heap_set = static_cast<std::uint32_t>(program_->getBindlessSpaceIndex());
        return std::move(layout_);
    }

private:
    void entry_point(slang::EntryPointReflection* entry) {
        layout_.entry.name = entry->getName();
        if (entry->getStage() == SLANG_STAGE_VERTEX) layout_.entry.stage = Stage::vertex;
        if (entry->getStage() == SLANG_STAGE_FRAGMENT) layout_.entry.stage = Stage::fragment;
        std::array<SlangUInt, 3> size{};
        entry->getComputeThreadGroupSize(size.size(), size.data());
        for (std::size_t i = 0; i < size.size(); ++i) {
            layout_.entry.workgroup_size.at(i) = static_cast<std::uint32_t>(size.at(i));
        }
        in_entry_ = true;
        Cursor cursor = Cursor().at(entry->getVarLayout());
        cursor.symbol = "entryPointParams";
        scope(entry->getVarLayout(), cursor, cursor, layout_.entry.name, cursor.symbol);
    }

    /// Visits the globals or an entry point's parameters, whose plain data forms a nameless block.
    void scope(Variable* variable, Cursor block, Cursor contents, std::string name,
               std::string symbol) {
        SlangType type{variable->getTypeLayout(), nullptr};
        if (type.kind() == Kind::ConstantBuffer) {
            Variable* container = type.layout->getContainerVarLayout();
            Variable* element = type.layout->getElementVarLayout();
            type.layout = element->getTypeLayout();
            block.symbol = std::move(symbol);
            contents = contents.at(element);
            contents.data.block = layout_.parameters.size();
            add_block(type, block.at(container), container).block_name = std::move(name);
        }
        fields(type, contents);
    }

    void fields(const SlangType& type, const Cursor& cursor) {
        for (unsigned i = 0; i < type.layout->getFieldCount(); ++i) {
            Variable* variable = type.layout->getFieldByIndex(i);
            const SlangType field = SlangType::of(variable);
            const Cursor inner = cursor.field(variable, type.field_name(i));
            if (occupies(variable, Category::SpecializationConstant)) constant(variable, inner);
            const bool varying =
                in_entry_ && cursor.path.empty() && is_plain(field) && field.layout->getSize() == 0;
            if (!varying) visit(field, inner);
        }
    }

    void constant(Variable* variable, const Cursor& cursor) {
        Constant constant{
            .name = cursor.path,
            .id = static_cast<std::uint32_t>(variable->getOffset(Category::SpecializationConstant)),
            .type = scalar_of(variable->getTypeLayout()->getScalarType())};
        std::int64_t whole = 0;
        float fraction = 0;
        slang::VariableReflection* declaration = variable->getVariable();
        if (constant.type == Scalar::f32 || constant.type == Scalar::f64) {
            if (SLANG_SUCCEEDED(declaration->getDefaultValueFloat(&fraction))) {
                constant.default_value.emplace(fraction);
            }
        } else if (SLANG_SUCCEEDED(declaration->getDefaultValueInt(&whole))) {
            if (constant.type == Scalar::boolean) {
                constant.default_value.emplace(whole != 0);
            } else {
                constant.default_value.emplace(whole);
            }
        }
        layout_.constants.push_back(std::move(constant));
    }

    void visit(const SlangType& type, const Cursor& cursor) {
        const Kind kind = type.kind();
        if (cursor.symbol == counter_stand_in) {
            layout_.has_counter_stand_in = true;
            return;
        }
        if (kind == Kind::Struct && !is_plain(type)) return fields(type, cursor);
        if (kind == Kind::Array && !is_plain(type)) return elements(type, cursor);
        if (kind == Kind::ConstantBuffer || kind == Kind::ParameterBlock)
            return group(type, cursor);
        layout_.declaration_order.push_back(cursor.path);
        if (type.is_handle()) {
            handle(type, cursor);
        } else {
            resource(type, cursor);
        }
    }

    void elements(const SlangType& type, const Cursor& cursor) {
        std::size_t count = type.layout->getElementCount();
        const bool unsized =
            count == 0 || count == SLANG_UNBOUNDED_SIZE || count == SLANG_UNKNOWN_SIZE;
        if (unsized) count = spirv::unsized_array_length;
        for (std::size_t i = 0; i < count; ++i) {
            Cursor inner = cursor;
            inner.path += cat("[", i, "]");
            inner.data.path += cat("[", i, "]");
            inner.element = static_cast<std::uint32_t>((cursor.element * count) + i);
            inner.optional = cursor.optional || unsized;
            visit(type.element(), inner);
        }
    }

    /// Visits a ConstantBuffer, a ParameterBlock or a `cbuffer`.
    void group(const SlangType& type, Cursor cursor) {
        Variable* container = type.layout->getContainerVarLayout();
        if (type.kind() == Kind::ParameterBlock) {
            cursor.set = cursor.own_set;
            cursor.binding = 0;
        }
        // Use the variable's layout, since the one from `element()` already includes its offsets.
        Variable* element = type.layout->getElementVarLayout();
        const SlangType contents{element->getTypeLayout(), type.element().declared};
        Cursor inner = cursor.at(element);
        inner.data = {.block = layout_.parameters.size()};
        if (data_type(contents)) {
            Parameter& block = add_block(contents, cursor.at(container), container);
            block.type_name = type.name();
            name_block(block, type);
        }
        visit(contents, inner);
    }

    /// Makes a block that has no instance name anonymous, so that its members bind by their own
    /// names.
    static void name_block(Parameter& block, const SlangType& type) {
        slang::TypeReflection* contents = first_argument(type.declared);
        // Slang generates a struct for such members, which has a full name but no plain name.
        if (contents != nullptr && contents->getName() == nullptr &&
            SlangType{nullptr, contents}.name() == block.name) {
            block.block_name = std::exchange(block.name, {});
        }
    }

    Parameter& add_block(const SlangType& contents, const Cursor& cursor, Variable* container) {
        const bool pushed = occupies(container, Category::PushConstantBuffer);
        Parameter& block =
            add(cursor, pushed ? ParameterKind::push_constants : ParameterKind::uniform_buffer, "")
                .parameter;
        block.type = data_type(contents);
        return block;
    }

    void handle(const SlangType& type, const Cursor& cursor) {
        slang::TypeReflection* target = first_argument(type.declared);
        const SlangType resolved{program_->getTypeLayout(target), target};
        const std::size_t first = layout_.parameters.size();
        if (resolved.kind() == Kind::ConstantBuffer) {
            add_block(resolved.element(), cursor, nullptr);
        } else {
            resource(resolved, cursor);
        }
        if (layout_.parameters.size() == first) return;
        // A handle refers to a buffer's elements only, so drop the parameter for its counter.
        layout_.parameters.resize(first + 1);
        layout_.parameters.back().handle = cursor.data;
        layout_.parameters.back().parameter.type_name = type.name();
    }

    void resource(const SlangType& type, const Cursor& cursor) {
        if (type.kind() == Kind::SamplerState) {
            add(cursor, ParameterKind::sampler, type.name()).parameter.image.depth =
                type.name() == "SamplerComparisonState";
        } else if (type.kind() == Kind::ShaderStorageBuffer || type.kind() == Kind::TextureBuffer) {
            SlangParameter& added = add(cursor, ParameterKind::storage_buffer, type.name());
            added.writable = true;
            if (slang::TypeReflection* contents = first_argument(type.declared)) {
                added.parameter.type = data_type(
                    {program_->getTypeLayout(contents, slang::LayoutRules::DefaultStructuredBuffer),
                     contents});
            }
            name_block(added.parameter, type);
        } else if (type.kind() == Kind::Resource) {
            const unsigned shape = type.layout->getResourceShape() & SLANG_RESOURCE_BASE_SHAPE_MASK;
            if (shape == SLANG_STRUCTURED_BUFFER || shape == SLANG_BYTE_ADDRESS_BUFFER) {
                buffer(type, cursor, shape == SLANG_BYTE_ADDRESS_BUFFER);
            } else if (shape >= SLANG_TEXTURE_1D && shape <= SLANG_TEXTURE_BUFFER) {
                texture(type, cursor);
            }
        }
    }

    void buffer(const SlangType& type, const Cursor& cursor, bool untyped) {
        SlangParameter& added = add(cursor, ParameterKind::storage_buffer, type.name());
        added.writable = type.layout->getResourceAccess() != SLANG_RESOURCE_ACCESS_READ;
        added.parameter.untyped = untyped;
        if (untyped) {
            added.parameter.type = word_array();
            return;
        }
        if (const TypePtr element = data_type(type.element())) {
            const std::uint64_t stride = type.element().layout->getStride();
            added.parameter.type = array_type(element, {}, std::max(stride, element->extent));
        }
        if (Variable* counter = type.layout->getExplicitCounter()) {
            const bool nested =
                cat(cursor.symbol, cursor.path).find_first_of(".[") != std::string::npos;
            if (nested || type.layout->getSize(Category::DescriptorTableSlot) == 1)
                layout_.unbindable_counter = cursor.path;
            added.symbol += ".elements";
            SlangParameter& count =
                add(cursor.field(counter, "counter"), ParameterKind::storage_buffer, "int");
            count.writable = true;
            count.parameter.type = array_type(scalar_type(Scalar::i32, {.name = "int"}), {}, 4);
        }
    }

    void texture(const SlangType& type, const Cursor& cursor) {
        const ImageType image = image_of(type);
        const bool writable = type.layout->getResourceAccess() != SLANG_RESOURCE_ACCESS_READ;
        ParameterKind kind =
            writable ? ParameterKind::storage_texture : ParameterKind::sampled_texture;
        if (image.dimension == Dimension::buffer) {
            kind = writable ? ParameterKind::storage_texel_buffer
                            : ParameterKind::uniform_texel_buffer;
        } else if ((type.layout->getResourceShape() & SLANG_TEXTURE_COMBINED_FLAG) != 0) {
            kind = ParameterKind::combined_texture;
        }
        SlangParameter& added = add(cursor, kind, type.name());
        added.parameter.image = image;
        added.usual_format = usual_format(type, image.sampled);
        added.writable = writable;
    }

    SlangParameter& add(const Cursor& cursor, ParameterKind kind, std::string type_name) {
        if (layout_.parameters.size() == spirv::max_parameters) {
            throw LimitError(cat("With '", cursor.path, "', the shader has more than the limit of ",
                                 spirv::max_parameters, " resources. Use shorter arrays of them."));
        }
        return layout_.parameters.emplace_back(
            SlangParameter{.parameter = {.name = cursor.path,
                                         .kind = kind,
                                         .type_name = std::move(type_name),
                                         .set = cursor.set,
                                         .binding = cursor.binding,
                                         .element = cursor.element,
                                         .optional = cursor.optional},
                           .symbol = cursor.symbol});
    }

    slang::ShaderReflection* program_;
    SlangLayout layout_;
    bool in_entry_ = false;
};

void find_interfaces(slang::TypeLayoutReflection* layout,
                     std::vector<slang::TypeReflection*>& found) {
    if (layout == nullptr || layout->getKind() == Kind::Pointer) return;
    if (layout->getKind() == Kind::Interface) {
        if (std::ranges::find(found, layout->getType()) == found.end()) {
            found.push_back(layout->getType());
        }
    } else if (layout->getKind() == Kind::Struct) {
        for (unsigned i = 0; i < layout->getFieldCount(); ++i) {
            find_interfaces(layout->getFieldByIndex(i)->getTypeLayout(), found);
        }
    } else {
        find_interfaces(layout->getElementTypeLayout(), found);
    }
}

}  // namespace

SlangLayout layout_of(slang::ShaderReflection* program) {
    return ParameterCollector(program).run();
}

std::vector<slang::TypeReflection*> interfaces_in(slang::ShaderReflection* program) {
    std::vector<slang::TypeReflection*> found;
    find_interfaces(program->getGlobalParamsTypeLayout(), found);
    for (SlangUInt i = 0; i < program->getEntryPointCount(); ++i) {
        find_interfaces(program->getEntryPointByIndex(i)->getTypeLayout(), found);
    }
    return found;
}

}  // namespace pumice::compile
