#include "io/npy_header.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "layout/types/shapes.hpp"
#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"

namespace pumice::io {
namespace {

using text::cat;

constexpr std::array stored_scalars{
    Scalar::boolean, Scalar::i8,  Scalar::u8,  Scalar::i16, Scalar::u16, Scalar::i32, Scalar::u32,
    Scalar::i64,     Scalar::u64, Scalar::f16, Scalar::f32, Scalar::f64, Scalar::c64, Scalar::c128};

/// Returns NumPy's code for a scalar, such as "f4". The format has none for bfloat16 or 8-bit
/// floats, so they get the code of the unsigned integer of their size.
std::string code_of(Scalar scalar) {
    char kind = 'u';
    if (scalar == Scalar::boolean) kind = 'b';
    if (is_signed_integer(scalar)) kind = 'i';
    if (scalar == Scalar::f16 || scalar == Scalar::f32 || scalar == Scalar::f64) kind = 'f';
    if (is_complex(scalar)) kind = 'c';
    return cat(kind, size_of(scalar));
}

void append_utf8(std::string& text, std::uint32_t code) {
    const unsigned tail =
        (code >= 0x80 ? 1 : 0) + (code >= 0x800 ? 1 : 0) + (code >= 0x10000 ? 1 : 0);
    const unsigned lead = tail == 0 ? 0 : 0xFF80U >> tail;
    text += static_cast<char>(lead | (code >> (6 * tail)));
    for (unsigned i = tail; i-- > 0;)
        text += static_cast<char>(0x80U | ((code >> (6 * i)) & 0x3FU));
}

/// A HeaderParser parses the subset of Python's literals that a .npy header uses.
class HeaderParser {
public:
    HeaderParser(std::string_view text, bool utf8) : text_(text), utf8_(utf8) {}

    NpyHeader parse() {
        NpyHeader header;
        std::optional<Shape> shape;
        std::optional<bool> fortran_order;
        expect("{");
        items("}", [&] {
            const std::string key = string();
            expect(":");
            if (key == "descr") {
                header.element = type(0);
            } else if (key == "shape") {
                shape = lengths();
            } else if (key == "fortran_order") {
                fortran_order = accept("True");
                if (!*fortran_order) expect("False");
            } else {
                fail("'descr', 'fortran_order' or 'shape'");
            }
        });
        if (!header.element || !shape || !fortran_order)
            fail("'descr', 'fortran_order' and 'shape'");
        header.shape = std::move(*shape);
        header.fortran_order = *fortran_order;
        return header;
    }

private:
    [[noreturn]] void fail(std::string_view expected) const {
        throw Error(
            cat("its header is damaged (expected ", expected, " at character ", at_ + 1, ")."));
    }

    bool next_is(std::string_view token) {
        at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
        return text_.substr(at_).starts_with(token);
    }
    bool accept(std::string_view token) {
        if (!next_is(token)) return false;
        at_ += token.size();
        return true;
    }
    void expect(std::string_view token) {
        if (!accept(token)) fail(cat("'", token, "'"));
    }

    /// Parses a comma-separated list up to the token `close`, calling `item` to parse each entry.
    template <class Item>
    void items(std::string_view close, const Item& item) {
        while (!accept(close)) {
            item();
            if (!next_is(close)) expect(",");
        }
    }

    /// Parses an unsigned number of at most `most` digits.
    std::uint64_t digits(std::size_t most, int base) {
        const std::string_view rest = text_.substr(at_, most);
        std::uint64_t value = 0;
        const auto [end, error] =
            std::from_chars(rest.data(), rest.data() + rest.size(), value, base);
        if (error != std::errc{}) fail("a number from 0 up");
        at_ += static_cast<std::size_t>(end - rest.data());
        return value;
    }

    /// Parses a shape, which is a tuple of integers.
    Shape lengths() {
        Shape shape;
        expect("(");
        items(")", [&] {
            shape.push_back(digits(std::string_view::npos, 10));
            accept("L");  // Python 2 marked long integers.
        });
        return shape;
    }

    unsigned char letter() {
        if (at_ == text_.size()) fail("the end of a string");
        return static_cast<unsigned char>(text_[at_++]);
    }

    /// Parses what follows a backslash in a string, and returns the code point.
    std::uint32_t escaped() {
        const unsigned char code = letter();
        if (const auto kind = std::string_view("xuU").find(static_cast<char>(code));
            kind != std::string_view::npos) {
            return static_cast<std::uint32_t>(
                std::min<std::uint64_t>(digits(2U << kind, 16), 0x10FFFF));
        }
        const auto control = std::string_view("nrt").find(static_cast<char>(code));
        return control == std::string_view::npos ? code : "\n\r\t"[control];
    }

