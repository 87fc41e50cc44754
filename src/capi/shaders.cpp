// Shaders, their reflection, and types.

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "capi/values.hpp"
#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "support/text.hpp"

using namespace pumice;
using namespace pumice::capi;

namespace {

static_assert(to_c(Language::spirv) == PUMICE_LANGUAGE_SPIRV);
static_assert(to_c(Stage::fragment) == PUMICE_STAGE_FRAGMENT);
static_assert(to_c(ParameterKind::storage_texel_buffer) == PUMICE_PARAMETER_STORAGE_TEXEL_BUFFER);
static_assert(to_c(Type::Kind::structure) == PUMICE_TYPE_STRUCT);

std::map<std::string, std::string> texts_of(const pumice_named_text* texts, uint64_t count,
                                            std::string_view name) {
    std::map<std::string, std::string> result;
    for (const pumice_named_text& item : items(texts, count, name)) {
        result[std::string(utf8(item.name, text::cat("a name in ", name)))] =
            &required(item.text, text::cat("a text in ", name));
    }
    return result;
}

ShaderOptions convert(const pumice_shader_options* options) {
    const pumice_shader_options given = options_or_default(options);
    ShaderOptions result{
        .language = from_c(given.language, Language::spirv, "language"),
        .defines = texts_of(given.defines, given.define_count, "defines"),
        .name = std::string(optional_utf8(given.name, "name")),
        .slang = {.arguments = strings_of(given.slang_arguments, "slang_arguments"),
                  .entry_points = strings_of(given.slang_entry_points, "slang_entry_points"),
                  .specialize = strings_of(given.slang_specialize, "slang_specialize"),
                  .specialize_entry =
                      strings_of(given.slang_specialize_entry, "slang_specialize_entry"),
                  .conformances = strings_of(given.slang_conformances, "slang_conformances")},
        .includes = texts_of(given.includes, given.include_count, "includes")};
    for (const char* folder :
         items(given.include_dirs.items, given.include_dirs.count, "include_dirs"))
        result.include_dirs.push_back(path_of(folder, "an item of include_dirs"));
    return result;
}

template <class T>
const T& item_at(const std::vector<T>& all, uint64_t index, std::string_view what) {
    check_index(index, all.size(), what);
    return all[index];
}

const Interface& interface_of(const pumice_shader* shader) {
    return object_of(shader, "shader").interface();
}

pumice_value default_of(const Constant& constant) {
    if (!constant.default_value) return {};
    const Value& number = *constant.default_value;
    const char* name = constant.name.c_str();
    if (const auto* flag = number.get_if<bool>())
        return {.name = name, .kind = PUMICE_VALUE_BOOL, .integer = *flag};
    if (const auto* integer = number.get_if<int64_t>())
        return {.name = name, .kind = PUMICE_VALUE_INT, .integer = *integer};
    if (const auto* integer = number.get_if<uint64_t>())
        return {.name = name, .kind = PUMICE_VALUE_UINT, .unsigned_integer = *integer};
    return {.name = name, .kind = PUMICE_VALUE_FLOAT, .real = std::get<double>(number.variant())};
}

}  // namespace

void pumice_shader_release(pumice_shader* shader) { delete shader; }
void pumice_type_release(pumice_type* type) { delete type; }

pumice_status pumice_shader_create(const char* source, const pumice_shader_options* options,
                                   pumice_shader** shader) {
    return create(__func__, shader,
                  [&] { return Shader(&required(source, "source"), convert(options)); });
}

pumice_status pumice_shader_load(const char* path, const pumice_shader_options* options,
                                 pumice_shader** shader) {
    return create(__func__, shader,
                  [&] { return Shader::load(path_of(path, "path"), convert(options)); });
}

pumice_status pumice_shader_from_spirv(const uint32_t* words, uint64_t count,
                                       pumice_shader** shader) {
    return create(__func__, shader, [&] { return Shader(items(words, count, "words")); });
}

pumice_status pumice_shader_spirv(const pumice_shader* shader, const char* entry,
                                  const pumice_value* constants, uint64_t count,
                                  pumice_data** words) {
    return create(__func__, words, [&] {
        return Array::of(
            object_of(shader, "shader")
                .spirv(optional_utf8(entry, "entry"), record_of(constants, count, "constants")));
    });
}

pumice_status pumice_shader_serialize(const pumice_shader* shader, pumice_data** bytes) {
    return create(__func__, bytes,
                  [&] { return array_of_bytes(object_of(shader, "shader").serialize()); });
}

pumice_status pumice_shader_deserialize(const void* bytes, uint64_t size, pumice_shader** shader) {
    return create(__func__, shader, [&] { return Shader::deserialize(bytes_at(bytes, size)); });
}

pumice_status pumice_shader_buffer(const pumice_shader* shader, const pumice_device* device,
                                   const char* name, const pumice_value* value,
                                   const uint64_t* count, pumice_buffer** buffer) {
    return create(__func__, buffer, [&] {
        return object_of(shader, "shader")
            .buffer(utf8(name, "name"),
                    value != nullptr ? std::optional(value_of(value, "value")) : std::nullopt,
                    count != nullptr ? std::optional(*count) : std::nullopt,
                    device_or_default(device));
    });
}

