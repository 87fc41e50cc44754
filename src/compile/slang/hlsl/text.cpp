#include "compile/slang/hlsl/text.hpp"

#include <algorithm>

#include "support/scanning.hpp"
#include "support/text.hpp"
#include "support/utf8.hpp"

namespace pumice::compile::hlsl {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

/// Returns the length of the comment or white space at the start of `rest`, without a line break
/// that would end a directive.
std::size_t gap_length(std::string_view rest) {
    if (rest.starts_with("\\\n")) return 2;
    if (rest.starts_with("/*")) return std::min(rest.find("*/", 2), rest.size() - 2) + 2;
    if (rest.starts_with("//")) return std::min(rest.find('\n'), rest.size());
    return rest[0] == ' ' || rest[0] == '\t' ? 1 : 0;
}

std::size_t token_length(std::string_view rest) {
    std::size_t length = 1;
    const auto extend = [&](auto goes_on) {
        while (length < rest.size() && goes_on(rest[length])) ++length;
        return length;
    };
    if (rest[0] == '"') {
        extend([&](char it) { return it != '\n' && (it != '"' || rest[length - 1] == '\\'); });
        return rest.substr(length).starts_with('"') ? length + 1 : length;
    }
    if (is_digit(rest[0]) || (rest[0] == '.' && rest.size() > 1 && is_digit(rest[1])))
        return extend([](char it) { return text::is_identifier_char(it) || it == '.'; });
    if (text::is_identifier_char(rest[0])) return extend(text::is_identifier_char);
    if (rest.starts_with("<<=") || rest.starts_with(">>=")) return 3;
    const bool is_pair = rest.size() > 1 && rest[1] == '=' &&
                         std::string_view("+-*/%&|^<>=!").find(rest[0]) != std::string_view::npos;
    return is_pair ? 2 : 1;
}

}  // namespace

bool Token::is_number() const {
    return !text.empty() && (is_digit(text[0]) || (text[0] == '.' && text.size() > 1));
}

bool Token::is_name() const {
    return !text.empty() && text::is_identifier_char(text[0]) && !is_number();
}

Text::Text(std::string_view original) : original_(original) {
    for (std::size_t at = 0; at < original.size(); ++at) {
        if (original[at] == '\n') lines_.push_back(at + 1);
    }
    std::optional<std::size_t> directive;
    bool starts_line = true;
    for (std::size_t at = 0; at < original.size();) {
        const std::string_view rest = original.substr(at);
        if (rest[0] == '\n') {
            directive.reset();
            starts_line = true;
            ++at;
        } else if (const std::size_t gap = gap_length(rest); gap != 0) {
            at += gap;
        } else {
            if (starts_line && rest[0] == '#') directive = tokens_.size();
            starts_line = false;
            tokens_.push_back({rest.substr(0, token_length(rest)), at, directive});
            at += tokens_.back().text.size();
        }
    }
    match_brackets();
}

void Text::match_brackets() {
    std::vector<std::size_t> in_code;
    std::vector<std::size_t> in_directive;
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
        const Token& token = tokens_[i];
        if (token.directive == i) in_directive.clear();
        std::vector<std::size_t>& open = token.directive ? in_directive : in_code;
        if (is_one_of(token.text, ") ] }") && !open.empty()) {
            partners_[i] = open.back();
            partners_[open.back()] = i;
            open.pop_back();
        }
        enclosing_.push_back(open.empty() ? std::nullopt : std::optional(open.back()));
        if (is_one_of(token.text, "( [ {")) open.push_back(i);
    }
}

const Token& Text::operator[](std::size_t index) const {
    static const Token none;
    return index < tokens_.size() ? tokens_[index] : none;
}

std::optional<std::size_t> Text::partner(std::size_t index) const {
    const auto found = partners_.find(index);
    return found != partners_.end() ? std::optional(found->second) : std::nullopt;
}

bool Text::replace(std::size_t index, std::string replacement) {
    return edits_.emplace(index, std::move(replacement)).second;
}

bool Text::append(std::size_t index, std::string_view addition) {
    std::string& edit = edits_.try_emplace(index, tokens_.at(index).text).first->second;
    const std::string spaced = text::cat(" ", addition);
    if (edit.find(spaced) != std::string::npos) return false;
    edit += spaced;
    return true;
}

bool Text::remove(std::size_t index) { return std::exchange(edits_[index], " ") != " "; }

std::string Text::edited() const {
    std::string result;
    std::size_t copied = 0;
    for (const auto& [index, replacement] : edits_) {
        const Token& token = tokens_[index];
        result.append(original_.substr(copied, token.offset - copied)).append(replacement);
        copied = token.offset + token.text.size();
    }
    return result.append(original_.substr(copied));
}

std::optional<Text::Place> Text::locate(std::uint32_t line, std::uint32_t column) const {
    if (line == 0 || line > lines_.size() || tokens_.empty()) return {};
    const std::size_t begin = lines_[line - 1];
    const std::size_t end = line < lines_.size() ? lines_[line] : original_.size();
    const auto first_from = [&](std::size_t offset) {
        return static_cast<std::size_t>(
            std::ranges::lower_bound(tokens_, offset, {}, &Token::offset) - tokens_.begin());
    };
    auto edit = edits_.lower_bound(first_from(begin));
    const bool is_edited = edit != edits_.end() && tokens_[edit->first].offset < end;

    std::size_t at = begin;
    for (std::size_t left = std::max(column, 1U) - 1; left != 0 && at < end;) {
        if (edit != edits_.end() && tokens_[edit->first].offset == at) {
            if (left < edit->second.size()) break;
            left -= edit->second.size();
            at += tokens_[edit++->first].text.size();
        } else {
            --left;
            for (++at; at < end && !text::starts_character(original_[at]);) ++at;
        }
    }
    return Place{std::max<std::size_t>(first_from(at + 1), 1) - 1,
                 static_cast<std::uint32_t>(at - begin + 1), is_edited};
}

std::pair<std::uint32_t, std::uint32_t> Text::position_of(std::size_t index) const {
    const std::size_t offset = tokens_.at(index).offset;
    const auto next = std::ranges::upper_bound(lines_, offset);
    return {static_cast<std::uint32_t>(next - lines_.begin()),
            static_cast<std::uint32_t>(offset - *(next - 1) + 1)};
}

bool is_one_of(std::string_view word, std::string_view list) {
    for (std::size_t at = 0; at < list.size();) {
        const std::size_t end = std::min(list.find(' ', at), list.size());
        if (list.substr(at, end - at) == word) return true;
        at = end + 1;
    }
    return false;
}

std::string_view scalar_name(std::string_view type) {
    const auto drop_dimension = [&] {
        const bool has_one = !type.empty() && type.back() >= '1' && type.back() <= '4';
        if (has_one) type.remove_suffix(1);
        return has_one;
    };
    if (drop_dimension() && type.size() > 2 && type.back() == 'x' && is_digit(type.rbegin()[1])) {
        type.remove_suffix(1);
        drop_dimension();
    }
    return type;
}

}  // namespace pumice::compile::hlsl
