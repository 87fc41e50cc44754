#include "pumice/json.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <nlohmann/json.hpp>

#include "io/number_text.hpp"
#include "layout/packing/conversion.hpp"
#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "pumice/files.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice {
namespace {

using nlohmann::json;
using text::cat;

/// The size limit of JSON text. A parsed Value takes about fifty times the memory of a short
/// number's text.
constexpr std::uint64_t max_json_size = 64 << 20;
constexpr std::uint64_t max_json_elements = 1 << 28;

[[noreturn]] void throw_too_deep(std::string_view name) {
    throw LimitError(cat(name, " is nested deeper than the limit of ", max_type_depth, " levels."));
}

/// Returns the total number of items in the JSON arrays and objects that `count` arrays of this
/// element and shape become.
double items_in(const Type& element, std::span<const std::uint64_t> shape, double count = 1) {
    double items = 0;
    for (const std::uint64_t length : shape) items += count *= static_cast<double>(length);
    for (const Member& member : element.members) {
        const layout::Dimensions inner = layout::dimensions_of(member.type);
        if (count != 0) items += count + items_in(*inner.element, inner.shape, count);
    }
    return items;
}

/// A Reader builds a Value from the events of nlohmann's SAX parser.
class Reader : public json::json_sax_t {
public:
    explicit Reader(std::string_view name) : name_(name), open_(1) {}

    Value take() { return std::move(open_.front().values.front()); }

    bool null() override { refuse("null"); }
    bool binary(binary_t& /*bytes*/) override { refuse("binary data"); }
    // A number is const so that its Value does not count as a variable that awaits a result.
    bool boolean(const bool value) override { return add(value); }
    bool number_integer(const number_integer_t value) override { return add(value); }
    bool number_unsigned(const number_unsigned_t value) override {
        return std::in_range<std::int64_t>(value) ? add(static_cast<std::int64_t>(value))
                                                  : add(value);
    }
    bool number_float(const number_float_t value, const string_t& /*text*/) override {
        return add(value);
    }
    bool string(string_t& value) override {
        if (value == "NaN") return add(std::numeric_limits<double>::quiet_NaN());
        if (value == "Infinity") return add(std::numeric_limits<double>::infinity());
        if (value == "-Infinity") return add(-std::numeric_limits<double>::infinity());
        refuse("a string");
    }

    bool start_array(std::size_t /*size*/) override {
        if (open_.size() > max_type_depth) throw_too_deep(name_);
        open_.emplace_back();
        return true;
    }
    bool start_object(std::size_t size) override { return start_array(size); }
    bool key(string_t& name) override {
        open_.back().keys.push_back(std::move(name));
        return true;
    }
    bool end_array() override { return add(close().values); }
    bool end_object() override {
        Container object = close();
        Record record;
        record.reserve(object.keys.size());
        for (std::size_t i = 0; i < object.keys.size(); ++i) {
            record.emplace_back(std::move(object.keys[i]), std::move(object.values[i]));
        }
        return add(std::move(record));
    }

    bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                     const json::exception& error) override {
        constexpr std::size_t longest = 300;
        const std::string_view message = error.what();
        // Drop the error code in brackets that the library's message starts with.
        throw Error(
            cat(name_, " is not valid JSON: ", message.substr(message.find(' ') + 1, longest)));
    }

private:
    /// A Container is a JSON array or object that is still being parsed. Arrays have no keys.
    struct Container {
        List values;
        std::vector<std::string> keys;
    };

    bool add(Value value) {
        open_.back().values.push_back(std::move(value));
        return true;
    }

    Container close() {
        Container container = std::move(open_.back());
        open_.pop_back();
        return container;
    }

    [[noreturn]] void refuse(std::string_view what) const {
        std::string path;
        for (const Container& level : std::span(open_).subspan(1)) {
            path += level.keys.empty() ? cat("[", level.values.size(), "]")
                                       : cat(path.empty() ? "" : ".", level.keys.back());
        }
        throw Error(cat(name_, " has ", what, path.empty() ? "" : cat(" at '", path, "'"),
                        ". A shader takes numbers, true, false, arrays and objects."));
    }

    std::string_view name_;
    std::vector<Container> open_;
};

/// A Writer formats a Value as JSON text.
class Writer {
public:
    std::string take() { return std::move(text_); }

    void write(const Value& value, std::uint32_t depth) {
        if (depth > max_type_depth) throw_too_deep("The value");
        std::visit([&](const auto& content) { add(content, depth); }, value.variant());
    }

private:
    template <class Item>
    void sequence(char open, std::uint64_t count, char close, const Item& item) {
        text_ += open;
        for (std::uint64_t i = 0; i < count; ++i) {
            if (i > 0) text_ += ", ";
            item(i);
        }
        text_ += close;
    }

    void key(const std::string& name) {
        text_ += json(name).dump(-1, ' ', false, json::error_handler_t::replace) + ": ";
    }

