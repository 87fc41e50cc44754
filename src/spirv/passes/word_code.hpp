#pragma once

#include <cstddef>
#include <functional>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Writes arithmetic on unsigned words, and whole functions.
class WordCode : public Builder {
public:
    WordCode(Module& module, Position before) : Builder(module, before) {}
    explicit WordCode(const Builder& builder) : Builder(builder) {}
    /// For a new function.
    explicit WordCode(Module& module) : Builder(module, module.code.end()) {}

    Id number(std::uint64_t value) const;
    Id component(Id vector, std::uint32_t index);
    Id vector(const Words& components);
    /// The bits of any scalar: one word, with its sign extended, or the low one and the high one.
    Words words_of(Id scalar);

    /// A pointer to a word of a storage buffer that is one array of words.
    Id word_at(Id buffer, Id index);
    /// The same, for the word that starts at this byte.
    Id word_from(Id buffer, std::size_t offset) { return word_at(buffer, number(offset / 4)); }
    /// Gives the old value.
    Id atomic(spv::Op op, Id pointer, const Words& values);

    /// Starts a function with this id, and gives its parameters.
    Words begin_function(Id function, Id result_type, const Words& parameter_types);
    /// Returns nothing.
    void end_function();
    /// Starts a block in which the function must return, and that runs if `condition` holds.
    void leave_if(Id condition, const std::function<void()>& write_block = {});
};

}  // namespace pumice::spirv
