#include "compile/slang/mentions.hpp"

#include <algorithm>

#include "compile/source.hpp"
#include "support/scanning.hpp"

namespace pumice::compile {

void Mentions::add(std::string_view source) {
    const std::string code = without_comments(source);
    pastes_ = pastes_ || code.find("##") != std::string::npos;
    for (auto end = code.begin(); end != code.end();) {
        const auto begin = std::find_if(end, code.end(), text::is_identifier_char);
        end = std::find_if_not(begin, code.end(), text::is_identifier_char);
        ++counts_[std::string(begin, end)];
    }
}

std::size_t Mentions::count(const std::string& identifier) const {
    const auto found = counts_.find(identifier);
    return found == counts_.end() ? 0 : found->second;
}

}  // namespace pumice::compile