    std::string string() {
        accept("u");
        if (!next_is("'") && !next_is("\"")) fail("a string");
        const unsigned char quote = letter();
        std::string result;
        for (unsigned char code = letter(); code != quote; code = letter()) {
            if (code == '\\') {
                append_utf8(result, escaped());
            } else if (utf8_) {
                result += static_cast<char>(code);
            } else {
                append_utf8(result, code);
            }
        }
        return text::valid_utf8(result);
    }

    /// Parses the rest of a field's or subarray's tuple, up to its closing parenthesis. Returns
    /// `element`, or an array of it if the tuple ends in a shape.
    TypePtr shaped(TypePtr element) {
        if (accept(",") && next_is("(")) {
            element = layout::packed_type(lengths(), element);
            accept(",");
        }
        expect(")");
        return element;
    }

    /// Parses a dtype: a scalar's code, a subarray's tuple, or a list of fields.
    TypePtr type(std::uint32_t depth) {
        if (depth > max_type_depth) {
            throw LimitError(
                cat("its type is nested deeper than the limit of ", max_type_depth, " levels."));
        }
        if (accept("(")) {
            TypePtr element = type(depth + 1);
            return shaped(std::move(element));
        }
        if (!accept("[")) return parse_npy_scalar(string());

        std::vector<Member> members;
        std::uint64_t offset = 0;
        items("]", [&] {
            expect("(");
            const bool titled = accept("(");
            std::string name = string();
            if (titled)
                items(")", [&] {
                    accept(",");
                    name = string();
                });
            expect(",");
            if (name.empty() && accept("'|V")) {
                offset = checked_add(offset, digits(std::string_view::npos, 10));
                expect("'");
                expect(")");
                return;
            }
            TypePtr element = type(depth + 1);
            members.push_back({std::move(name), offset, shaped(std::move(element))});
            offset = checked_add(offset, members.back().type->size);
        });
        return struct_type(std::move(members), offset);
    }

    std::string_view text_;
    bool utf8_;
    std::size_t at_ = 0;
};

std::string python_string(std::string_view name) {
    std::string result = "'";
    for (const char letter : name) {
        if (const auto special = std::string_view("\n\r\\'").find(letter);
            special != std::string_view::npos) {
            result += {'\\', "nr\\'"[special]};
        } else {
            result += letter;
        }
    }
    return result + "'";
}

/// Returns the header's 'descr' value for an element type that has no padding.
std::string descr_of(const Type& element) {
    if (element.kind == Type::Kind::scalar) {
        return cat(element.size == 1 ? "'|" : "'<", code_of(element.scalar), "'");
    }
    std::vector<std::string> fields;
    for (const Member& member : element.members) {
        const layout::Dimensions inner = layout::dimensions_of(member.type);
        fields.push_back(cat("(", python_string(member.name), ", ", descr_of(*inner.element),
                             inner.shape.empty() ? "" : ", " + shape_text(inner.shape), ")"));
    }
    return cat("[", text::join(fields), "]");
}

}  // namespace

NpyHeader parse_npy_header(std::string_view text, bool utf8) {
    return HeaderParser(text, utf8).parse();
}

TypePtr parse_npy_scalar(std::string_view descr) {
    const std::string_view code =
        descr.substr(std::min(descr.find_first_not_of("<>|="), descr.size()));
    for (const Scalar scalar : stored_scalars) {
        if (code == code_of(scalar)) return scalar_type(scalar, {.swapped = descr[0] == '>'});
    }
    throw Error(cat("it holds the type '", descr.substr(0, 40),
                    "', which no shader has. Save booleans, integers, floats or complex "
                    "numbers, or structs of them."));
}

std::string npy_preamble(const Type& element, const Shape& shape) {
    std::string header = cat("{'descr': ", descr_of(element),
                             ", 'fortran_order': False, 'shape': ", shape_text(shape), ", }");
    constexpr std::uint64_t alignment = 64;
    char version = header.size() + alignment > 0xFFFF ? 2 : 1;
    if (std::ranges::any_of(header, [](unsigned char code) { return code >= 0x80; })) version = 3;

    std::string preamble = std::string(npy_magic) + version + '\0';
    const std::size_t length_size = version == 1 ? 2 : 4;
    const std::size_t start = preamble.size() + length_size;
    header.resize(round_up(start + header.size() + 1, alignment) - start, ' ');
    header.back() = '\n';
    for (std::size_t i = 0; i < length_size; ++i)
        preamble += static_cast<char>(header.size() >> (8 * i));
    return preamble + header;
}

}  // namespace pumice::io
