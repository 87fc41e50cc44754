#include "testfile/run/binder.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "pumice/error.hpp"
#include "pumice/texture.hpp"
#include "runtime/binding/names.hpp"
#include "support/checked.hpp"
#include "support/runtime_array.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"
#include "testfile/run/textures.hpp"

namespace pumice::testfile {
namespace {

using runtime::display_name;
using text::cat;
using Kind = Input::Kind;

// This many zero bytes follow each buffer, since robust buffer access does not cover cooperative
// matrices or pointers. It is enough for a 256 x 256 matrix of any type.
constexpr std::uint64_t guard_bytes = std::uint64_t{512} << 10;

template <class T>
std::span<const std::byte> bytes_of(const T& value) {
    return std::as_bytes(std::span(&value, 1));
}

Bytes raw(std::span<const std::byte> bytes) {
    return {Array::view(bytes.data(), scalar_type(Scalar::u8), {bytes.size()})};
}

bool is_texel_buffer(const Parameter& parameter) {
    return parameter.kind == ParameterKind::uniform_texel_buffer ||
           parameter.kind == ParameterKind::storage_texel_buffer;
}

std::string without_blanks(std::string text) {
    std::erase(text, ' ');
    return text;
}

Error not_an_output_error(std::string_view path) {
    return Error{cat("'", path, "' is not a buffer, so it cannot be an output.")};
}

Error duplicate_input_error(std::string_view path) {
    return Error{cat("'", path, "' already has an input, and only one of them could be bound.")};
}

/// Returns the bytes that an input writes to a target of this type. A single number takes the width
/// of the scalar that it sets. Other data is returned whole, even if it is longer than the target.
std::span<const std::byte> data_for(const Input& input, TypePtr type) {
    while (type && type->members.size() == 1) type = type->members[0].type;
    if (!input.wide || !type || type->kind != Type::Kind::scalar) return input.bytes;
    if (type->size == 8) return bytes_of(*input.wide);
    if (type->size < input.bytes.size()) {
        const std::int64_t room = std::int64_t{1} << (8 * type->size);
        std::int32_t word = 0;
        std::memcpy(&word, input.bytes.data(), sizeof word);
        if (word >= room || word < -room / 2) {
            throw Error(cat("the number does not fit ", type->name, ".",
                            type->scalar == Scalar::f16 ? " Write a half as 1.5h." : ""));
        }
    }
    return std::span(input.bytes).first(type->size);
}

Value constant_value(const Input& input, Scalar type) {
    if (size_of(type) == 8) {
        std::uint64_t bits = input.wide.value_or(0);
        if (!input.wide)
            std::memcpy(&bits, input.bytes.data(), std::min(input.bytes.size(), sizeof bits));
        if (is_float(type)) return std::bit_cast<double>(bits);
        return is_signed_integer(type) ? Value(std::bit_cast<std::int64_t>(bits)) : Value(bits);
    }
    std::uint32_t word = 0;
    std::memcpy(&word, input.bytes.data(), sizeof word);
    if (type == Scalar::boolean) return word != 0;
    if (is_signed_integer(type)) return std::bit_cast<std::int32_t>(word);
    if (is_integer(type)) return word;
    // "1.5h" fills the low 16 bits only.
    if (type == Scalar::f16 && word <= UINT16_MAX) {
        return Array::view(input.bytes.data(), scalar_type(type), {1}).to_vector<float>()[0];
    }
    return std::bit_cast<float>(word);
}

}  // namespace

Record extract_constants(std::vector<Input>& inputs, const Interface& interface) {
    Record constants;
    for (Input& input : inputs) {
        const auto constant = std::ranges::find(interface.constants, input.name, &Constant::name);
        if (constant == interface.constants.end() || input.kind != Kind::data ||
            input.bytes.empty()) {
            continue;
        }
        constants.emplace_back(input.name, constant_value(input, constant->type));
        input.kind = Kind::constant;
    }
    return constants;
}

Binder::Binder(const TestFile& file, const std::vector<Input>& inputs, Kernel kernel)
    : kernel_(std::move(kernel)),
      targets_(kernel_.parameters(), kernel_.shader().interface().declaration_order),
      contents_(kernel_.parameters().size()) {
    try {
        std::uint64_t position = 0;
        for (const Input& input : inputs) {
            line_ = input.line;
            if (input.kind != Kind::constant) {
                assign(targets_.find({}, input.name, position++), input);
                continue;
            }
            if (input.out) throw not_an_output_error(input.name);
            // Only Slang has constants among its parameters.
            position +=
                std::ranges::count(kernel_.shader().interface().declaration_order, input.name);
        }
    } catch (const DeviceError&) {
        throw;
    } catch (const Error& error) {
        file.fail(line_, error.what());
    }
    for (std::size_t i = 0; i < contents_.size(); ++i) bind(i);
}

void Binder::assign(const Target& target, const Input& input) {
    line_ = input.line;
    if (input.kind == Kind::buffer) return assign_buffer(target, input);
    if (input.kind == Kind::resource) return assign_resource(target, input);
    if (input.out) {
        if (!target.parameter || !target.type) throw not_an_output_error(target.path);
        outputs_.push_back({.name = target.path, .parameter = target.parameter});
    }
    if (input.kind == Kind::data) {
        write(target, data_for(input, target.type));
    } else if (input.kind == Kind::object) {
        assign_object(target, input);
    } else {
        assign_children(target, input);
    }
}

void Binder::assign_children(Target target, const Input& input) {
    // GLSL wraps every array in a block.
    if (input.kind == Kind::elements && target.type && target.type->members.size() == 1 &&
        target.type->members[0].type->kind == Type::Kind::array) {
        target = targets_.at_path(target, target.type->members[0].name);
    }
    for (std::size_t i = 0; i < input.children.size(); ++i) {
        const Input& child = input.children[i];
        line_ = child.line;
        assign(targets_.find(target, child.name, i), child);
    }
}

void Binder::assign_object(const Target& target, const Input& input) {
    const Input& contents = input.children[0];
    if (input.type_name.empty() || !target.type || target.type->members.empty() ||
        target.type->members[0].name != "type_id" ||
        without_blanks(target.type->name) == input.type_name) {
        return assign(target, contents);
    }
    std::vector<std::string> known;
    for (const Implementation& candidate : kernel_.shader().interface().implementations) {
        if (candidate.interface_name != target.type->name) continue;
        known.push_back(candidate.type->name);
        if (without_blanks(candidate.type->name) != input.type_name) continue;
        write(targets_.at_path(target, "type_id"), bytes_of(candidate.id));
        // The compiler drops a payload that no code reads.
        if (target.type->members.size() == 1) return;
        Target payload = targets_.at_path(target, "payload");
        payload.type = candidate.type;
        return assign(payload, contents);
    }
    throw Error(cat(input.type_name, " is not among the implementations of ", target.type->name,
                    " (", text::join(known), "). Add a type_conformance line for it."));
}

void Binder::assign_buffer(const Target& target, const Input& input) {
    std::vector<std::byte> bytes = input.bytes;
    for (const auto& [offset, name] : input.addresses) {
        const auto pointee = named_.find(name);
        if (pointee == named_.end()) {
            throw Error(cat("'", excerpt(name), "' is neither a number nor an earlier buffer."));
        }
        std::ranges::copy(bytes_of(pointee->second.address()), &bytes[offset]);
    }
    const TypePtr declared = target.parameter ? largest_type(*target.parameter) : nullptr;
    const Buffer buffer = make_buffer(bytes, declared);
    if (!named_.emplace(target.path, buffer).second) throw duplicate_input_error(target.path);
    const std::uint64_t size =
        std::max<std::uint64_t>(bytes.size(), declared ? declared->extent : 0);
    if (input.out) outputs_.push_back({target.path, buffer, size, target.parameter});

    if (target.parameter) {
        const Parameter& parameter = kernel_.parameters()[*target.parameter];
        auto& resource = contents_[*target.parameter].resource;
        if (has_input(*target.parameter) || alias_has_input(*target.parameter))
            throw duplicate_input_error(target.path);
        resource = buffer;
        if (is_texel_buffer(parameter) && !input.format.empty()) {
            resource = Texture::texel_buffer(buffer, format_named(input.format));
        }
    } else if (target.type && target.type->extent == sizeof(std::uint64_t)) {
        write(target, bytes_of(buffer.address()));
    } else if (target.type) {
        throw Error(cat("'", target.path, "' is ", target.type->name, " within '",
                        display_name(kernel_.parameters()[target.block]),
                        "', so it cannot take a buffer."));
    } else {
        reject_resource_group(target);
    }

    if (const auto counter = targets_.parameter_named(target.path + ".counter")) {
        if (!input.counter) throw Error(cat("'", target.path, "' has a counter: add counter=0."));
        contents_[*counter].resource = make_buffer(bytes_of(*input.counter), nullptr);
    }
}

void Binder::assign_resource(const Target& target, const Input& input) {
    if (target.type) {
        throw Error(cat("'", target.path, "' is ", target.type->name,
                        ", which cannot take a texture or a sampler."));
    }
    if (input.out) throw not_an_output_error(target.path);
    if (!target.parameter) return reject_resource_group(target);
    if (has_input(*target.parameter) || alias_has_input(*target.parameter))
        throw duplicate_input_error(target.path);
    const Parameter& parameter = kernel_.parameters()[*target.parameter];
    if (is_used_or_aliased(*target.parameter)) {
        contents_[*target.parameter].resource = make_resource(input, parameter, kernel_.device());
    }
}

void Binder::reject_resource_group(const Target& target) const {
    for (const Parameter& it : kernel_.parameters()) {
        if (it.name.starts_with(target.path + ".") || it.name.starts_with(target.path + "[")) {
            throw Error(cat(
                "'", target.path,
                "' is a struct or an array of resources. Give the input to one of them, such as '",
                it.name, "'."));
        }
    }
}

TypePtr Binder::largest_type(std::size_t index) const {
    TypePtr largest = kernel_.parameters()[index].type;
    for (const std::size_t alias : signature().aliases_of(index)) {
        const TypePtr& other = kernel_.parameters()[alias].type;
        if (largest && other && other->size > largest->size) largest = other;
    }
    return largest;
}

bool Binder::is_used_or_aliased(std::size_t index) const {
    return kernel_.parameters()[index].used || !signature().aliases_of(index).empty();
}

bool Binder::has_input(std::size_t index) const {
    return contents_[index].resource || !contents_[index].bytes.empty();
}

bool Binder::alias_has_input(std::size_t index) const {
    return std::ranges::any_of(signature().aliases_of(index),
                               [&](std::size_t alias) { return has_input(alias); });
}

// As in Slang's runner, the bytes may run on into the next members, but not past the block.
void Binder::write(const Target& target, std::span<const std::byte> bytes) {
    if (!target.type) {
        if (!target.parameter) return reject_resource_group(target);
        throw Error(cat("'", target.path, "' is ",
                        kernel_.parameters()[*target.parameter].type_name,
                        ", which cannot take plain data."));
    }
    const Type& whole = *kernel_.parameters()[target.block].type;
    std::uint64_t size = whole.size;
    const std::uint64_t end = target.offset + bytes.size();
    if (const std::optional<RuntimeArrayPlacement> open = find_runtime_array(whole);
        open && end > open->offset) {
        size =
            open->offset + round_up(end - open->offset, std::max<std::uint64_t>(open->stride, 1));
    }
    if (size > max_input_bytes) {
        throw Error(cat("'", target.path, "' lies beyond the limit of ",
                        text::byte_count(max_input_bytes), "."));
    }
    auto& [resource, block] = contents_[target.block];
    if (resource || alias_has_input(target.block))
        throw duplicate_input_error(display_name(kernel_.parameters()[target.block]));
    block.resize(std::max<std::uint64_t>(block.size(), size));
    if (target.offset >= block.size()) return;
    std::copy_n(bytes.begin(), std::min<std::uint64_t>(bytes.size(), block.size() - target.offset),
                &block[target.offset]);
}

Buffer Binder::make_buffer(std::span<const std::byte> bytes, const TypePtr& type) {
    const std::uint64_t size =
        round_up(std::max<std::uint64_t>({bytes.size(), type ? type->size : 0, 4}), 4);
    const Buffer whole = Buffer::bytes(size + guard_bytes, kernel_.device());
    if (!bytes.empty()) whole.write(raw(bytes));
    return buffers_.emplace_back(whole.slice(0, size).as_bytes());
}

void Binder::bind(std::size_t index) {
    const Parameter& parameter = kernel_.parameters()[index];
    auto& [resource, bytes] = contents_[index];
    const bool dumped = std::ranges::find(outputs_, index, &Output::parameter) != outputs_.end();
    const bool needed = is_used_or_aliased(index);
    if ((!needed && !dumped) || (!has_input(index) && alias_has_input(index))) return;
    if (!resource && bytes.empty() && parameter.optional && parameter.element != 0) return;
    if (!resource && parameter.type) {
        const std::uint64_t size = largest_type(index)->size;
        bytes.resize(std::max<std::uint64_t>(bytes.size(), size));
        if (parameter.kind != ParameterKind::storage_buffer && !dumped) {
            return kernel_.set(display_name(parameter),
                               raw(std::span(bytes).first(parameter.type->size)));
        }
        const Buffer buffer = make_buffer(bytes, parameter.type);
        resource = buffer;
        for (Output& output : outputs_) {
            if (output.parameter == index) output = {output.name, buffer, bytes.size(), index};
        }
    } else if (!resource) {
        resource = is_texel_buffer(parameter)
                       ? make_buffer(std::vector<std::byte>(16), nullptr)
                       : make_resource(default_resource(parameter), parameter, kernel_.device());
    }
    if (needed) kernel_.set(display_name(parameter), *resource);
}

TypePtr Binder::dumped_scalar(const Parameter& parameter) const {
    TypePtr type = parameter.type;
    if (!type || parameter.untyped) return nullptr;
    // Slang's runner types a buffer's elements only; other languages need wrappers for them.
    const Language language = kernel_.shader().language();
    const bool slang = language == Language::slang || language == Language::hlsl;
    if (slang && type->runtime_length) type = type->element;
    while (!slang && (type->kind == Type::Kind::array || type->members.size() == 1)) {
        type = type->kind == Type::Kind::array ? type->element : type->members[0].type;
    }
    if (type->kind == Type::Kind::vector || type->kind == Type::Kind::matrix) type = type->element;
    return type->kind == Type::Kind::scalar && type->scalar != Scalar::pointer ? type : nullptr;
}

Dump Binder::dump(bool typed) const {
    Dump dump;
    for (const Output& output : outputs_) {
        if (!output.buffer) continue;
        const Array contents = output.buffer->read();
        const bool has_type = typed && output.parameter;
        dump.add(output.name, {contents.data, contents.data + output.size},
                 has_type ? dumped_scalar(kernel_.parameters()[*output.parameter]) : nullptr);
    }
    return dump;
}

}  // namespace pumice::testfile
