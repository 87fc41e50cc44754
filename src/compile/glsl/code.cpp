#include "compile/glsl/code.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "compile/glsl/scan.hpp"
#include "support/scanning.hpp"
#include "support/text.hpp"

namespace pumice::compile::glsl {
namespace {

bool is_opening(std::string_view token) { return token == "(" || token == "[" || token == "{"; }
bool is_closing(std::string_view token) { return token == ")" || token == "]" || token == "}"; }

/// Returns whether a word of a declaration may have arguments without being a function.
bool takes_arguments(std::string_view word) {
    return word == "layout" || word == "subroutine" || word.starts_with("spirv_");
}

bool is_parameter_qualifier(std::string_view word) {
    static constexpr auto words = std::to_array<std::string_view>(
        {"in", "out", "inout", "const", "precise", "highp", "mediump", "lowp", "coherent",
         "volatile", "restrict", "readonly", "writeonly", "nonuniformEXT"});
    return std::ranges::find(words, word) != words.end();
}

}  // namespace

Code::Code(std::string_view text) : text_(text) {
    std::vector<std::size_t> open;
    for (std::string_view token; !(token = take_token(text)).empty();) {
        if (token == "#") {
            text.remove_prefix(std::min(text.find('\n'), text.size()));
            continue;
        }
        if (is_opening(token)) open.push_back(size());
        tokens_.push_back(token);
        after_.push_back(size());
        if (is_closing(token) && !open.empty()) {
            after_[open.back()] = size();
            open.pop_back();
        }
    }
    for (const std::size_t unclosed : open) after_[unclosed] = size();
}

bool Code::is_identifier(std::size_t at) const {
    const char first = at < size() ? tokens_[at][0] : ' ';
    return text::is_identifier_char(first) && (first < '0' || first > '9');
}

std::size_t Code::after(std::size_t at) const { return at < size() ? after_[at] : at + 1; }

std::optional<std::size_t> Code::find(Range range, std::string_view token) const {
    for (std::size_t at = range.begin; at < range.end; at = after(at)) {
        if ((*this)[at] == token) return at;
    }
    return {};
}

bool Code::has(std::string_view token) const {
    return std::ranges::find(tokens_, token) != tokens_.end();
}

std::vector<Range> Code::items(Range list) const {
    std::vector<Range> result;
    while (!list.empty()) {
        std::size_t end = list.begin;
        // In `coopmat<float, ...>` the commas belong to the type.
        for (bool in_type = false; end < list.end && (in_type || (*this)[end] != ",");) {
            if ((*this)[end] == "<" && (*this)[end - 1].find("coop") != std::string_view::npos)
                in_type = true;
            if ((*this)[end] == ">") in_type = false;
            end = after(end);
        }
        result.push_back({list.begin, std::min(end, list.end)});
        list.begin = end + 1;
    }
    return result;
}

std::string Code::text(Range range) const {
    std::string result;
    for (std::size_t at = range.begin; at < std::min(range.end, size()); ++at) {
        if (at > range.begin && tokens_[at - 1].end() != tokens_[at].begin()) result += ' ';
        result += tokens_[at];
    }
    return result;
}

Range Code::lengths_at(std::size_t at) const {
    Range lengths{at, at};
    while ((*this)[lengths.end] == "[" && (*this)[lengths.end + 1] != "[")
        lengths.end = after(lengths.end);
    return lengths;
}

std::vector<Code::Part> Code::parts_from(std::size_t at, std::size_t end) const {
    std::vector<Part> parts;
    // A part that starts with a bracket is an [[attribute]].
    while (at < end && (is_identifier(at) || (*this)[at] == "[")) {
        const std::size_t begin = at;
        at = after(at);
        if (takes_arguments((*this)[begin]) && (*this)[at] == "(") at = after(at);
        if ((*this)[begin] == "struct" && is_identifier(at)) ++at;
        if ((*this)[at] == "<") at = find({at, end}, ">").value_or(end - 1) + 1;
        if ((*this)[at] == "{") at = after(at);
        parts.push_back({{begin, at}, lengths_at(at)});
        at = parts.back().lengths.end;
    }
    return parts;
}

Declaration Code::declaration_at(std::size_t at) const {
    Declaration it{.whole = {at, at}};
    std::vector<Part> parts = parts_from(at, size());
    if (!parts.empty()) at = parts.back().lengths.end;
    if (parts.size() > 1 && parts.back().tokens.end == parts.back().tokens.begin + 1) {
        it.names.push_back({.name = parts.back().tokens.begin, .lengths = parts.back().lengths});
        parts.pop_back();
    }
    if (!parts.empty()) {
        it.type = parts.back().tokens;
        it.lengths = parts.back().lengths;
        it.qualifiers = {it.whole.begin, it.type.begin};
    }
    if (!it.names.empty() && (*this)[at] == "(") {
        it.parameters = Range{at + 1, after(at) - 1};
        while (at < size() && (*this)[at] != "{" && (*this)[at] != ";") at = after(at);
        if ((*this)[at] == "{") it.body = {at, after(at)};
        it.whole.end = after(at);
        return it;
    }
    const std::size_t end = find({at, size()}, ";").value_or(size());
    it.whole.end = end + 1;
    while (!it.names.empty()) {
        Declarator& last = it.names.back();
        last.end = find({at, end}, ",").value_or(end);
        if ((*this)[at] == "=") last.initializer = {at + 1, last.end};
        const std::size_t next = last.end + 1;
        if (next >= end) break;
        it.names.push_back({.name = next, .lengths = lengths_at(next + 1)});
        at = it.names.back().lengths.end;
    }
    return it;
}

std::vector<Declaration> Code::declarations() const {
    std::vector<Declaration> result;
    for (std::size_t at = 0; at < size(); at = result.back().whole.end)
        result.push_back(declaration_at(at));
    return result;
}

std::vector<Declaration> Code::parameters_of(const Declaration& function) const {
    std::vector<Declaration> result;
    for (const Range item : items(function.parameters.value_or(Range{}))) {
        std::vector<Part> parts = parts_from(item.begin, item.end);
        if (parts.empty() || (*this)[item.begin] == "void") continue;
        Declaration& it = result.emplace_back(Declaration{.whole = item});
        if (parts.size() > 1 && !is_parameter_qualifier((*this)[(parts.end() - 2)->tokens.begin])) {
            it.names.push_back({.name = parts.back().tokens.begin,
                                .lengths = parts.back().lengths,
                                .initializer = {parts.back().lengths.end + 1, item.end},
                                .end = item.end});
            parts.pop_back();
        }
        it.type = parts.back().tokens;
        it.lengths = parts.back().lengths;
        it.qualifiers = {item.begin, it.type.begin};
    }
    return result;
}

void Code::replace(std::size_t at, std::string text) {
    if (at < size()) edits_[at] = std::move(text);
}

void Code::replace(Range range, std::string text) {
    for (std::size_t at = range.begin + 1; at < range.end; ++at) replace(at, "");
    if (!range.empty()) replace(range.begin, std::move(text));
}

void Code::prepend(std::size_t at, std::string_view text) {
    if (at < size()) edits_.try_emplace(at, tokens_[at]).first->second.insert(0, text);
}

void Code::append(std::size_t at, std::string_view text) {
    if (at < size()) edits_.try_emplace(at, tokens_[at]).first->second += text;
}

std::string Code::edited() const {
    std::string result;
    std::size_t copied = 0;
    for (const auto& [at, text] : edits_) {
        const auto start = static_cast<std::size_t>(tokens_[at].data() - text_.data());
        result.append(text_.substr(copied, start - copied)).append(text);
        copied = start + tokens_[at].size();
    }
    return result.append(text_.substr(copied));
}

Code::Place Code::place_of(std::size_t at) const {
    Place place;
    std::string_view rest = text_.substr(0, at < size() ? tokens_[at].data() - text_.data() : 0);
    for (std::size_t end = 0; (end = rest.find('\n')) != std::string_view::npos;) {
        std::string_view line = rest.substr(0, end);
        rest.remove_prefix(end + 1);
        ++place.line;
        if (take_token(line) != "#" || take_token(line) != "line") continue;
        place.line = text::parse_number<std::uint32_t>(take_token(line)).value_or(0);
        const std::string_view file = take_token(line);
        if (file.size() > 2 && file[0] == '"') place.file = file.substr(1, file.size() - 2);
    }
    return place;
}

SourceFault::SourceFault(const Code& code, std::size_t at, const std::string& message)
    : std::runtime_error(message), file(code.place_of(at).file), line(code.place_of(at).line) {}

}  // namespace pumice::compile::glsl
