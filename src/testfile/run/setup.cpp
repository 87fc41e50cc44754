#include "testfile/run/setup.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "pumice/error.hpp"
#include "pumice/texture.hpp"
#include "runtime/binding/names.hpp"
#include "runtime/kernel/kernel_queries.hpp"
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

// Zeroed bytes after each buffer, for the accesses that no device guards: those of cooperative
// matrices and pointers. This covers a 256 x 256 matrix of any type.
constexpr std::uint64_t slack = std::uint64_t{512} << 10;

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

Error no_output(std::string_view path) {
    return Error{cat("'", path, "' is not a buffer, so it cannot be an output.")};
}

Error second_input(std::string_view path) {
    return Error{cat("'", path, "' already has an input, and only one of them could be bound.")};
}

/// A lone number is as wide as the scalar that it is for. Other data may run on past its place.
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
        if (!input.wide) std::memcpy(&bits, input.bytes.data(), std::min(input.bytes.size(), 8UL));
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

Record take_constants(std::vector<Input>& inputs, const Interface& interface) {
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

Setup::Setup(const TestFile& file, const std::vector<Input>& inputs, Kernel kernel)
    : kernel_(std::move(kernel)),
      places_(kernel_.parameters(), kernel_.shader().interface().declaration_order),
      contents_(kernel_.parameters().size()) {
    try {
        std::uint64_t position = 0;
        for (const Input& input : inputs) {
            line_ = input.line;
            if (input.kind != Kind::constant) {
                assign(places_.find({}, input.name, position++), input);
                continue;
            }
            if (input.out) throw no_output(input.name);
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

void Setup::assign(const Place& place, const Input& input) {
    line_ = input.line;
    if (input.kind == Kind::buffer) return assign_buffer(place, input);
    if (input.kind == Kind::resource) return assign_resource(place, input);
    if (input.out) {
        if (!place.parameter || !place.type) throw no_output(place.path);
        outputs_.push_back({.name = place.path, .parameter = place.parameter});
    }
    if (input.kind == Kind::data) {
        write(place, data_for(input, place.type));
    } else if (input.kind == Kind::object) {
        assign_object(place, input);
    } else {
        assign_children(place, input);
    }
}

void Setup::assign_children(Place place, const Input& input) {
    // GLSL wraps every array in a block.
    if (input.kind == Kind::elements && place.type && place.type->members.size() == 1 &&
        place.type->members[0].type->kind == Type::Kind::array) {
        place = places_.at_path(place, place.type->members[0].name);
    }
    for (std::size_t i = 0; i < input.children.size(); ++i) {
        const Input& child = input.children[i];
        line_ = child.line;
        assign(places_.find(place, child.name, i), child);
    }
}

void Setup::assign_object(const Place& place, const Input& input) {
    const Input& contents = input.children[0];
    if (input.type_name.empty() || !place.type || place.type->members.empty() ||
        place.type->members[0].name != "type_id" ||
        without_blanks(place.type->name) == input.type_name) {
        return assign(place, contents);
    }
    std::vector<std::string> known;
    for (const Implementation& candidate : kernel_.shader().interface().implementations) {
        if (candidate.interface_name != place.type->name) continue;
        known.push_back(candidate.type->name);
        if (without_blanks(candidate.type->name) != input.type_name) continue;
        write(places_.at_path(place, "type_id"), bytes_of(candidate.id));
        // The compiler drops a payload that no code reads.
        if (place.type->members.size() == 1) return;
        Place payload = places_.at_path(place, "payload");
        payload.type = candidate.type;
        return assign(payload, contents);
    }
    throw Error(cat(input.type_name, " is not among the implementations of ", place.type->name,
                    " (", text::join(known), "). Add a type_conformance line for it."));
}

void Setup::assign_buffer(const Place& place, const Input& input) {
    std::vector<std::byte> bytes = input.bytes;
    for (const auto& [offset, name] : input.addresses) {
        const auto target = named_.find(name);
        if (target == named_.end()) {
            throw Error(cat("'", excerpt(name), "' is neither a number nor an earlier buffer."));
        }
        std::ranges::copy(bytes_of(target->second.address()), &bytes[offset]);
    }
    const TypePtr declared = place.parameter ? largest_type(*place.parameter) : nullptr;
    const Buffer buffer = make_buffer(bytes, declared);
    if (!named_.emplace(place.path, buffer).second) throw second_input(place.path);
    const std::uint64_t size = std::max(bytes.size(), declared ? declared->extent : 0);
    if (input.out) outputs_.push_back({place.path, buffer, size, place.parameter});

    if (place.parameter) {
        const Parameter& parameter = kernel_.parameters()[*place.parameter];
        auto& resource = contents_[*place.parameter].resource;
        if (has_input(*place.parameter) || alias_has_input(*place.parameter))
            throw second_input(place.path);
        resource = buffer;
        if (is_texel_buffer(parameter) && !input.format.empty()) {
            resource = Texture::texel_buffer(buffer, format_named(input.format));
        }
    } else if (place.type && place.type->extent == sizeof(std::uint64_t)) {
        write(place, bytes_of(buffer.address()));
    } else if (place.type) {
        throw Error(cat("'", place.path, "' is ", place.type->name, " within '",
                        display_name(kernel_.parameters()[place.block]),
                        "', so it cannot take a buffer."));
    } else {
        refuse_group(place);
    }

    if (const auto counter = places_.parameter_named(place.path + ".counter")) {
        if (!input.counter) throw Error(cat("'", place.path, "' has a counter: add counter=0."));
        contents_[*counter].resource = make_buffer(bytes_of(*input.counter), nullptr);
    }
}

void Setup::assign_resource(const Place& place, const Input& input) {
    if (place.type) {
        throw Error(cat("'", place.path, "' is ", place.type->name,
                        ", which cannot take a texture or a sampler."));
    }
    if (input.out) throw no_output(place.path);
    if (!place.parameter) return refuse_group(place);
    if (has_input(*place.parameter) || alias_has_input(*place.parameter))
        throw second_input(place.path);
    const Parameter& parameter = kernel_.parameters()[*place.parameter];
    if (is_seen(*place.parameter)) {
        contents_[*place.parameter].resource = make_resource(input, parameter, kernel_.device());
    }
}

void Setup::refuse_group(const Place& place) const {
    for (const Parameter& it : kernel_.parameters()) {
        if (it.name.starts_with(place.path + ".") || it.name.starts_with(place.path + "[")) {
            throw Error(cat(
                "'", place.path,
                "' is a struct or an array of resources. Give the input to one of them, such as '",
                it.name, "'."));
        }
    }
}

TypePtr Setup::largest_type(std::size_t index) const {
    TypePtr largest = kernel_.parameters()[index].type;
    for (const std::size_t alias : runtime::aliases_of(kernel_, index)) {
        const TypePtr& other = kernel_.parameters()[alias].type;
        if (largest && other && other->size > largest->size) largest = other;
    }
    return largest;
}

bool Setup::is_seen(std::size_t index) const {
    return kernel_.parameters()[index].used || !runtime::aliases_of(kernel_, index).empty();
}

bool Setup::has_input(std::size_t index) const {
    return contents_[index].resource || !contents_[index].bytes.empty();
}

bool Setup::alias_has_input(std::size_t index) const {
    return std::ranges::any_of(runtime::aliases_of(kernel_, index),
                               [&](std::size_t alias) { return has_input(alias); });
}

// As in Slang's runner, the bytes may run on into the next members, but not past the block.
void Setup::write(const Place& place, std::span<const std::byte> bytes) {
    if (!place.type) {
        if (!place.parameter) return refuse_group(place);
        throw Error(cat("'", place.path, "' is ", kernel_.parameters()[*place.parameter].type_name,
                        ", which cannot take plain data."));
    }
    const Type& whole = *kernel_.parameters()[place.block].type;
    std::uint64_t size = whole.size;
    const std::uint64_t end = place.offset + bytes.size();
    if (const std::optional<OpenEnd> open = open_end(whole); open && end > open->offset) {
        size =
            open->offset + round_up(end - open->offset, std::max<std::uint64_t>(open->stride, 1));
    }
    if (size > max_input_bytes) {
        throw Error(cat("'", place.path, "' lies beyond the limit of ",
                        text::byte_count(max_input_bytes), "."));
    }
    auto& [resource, block] = contents_[place.block];
    if (resource || alias_has_input(place.block))
        throw second_input(display_name(kernel_.parameters()[place.block]));
    block.resize(std::max(block.size(), size));
    if (place.offset >= block.size()) return;
    std::copy_n(bytes.begin(), std::min(bytes.size(), block.size() - place.offset),
                &block[place.offset]);
}

Buffer Setup::make_buffer(std::span<const std::byte> bytes, const TypePtr& type) {
    const std::uint64_t size = round_up(std::max({bytes.size(), type ? type->size : 0, 4UL}), 4);
    const Buffer whole = Buffer::bytes(size + slack, kernel_.device());
    if (!bytes.empty()) whole.write(raw(bytes));
    return buffers_.emplace_back(whole.slice(0, size).as_bytes());
}

void Setup::bind(std::size_t index) {
    const Parameter& parameter = kernel_.parameters()[index];
    auto& [resource, bytes] = contents_[index];
    const bool dumped = std::ranges::find(outputs_, index, &Output::parameter) != outputs_.end();
    const bool seen = is_seen(index);
    if ((!seen && !dumped) || (!has_input(index) && alias_has_input(index))) return;
    if (!resource && bytes.empty() && parameter.optional && parameter.element != 0) return;
    if (!resource && parameter.type) {
        const std::uint64_t size = largest_type(index)->size;
        bytes.resize(std::max(bytes.size(), size));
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
    if (seen) kernel_.set(display_name(parameter), *resource);
}

TypePtr Setup::dumped_scalar(const Parameter& parameter) const {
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

Dump Setup::dump(bool typed) const {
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
