#include "compile/slang/hlsl/messages.hpp"

#include <algorithm>

#include "support/scanning.hpp"
#include "support/text.hpp"

// A message looks like this:
//
//     error[E30015]: undefined identifier
//      --> blur.hlsl:7:3
//       |
//     7 | x[i] = 2;
//       |   ^ undefined identifier 'i'.
//     --'

namespace pumice::compile::hlsl {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// Reads the severity, the code and the heading. Returns false if the line starts no message.
bool read_heading(std::string_view line, Message& message) {
    if (line.starts_with("fatal ")) line.remove_prefix(line.find(' ') + 1);
    const std::string_view severity = line.substr(0, line.find_first_of("[:"));
    const std::size_t colon = line.find(": ");
    if (colon == npos || (severity != "error" && severity != "warning" && severity != "note"))
        return false;
    message.severity = severity;
    message.sentence = line.substr(colon + 2);
    if (line.substr(severity.size()).starts_with("[E")) {
        const std::string_view number = line.substr(0, colon - 1).substr(severity.size() + 2);
        message.code = Code{text::parse_number<std::uint16_t>(number).value_or(0)};
    }
    return true;
}

void read_place(std::string_view place, Message& message) {
    const auto take_number = [&] {
        const std::size_t colon = place.rfind(':');
        const auto number = text::parse_number<std::uint32_t>(place.substr(colon + 1));
        place = place.substr(0, colon);
        return number.value_or(0);
    };
    message.column = take_number();
    message.line = take_number();
    message.file = place;
}

void read_detail(std::string_view line, Message& message) {
    line = text::trim(line);
    if (line.starts_with("--> ") && message.line == 0) read_place(line.substr(4), message);
    if (!line.starts_with('|') || line.find('^') == npos) return;
    const std::size_t start = line.find_first_not_of("^ ", line.find('^'));
    if (start != npos) message.sentence = line.substr(start);
}

}  // namespace

std::string_view Message::quoted(std::size_t n) const {
    const std::vector<std::string_view> parts = text::fields(sentence, "'");
    return (2 * n) + 2 < parts.size() ? parts[(2 * n) + 1] : std::string_view();
}

std::vector<Message> parse_messages(std::string_view output) {
    std::vector<Message> messages;
    std::size_t start = 0;
    for (std::size_t at = 0; at < output.size();) {
        const std::size_t end = std::min(output.find('\n', at), output.size());
        const std::string_view line = output.substr(at, end - at);
        if (Message next; read_heading(line, next) || messages.empty()) {
            messages.push_back(next);
            start = at;
        } else {
            read_detail(line, messages.back());
        }
        at = end + 1;
        messages.back().whole = output.substr(start, at - start);
    }
    return messages;
}

}  // namespace pumice::compile::hlsl
