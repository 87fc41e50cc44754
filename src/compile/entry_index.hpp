#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "pumice/interface.hpp"
#include "spirv/reflect/reflection.hpp"

namespace pumice::compile {

/// An EntryIndex finds a shader's entry points by name, in a time that does not depend on their
/// number.
class EntryIndex {
public:
    EntryIndex() = default;
    /// Indexes `entries`, which must outlive this object and not change.
    explicit EntryIndex(const std::vector<EntryPoint>& entries) : entries_(&entries) {
        for (std::size_t at = 0; at < entries.size(); ++at)
            positions_.emplace(entries[at].name, at);
    }

    /// Returns the position of the entry point that `spirv::choose_entry` gives, or throws as it
    /// does.
    std::size_t choose(std::string_view name, std::optional<Stage> stage,
                       std::string_view shader) const {
        const auto found = name.empty() ? positions_.end() : positions_.find(name);
        if (found != positions_.end() && (!stage || (*entries_)[found->second].stage == *stage))
            return found->second;
        return static_cast<std::size_t>(&spirv::choose_entry(*entries_, name, stage, shader) -
                                        entries_->data());
    }

private:
    const std::vector<EntryPoint>* entries_ = nullptr;
    std::unordered_map<std::string_view, std::size_t> positions_;
};

}  // namespace pumice::compile