    /// Writes a float with the fewest digits that read back exactly.
    template <std::floating_point T>
    void real(T value) {
        if (!std::isfinite(value)) {
            text_ += std::isnan(value) ? R"("NaN")" : cat(value < 0 ? "\"-" : "\"", "Infinity\"");
            return;
        }
        text_ += io::exact_digits(value);
    }

    /// Reads the scalar of `type` at `data`, converted to T.
    template <class T>
    static T load(const Type& type, const std::byte* data) {
        T value{};
        const auto conversion = layout::Conversion::between(type, *type_of<T>());
        if (conversion && !conversion->identity()) {
            conversion->run({reinterpret_cast<std::byte*>(&value), 0}, {data, 0}, 1);
        } else {
            std::memcpy(&value, data, sizeof value);
        }
        return value;
    }

    void element(const Type& type, const std::byte* data) {
        if (type.kind == Type::Kind::structure) {
            sequence('{', type.members.size(), '}', [&](std::uint64_t i) {
                const Member& member = type.members[i];
                const layout::Dimensions inner = layout::dimensions_of(member.type);
                key(member.name);
                elements(*inner.element, data + member.offset, inner.shape, inner.strides);
            });
        } else if (is_complex(type.scalar)) {
            const TypePtr part = layout::part_of(type);
            sequence('[', 2, ']',
                     [&](std::uint64_t i) { element(*part, data + (i * part->size)); });
        } else if (type.scalar == Scalar::boolean) {
            add(load<bool>(type, data), 0);
        } else if (type.scalar == Scalar::f64) {
            real(load<double>(type, data));
        } else if (is_float(type.scalar)) {
            real(load<float>(type, data));
        } else if (is_signed_integer(type.scalar)) {
            add(load<std::int64_t>(type, data), 0);
        } else {
            add(load<std::uint64_t>(type, data), 0);
        }
    }

    void elements(const Type& type, const std::byte* data, std::span<const std::uint64_t> shape,
                  std::span<const std::int64_t> strides) {
        if (shape.empty()) {
            element(type, data);
            return;
        }
        sequence('[', shape[0], ']', [&](std::uint64_t i) {
            elements(type, layout::Source{data, strides[0]}[i], shape.subspan(1),
                     strides.subspan(1));
        });
    }

    void add(bool value, std::uint32_t /*depth*/) { text_ += value ? "true" : "false"; }
    void add(std::int64_t value, std::uint32_t /*depth*/) { text_ += std::to_string(value); }
    void add(std::uint64_t value, std::uint32_t /*depth*/) { text_ += std::to_string(value); }
    void add(double value, std::uint32_t /*depth*/) { real(value); }
    void add(const Bytes& bytes, std::uint32_t depth) { add(bytes.data, depth); }
    void add(const Array& array, std::uint32_t /*depth*/) {
        layout::require_element(array);
        items_ += items_in(*array.element, array.shape);
        if (!(items_ <= max_json_elements)) {
            throw LimitError(cat("The value has more than ", max_json_elements,
                                 " elements, the limit for JSON. Save it as .npy."));
        }
        elements(*array.element, array.data, array.shape, array.strides);
    }
    void add(const List& list, std::uint32_t depth) {
        sequence('[', list.size(), ']', [&](std::uint64_t i) { write(list[i], depth + 1); });
    }
    void add(const Record& record, std::uint32_t depth) {
        sequence('{', record.size(), '}', [&](std::uint64_t i) {
            key(record[i].first);
            write(record[i].second, depth + 1);
        });
    }
    static void add(const Resource& /*resource*/, std::uint32_t /*depth*/) {
        throw BindingError(
            "A Buffer, Texture or Sampler cannot be written as JSON. Read it first.");
    }

    std::string text_;
    double items_ = 0;
};

}  // namespace

Value parse_json(std::string_view text, std::string_view name) {
    if (text.size() > max_json_size) {
        throw LimitError(cat(name, " takes ", text::byte_count(text.size()), ", but the limit is ",
                             text::byte_count(max_json_size), ". Use .npy for large arrays."));
    }
    Reader reader(name);
    if (text.find('\0') != std::string_view::npos) {
        throw Error(cat(name, " is not UTF-8 text: it has zero bytes. Save it as UTF-8."));
    }
    const bool has_words = text.find_first_of("NI") != std::string_view::npos;
    json::sax_parse(has_words ? std::string_view(io::quote_nonfinite_numbers(text)) : text,
                    &reader);
    return reader.take();
}

Value load_json(const std::filesystem::path& path) {
    return parse_json(read_file(path, max_json_size), cat("'", path.string(), "'"));
}

std::string to_json(const Value& value) {
    Writer writer;
    writer.write(value, 0);
    return writer.take();
}

void save_json(const std::filesystem::path& path, const Value& value) {
    const std::string text = to_json(value) + "\n";
    write_file(path, std::as_bytes(std::span(text)));
}

}  // namespace pumice
