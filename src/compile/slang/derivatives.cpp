#include "compile/slang/derivatives.hpp"

#include <algorithm>
#include <optional>

#include "spirv/passes/slang/checkpoints.hpp"
#include "support/text.hpp"

namespace pumice::compile {
namespace {

using text::cat;

bool may_mention(const Source& source, std::string_view word) {
    const auto has = [&](const std::string& text) { return text.find(word) != std::string::npos; };
    const auto has_value = [&](const auto& entry) { return has(entry.second); };
    const auto file_has = [&](const auto& file) {
        return file.second && (file.first.ends_with(".slang-module") || has(*file.second));
    };
    const ShaderOptions& options = source.options;
    return has(source.text) || std::ranges::any_of(options.defines, has_value) ||
           std::ranges::any_of(options.includes, has_value) ||
           std::ranges::any_of(options.slang.arguments, has) ||
           std::ranges::any_of(source.files->contents(), file_has);
}

/// Quotes the first line of a loop, with its [MaxIters] if that is on the line before.
std::string quoted_loop(const Source& source, const spirv::SourceLine& place) {
    const auto line = [&](std::uint32_t number) {
        return source.printable_line(place.file, number).value_or("");
    };
    const auto has_bound = [](const std::string& text) {
        return text.find("MaxIters") != std::string::npos;
    };
    const std::string own = line(place.line), before = line(place.line - 1);
    if (own.empty()) return {};
    return cat("\n  ", !has_bound(own) && has_bound(before) ? before + " " : "", own);
}

}  // namespace

bool may_call_bwd_diff(const Source& source) { return may_mention(source, "bwd_diff"); }

bool may_bound_loops(const Source& source) { return may_mention(source, "MaxIters"); }

bool respell_bounded_loops(hlsl::Text& text) {
    bool changed = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] != "MaxIters" || !text.enclosing(at)) continue;
        std::size_t next = text.enclosing(at).value();
        while (text[next] == "[") next = text.partner(next).value_or(text.size()) + 1;
        if (text[next] == "]") ++next;
        if (text[next] != "while" || text[next + 1] != "(") continue;
        const std::optional<std::size_t> end = text.partner(next + 1);
        if (!end || !text.replace(next, "for")) continue;
        text.replace(next + 1, "(;");
        text.replace(*end, ";)");
        changed = true;
    }
    return changed;
}

void guard_loop_bounds(spirv::Module& module, const Source& source) {
    spirv::guard_checkpoints(module, [&](const spirv::SourceLine& place) {
        const bool is_known = place.line != 0;
        return cat(is_known ? cat(place.file, ":", place.line, ": this") : cat(source.name, ": a"),
                   " loop ran more often than its [MaxIters] allows, so the gradient is wrong.",
                   is_known ? quoted_loop(source, place) : "",
                   "\n  Raise [MaxIters] to the most iterations that the loop can take.");
    });
    module = spirv::Module(module.words());
}

}  // namespace pumice::compile
