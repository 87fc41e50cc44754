#include "compile/slang/hlsl/kernels.hpp"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "support/text.hpp"

namespace pumice::compile::hlsl {
namespace {

/// Returns the words after each `#pragma kernel`: a name, then macros.
std::vector<std::vector<std::string>> kernel_pragmas(std::string_view source) {
    std::vector<std::vector<std::string>> pragmas;
    for (std::string& line : text::split(without_comments(source), "\n")) {
        if (!line.starts_with('#')) continue;
        const std::vector<std::string> words = text::split(line.erase(0, 1), " \t");
        if (words.size() > 2 && words[0] == "pragma" && words[1] == "kernel")
            pragmas.emplace_back(words.begin() + 2, words.end());
    }
    return pragmas;
}

}  // namespace

std::vector<Source> kernel_variants(const Source& source) {
    if (source.language != Language::hlsl) return {};
    std::vector<std::vector<std::string>> kernels = kernel_pragmas(source.text);
    if (const std::vector<std::string>& wanted = source.options.slang.entry_points;
        !wanted.empty()) {
        const std::vector<std::vector<std::string>> all = std::exchange(kernels, {});
        for (const std::string& name : wanted) {
            const auto found =
                std::ranges::find(all, name, [](const auto& words) { return words[0]; });
            kernels.push_back(found != all.end() ? *found : std::vector{name});
        }
    }
    if (std::ranges::all_of(kernels, [](const auto& words) { return words.size() == 1; }))
        return {};

    std::vector<Source> variants;
    std::set<std::string> names;
    for (const std::vector<std::string>& words : kernels) {
        if (!names.insert(words[0]).second) continue;
        auto defines = source.options.defines;
        for (auto macro = words.begin() + 1; macro != words.end(); ++macro) {
            const std::size_t equals = macro->find('=');
            defines.emplace(macro->substr(0, equals),
                            equals != std::string::npos ? macro->substr(equals + 1) : "1");
        }
        if (variants.empty() || variants.back().options.defines != defines) {
            Source& variant = variants.emplace_back(source);
            variant.options.defines = std::move(defines);
            variant.options.slang.entry_points.clear();
        }
        variants.back().options.slang.entry_points.push_back(words[0]);
    }
    return variants;
}

}  // namespace pumice::compile::hlsl