pumice_status pumice_shader_get_info(const pumice_shader* shader, pumice_shader_info* info,
                                     uint64_t info_size) {
    return describe(__func__, info, info_size, [&] {
        const Interface& declared = interface_of(shader);
        return pumice_shader_info{.name = shader->object.name().c_str(),
                                  .warnings = declared.warnings.c_str(),
                                  .entry_point_count = declared.entry_points.size(),
                                  .parameter_count = declared.parameters.size(),
                                  .constant_count = declared.constants.size(),
                                  .language = to_c(shader->object.language())};
    });
}

pumice_status pumice_shader_get_entry_point(const pumice_shader* shader, uint64_t index,
                                            pumice_entry_point_info* info, uint64_t info_size) {
    return describe(__func__, info, info_size, [&] {
        const EntryPoint& entry = item_at(interface_of(shader).entry_points, index, "entry point");
        const auto [x, y, z] = entry.workgroup_size;
        return pumice_entry_point_info{entry.name.c_str(), to_c(entry.stage), {x, y, z}};
    });
}

pumice_status pumice_shader_get_parameter(const pumice_shader* shader, uint64_t index,
                                          pumice_parameter_info* info, uint64_t info_size) {
    return describe(__func__, info, info_size, [&] {
        const Parameter& it = item_at(interface_of(shader).parameters, index, "parameter");
        const bool has_texels = !it.type && it.kind != ParameterKind::sampler;
        return pumice_parameter_info{.name = it.name.c_str(),
                                     .block_name = it.block_name.c_str(),
                                     .type_name = it.type_name.c_str(),
                                     .format = it.image.format.c_str(),
                                     .kind = to_c(it.kind),
                                     .dimension = has_texels ? to_c(it.image.dimension) : 0,
                                     .set = it.set,
                                     .binding = it.binding,
                                     .element = it.element,
                                     .used = it.used,
                                     .reads = !it.reads.empty(),
                                     .writes = !it.writes.empty()};
    });
}

pumice_status pumice_shader_get_constant(const pumice_shader* shader, uint64_t index,
                                         pumice_constant_info* info, uint64_t info_size) {
    return describe(__func__, info, info_size, [&] {
        const Constant& constant = item_at(interface_of(shader).constants, index, "constant");
        return pumice_constant_info{.name = constant.name.c_str(),
                                    .id = constant.id ? int64_t{*constant.id} : -1,
                                    .scalar = to_c(constant.type),
                                    .default_value = default_of(constant)};
    });
}

pumice_status pumice_shader_parameter_type(const pumice_shader* shader, uint64_t index,
                                           pumice_type** type) {
    return create(__func__, type, [&] {
        const Parameter& it = item_at(interface_of(shader).parameters, index, "parameter");
        if (it.type) return it.type;
        throw TypeError(text::cat("'", it.name, "' (", it.type_name, ") is not a block."));
    });
}

pumice_status pumice_shader_layout(const pumice_shader* shader, const char* name, uint64_t* offset,
                                   pumice_type** type) {
    return give_layout(__func__, offset, type,
                       [&] { return object_of(shader, "shader").layout(utf8(name, "name")); });
}

pumice_status pumice_type_struct(const pumice_member* members, uint64_t count, uint64_t size,
                                 pumice_type** type) {
    return create(__func__, type, [&] {
        std::vector<Member> converted;
        for (const pumice_member& member : items(members, count, "members")) {
            check_no_extension(member.next, "a member");
            converted.push_back({std::string(utf8(member.name, "a member's name")), member.offset,
                                 layout::packed_type(shape_of(member.shape, member.ndim, "shape"),
                                                     element_type(member.scalar, member.type))});
        }
        return struct_type(std::move(converted), size);
    });
}

pumice_status pumice_type_get_info(const pumice_type* type, pumice_type_info* info,
                                   uint64_t info_size) {
    return describe(__func__, info, info_size, [&] {
        const Type& it = *object_of(type, "type");
        return pumice_type_info{
            .name = it.name.c_str(),
            .kind = to_c(it.kind),
            .scalar = scalar_of(it),
            .size = it.size,
            .count = it.kind == Type::Kind::structure ? it.members.size() : it.count,
            .stride = it.stride,
            .columns = it.kind == Type::Kind::matrix ? it.columns : 0,
            .row_major = it.row_major,
            .runtime_length = it.runtime_length};
    });
}

pumice_status pumice_type_element(const pumice_type* type, pumice_type** element) {
    return create(__func__, element, [&] {
        const Type& it = *object_of(type, "type");
        if (it.element) return it.element;
        throw TypeError(text::cat(it.name, " is not an array, a vector or a matrix."));
    });
}

pumice_status pumice_type_member(const pumice_type* type, uint64_t index, const char** name,
                                 uint64_t* offset, pumice_type** member) {
    clear(name, offset, member);
    return guard(__func__, [&] {
        const char*& name_output = output(name, "name");
        uint64_t& offset_output = output(offset, "offset");
        pumice_type*& member_output = output(member, "member");
        const Member& found = item_at(object_of(type, "type")->members, index, "member");
        member_output = new pumice_type{found.type};
        name_output = found.name.c_str();
        offset_output = found.offset;
    });
}
