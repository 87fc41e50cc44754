#include "spirv/passes/probes/print_format.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>

#include "pumice/error.hpp"
#include "support/scanning.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"

namespace pumice::spirv {
namespace {

using Kind = PrintArgument::Kind;
using Field = PrintFormat::Field;
using text::cat;

constexpr std::string_view digits = "0123456789";

bool is_one_of(char letter, std::string_view letters) {
    return letters.find(letter) != std::string_view::npos;
}

/// Removes and returns the longest prefix of `text`, up to `most` characters, made of `letters`.
std::string_view take(std::string_view& text, std::string_view letters,
                      std::size_t most = std::string_view::npos) {
    const std::string_view taken = text.substr(0, std::min(text.find_first_not_of(letters), most));
    text.remove_prefix(taken.size());
    return taken;
}

/// Returns how messages describe an argument of this kind, and the conversion letters that can
/// print it. The first letter is the one to suggest.
std::pair<std::string_view, std::string_view> description_and_letters(Kind kind) {
    switch (kind) {
        case Kind::boolean:
            return {"a boolean", "diuxXos"};
        case Kind::sint:
            return {"a signed integer", "diuxXoc"};
        case Kind::uint:
            return {"an unsigned integer", "udixXoc"};
        case Kind::real:
            return {"a float", "fFeEgGaA"};
        case Kind::pointer:
            return {"a pointer", "pxXu"};
        case Kind::string:
            return {"a string", "s"};
        default:
            return {"no scalar or vector", ""};
    }
}

/// Reads a format string as literal text and conversions, in alternation.
class Parser {
public:
    Parser(std::string_view format, std::string_view place)
        : format_(format), rest_(format), place_(place) {}

    /// Consumes the text up to the next conversion or the end, and returns it with %% unescaped.
    std::string literal() {
        std::string text;
        while (!rest_.empty() && (rest_[0] != '%' || rest_.starts_with("%%"))) {
            text += rest_[0];
            rest_.remove_prefix(rest_[0] == '%' ? 2 : 1);
        }
        return text;
    }

    bool at_end() const { return rest_.empty(); }

    /// Consumes one conversion and checks it against `argument`, which is null if none is left.
    Field conversion(std::size_t position, const PrintArgument* argument) {
        const std::string_view start = rest_;
        rest_.remove_prefix(1);
        Field field;
        const std::string_view flags = take(rest_, "-+ #0");
        for (const char flag : flags) {
            if (!is_one_of(flag, field.style)) field.style += flag;
        }
        field.style += width();
        if (!take(rest_, ".", 1).empty()) field.style += cat(".", width());
        take(rest_, "hlLjzt", 2);
        std::uint32_t components = 1;
        if (rest_.size() > 1 && rest_[0] == 'v' && is_one_of(rest_[1], "234")) {
            components = rest_[1] - '0';
            rest_.remove_prefix(2);
            take(rest_, "hl", 2);
        }
        field.letter = rest_.empty() ? '\0' : rest_[0];
        rest_ = rest_.substr(rest_.empty() ? 0 : 1);
        const std::string_view spelling = start.substr(0, start.size() - rest_.size());
        if (!is_one_of(field.letter, "diuxXocfFeEgGaAsp")) {
            fail(cat("'", spelling, "' is no conversion. Write %% for a percent sign."));
        }
        if (argument == nullptr) fail(cat("'", spelling, "' has no argument."));
        // The validation layer spells %lu as %ul. Accept that, unless the l begins a word.
        if (field.letter == 'u' && argument->bits == 64 && !spelling.ends_with("lu") &&
            (rest_.size() < 2 || !text::is_identifier_char(rest_[1]))) {
            take(rest_, "l", 1);
        }

        const auto [noun, letters] = description_and_letters(argument->kind);
        if (!is_one_of(field.letter, letters) || components != argument->components) {
            const bool vector = argument->components > 1;
            fail(cat("'", spelling, "' does not fit argument ", position + 1, ", which is ",
                     vector ? cat("a vector of ", argument->components, ", each ") : "", noun,
                     letters.empty() ? ". Print its parts."
                                     : cat(". Use %", vector ? cat("v", argument->components) : "",
                                           letters[0], ".")));
        }
        field.argument = *argument;
        return field;
    }

