#include "testfile/check/dump.hpp"

#include <algorithm>
#include <charconv>

#include "pumice/array.hpp"
#include "pumice/error.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"
#include "testfile/parse/test_file.hpp"

namespace pumice::testfile {
namespace {

using text::cat;

/// Returns the name that Slang's runner gives a scalar type in a "type: ..." line.
std::string header_name(const Type& type) {
    if (type.name == "intptr_t" || type.name == "uintptr_t") return type.name;
    switch (type.scalar) {
        case Scalar::boolean:
            return "bool";
        case Scalar::f16:
            return "half";
        case Scalar::bf16:
            return "bfloat16";
        case Scalar::f32:
            return "float";
        case Scalar::f64:
            return "double";
        case Scalar::f8e4m3:
            return "float_e4m3";
        case Scalar::f8e5m2:
            return "float_e5m2";
        default:
            return cat(name_of(type.scalar), "_t");
    }
}

template <class T>
std::vector<T> converted(const std::byte* data, Scalar scalar, std::uint64_t count) {
    return Array::view(data, scalar_type(scalar), {count}).to_vector<T>();
}

std::string hexadecimal(std::uint32_t word) {
    std::string digits = format_number(word, 16);
    for (char& digit : digits) digit = digit >= 'a' ? static_cast<char>(digit - 'a' + 'A') : digit;
    return digits;
}

}  // namespace

std::string collapse_blanks(std::string_view text) {
    std::string result;
    for (const char letter : text) {
        if (letter != ' ' && letter != '\t') {
            result += letter;
        } else if (!result.ends_with(' ')) {
            result += ' ';
        }
    }
    return result;
}

Dump::Dump(std::string_view text) {
    for (const std::string& line : TestFile::of({}, text).lines) add_line(collapse_blanks(line));
}

void Dump::add_line(std::string_view line) {
    starts_.push_back(text_.size());
    text_.append(line).push_back('\n');
}

void Dump::add(std::string name, std::vector<std::byte> bytes, const TypePtr& scalar) {
    DumpedBuffer buffer{.name = std::move(name), .bytes = std::move(bytes)};
    if (scalar && scalar->scalar != Scalar::boolean) buffer.scalar = scalar->scalar;
    const Scalar type = buffer.scalar.value_or(Scalar::u32);
    const std::uint64_t count = buffer.bytes.size() / size_of(type);
    if (line_count() + count > max_dump_values) {
        throw LimitError(cat("With the ", count, " values of '", buffer.name,
                             "', the outputs exceed the limit of ", max_dump_values,
                             ". Have the shader reduce them to fewer."));
    }
    if (scalar) add_line(cat("type: ", header_name(*scalar)));
    buffer.begin = line_count();
    const std::byte* data = buffer.bytes.data();
    if (!buffer.scalar) {
        for (const auto word : converted<std::uint32_t>(data, type, count))
            add_line(hexadecimal(word));
    } else if (is_float(type)) {
        for (const double value : converted<double>(data, type, count)) {
            add_line(format_number(value, std::chars_format::fixed, 6));
        }
    } else if (type == Scalar::u64) {
        for (const auto value : converted<std::uint64_t>(data, type, count))
            add_line(format_number(value));
    } else {
        for (const auto value : converted<std::int64_t>(data, type, count))
            add_line(format_number(value));
    }
    buffer.end = line_count();
    buffers_.push_back(std::move(buffer));
}

std::size_t Dump::start_of(std::size_t index) const {
    return index < starts_.size() ? starts_[index] : text_.size();
}

std::string_view Dump::line(std::size_t index) const {
    return std::string_view(text_).substr(starts_[index], start_of(index + 1) - starts_[index] - 1);
}

std::size_t Dump::line_at(std::size_t offset) const {
    if (offset >= text_.size()) return line_count();
    return static_cast<std::size_t>(std::ranges::upper_bound(starts_, offset) - starts_.begin()) -
           1;
}

const Dump::DumpedBuffer* Dump::buffer_at(std::size_t index) const {
    const auto buffer = std::ranges::upper_bound(buffers_, index, {}, &DumpedBuffer::end);
    return buffer != buffers_.end() && buffer->begin <= index ? &*buffer : nullptr;
}

std::optional<Dump::Number> Dump::number(std::size_t index, Scalar untyped) const {
    const DumpedBuffer* buffer = buffer_at(index);
    if (buffer == nullptr) return std::nullopt;
    const Scalar type = buffer->scalar.value_or(untyped);
    const std::byte* data = &buffer->bytes[(index - buffer->begin) * size_of(type)];
    if (is_float(type)) return Number{converted<double>(data, type, 1)[0], true};
    if (type == Scalar::u64) return Number{converted<std::uint64_t>(data, type, 1)[0]};
    return Number{converted<std::int64_t>(data, type, 1)[0]};
}

std::string Dump::context_around(std::size_t index) const {
    constexpr std::size_t before = 3;
    constexpr std::size_t after = 5;
    const std::size_t first = index - std::min(index, before);
    const std::size_t end = std::min(line_count(), index + after + 1);
    std::vector<std::string> labels;
    std::size_t width = 0;
    for (std::size_t i = first; i < end; ++i) {
        const DumpedBuffer* buffer = buffer_at(i);
        labels.push_back(buffer != nullptr ? cat(buffer->name, "[", i - buffer->begin, "]  ") : "");
        width = std::max(width, labels.back().size());
    }
    std::string result;
    for (std::size_t i = first; i < end; ++i) {
        labels[i - first].resize(width, ' ');
        result += cat(i == index ? "\n  > " : "\n    ", labels[i - first], excerpt(line(i)));
    }
    if (end == line_count()) result += index >= end ? "\n  > (end)" : "\n    (end)";
    return result;
}

}  // namespace pumice::testfile