    [[noreturn]] void fail(std::string_view reason) const {
        constexpr std::size_t most_shown = 200;
        std::string shown;
        for (const char letter : format_.substr(0, most_shown)) {
            const bool plain = static_cast<unsigned char>(letter) >= ' ';
            shown += letter == '\n' ? "\\n" : std::string(1, plain ? letter : ' ');
        }
        throw CompileError(
            text::valid_utf8(cat(place_, ": error: in printf(\"", shown, "\"), ", reason)));
    }

private:
    std::string_view width() {
        const std::string_view number = take(rest_, digits);
        if (!number.empty() &&
            text::parse_number<std::uint32_t>(number).value_or(UINT32_MAX) > max_print_width) {
            fail(cat("a width or precision is more than ", max_print_width, "."));
        }
        return number;
    }

    std::string_view format_, rest_, place_;
};

template <class Value>
std::string printed(std::string_view style, std::string_view conversion, Value value) {
    const std::string format = cat("%", style, conversion);
    std::string text(std::max(std::snprintf(nullptr, 0, format.c_str(), value), 0), '\0');
    static_cast<void>(std::snprintf(text.data(), text.size() + 1, format.c_str(), value));
    return text;
}

// NOLINTBEGIN(google-runtime-int): the types that C's conversions name.
std::string component_text(const Field& field, std::uint64_t bits) {
    const PrintArgument& argument = field.argument;
    const bool wide = argument.bits == 64;
    const auto low = static_cast<std::uint32_t>(bits);
    if (argument.kind == Kind::real) {
        const double value = wide ? std::bit_cast<double>(bits) : std::bit_cast<float>(low);
        // Microsoft's C library prints some NaNs as "-nan(ind)" or "nan(snan)", but not this one.
        constexpr auto plain_nan = std::bit_cast<double>(std::uint64_t{INT64_MAX});
        return printed(field.style, {&field.letter, 1},
                       std::isnan(value) ? std::copysign(plain_nan, value) : value);
    }
    if (field.letter == 's') {
        const char* truth = bits != 0 ? "true" : "false";
        return printed(field.style, "s",
                       argument.kind == Kind::string ? argument.text.c_str() : truth);
    }
    if (field.letter == 'c') return printed(field.style, "c", static_cast<int>(low & 0xffU));
    if (field.letter == 'p') return printed(field.style, "s", printed("", "#llx", bits).c_str());
    if (is_one_of(field.letter, "xXo")) {
        const unsigned long long own = bits << (64 - argument.bits) >> (64 - argument.bits);
        return printed(field.style, cat("ll", field.letter), own);
    }
    const bool negative = argument.kind == Kind::sint && (bits >> (wide ? 63U : 31U)) != 0;
    if (!negative && (field.letter == 'u' || bits >> 63U != 0)) {
        return printed(field.style, "llu", static_cast<unsigned long long>(bits));
    }
    return printed(
        field.style, "lld",
        negative && !wide ? static_cast<std::int32_t>(low) : static_cast<long long>(bits));
}
// NOLINTEND(google-runtime-int)

}  // namespace

PrintFormat::PrintFormat(std::string_view format, std::span<const PrintArgument> arguments,
                         std::string_view place) {
    Parser parser(format, place);
    std::size_t numbers = 0;
    for (after_ = parser.literal(); !parser.at_end(); after_ = parser.literal()) {
        const std::size_t position = fields_.size();
        Field& field = fields_.emplace_back(parser.conversion(
            position, position < arguments.size() ? &arguments[position] : nullptr));
        field.before = after_;
        numbers += field.argument.components;
        words_ += std::size_t{field.argument.components} * field.argument.words_each();
    }
    if (fields_.size() < arguments.size()) {
        parser.fail(cat("argument ", fields_.size() + 1, " has no conversion."));
    }
    if (numbers > max_print_numbers) {
        parser.fail(cat("there are ", numbers, " values, but the limit is ", max_print_numbers,
                        ". Split it."));
    }
}

std::string PrintFormat::text(std::span<const std::uint32_t> values) const {
    std::string message;
    for (const Field& field : fields_) {
        message += field.before;
        for (std::uint32_t component = 0; component < field.argument.components; ++component) {
            std::uint64_t bits = 0;
            for (std::uint32_t word = 0; word < field.argument.words_each(); ++word) {
                bits |= std::uint64_t{values.front()} << (32 * word);
                values = values.subspan(1);
            }
            if (component != 0) message += ", ";
            message += component_text(field, bits);
        }
    }
    return text::valid_utf8(message + after_);
}

}  // namespace pumice::spirv
