#pragma once

// What the passes behind `with_probes` share.

#include <cstddef>
#include <functional>
#include <string>

#include "spirv/module.hpp"
#include "spirv/probes.hpp"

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

    /// A pointer to a word of a buffer from `Probing::add_words`.
    Id word_at(Id buffer, Id index);
    /// Gives the old value.
    Id atomic(spv::Op op, Id pointer, const Words& values);

    /// Starts a function with this id, and gives its parameters.
    Words begin_function(Id function, Id result_type, const Words& parameter_types);
    /// Returns nothing.
    void end_function();
    /// Starts a block in which the function must return, and that runs if `condition` holds.
    void leave_if(Id condition, const std::function<void()>& write_block = {});
};

/// Follows the OpLines of a module's code, instruction by instruction.
struct SourceLine {
    std::string file;
    std::uint32_t line = 0;

    void follow(const Module& module, const Instruction& instruction);
};

/// A program that is being given probes.
class Probing {
public:
    Probing(Program& program, Module& module) : program(program), module(module) {}

    /// Adds the uniform of ProbeSettings and sizes, and works out the invocation. It comes first.
    void add_settings(std::size_t sizes);
    /// Adds a storage buffer that is an array of words.
    Id add_words(std::string name);

    /// The member at this offset of ProbeSettings.
    Id setting(WordCode& code, std::size_t offset) const;
    Id size(WordCode& code, Id position) const;
    /// The global id, and the number of workgroups, in the whole grid.
    Id invocation(WordCode& code) const;
    Id groups(WordCode& code);
    /// Whether this invocation is to report nothing.
    Id is_silent(WordCode& code) const;

    Program& program;
    Module& module;

private:
    Id settings_ = 0, grid_ = 0, invocation_ = 0;
};

/// Replaces each printf with code that appends a message.
std::vector<PrintFormat> rewrite_prints(Probing& probing, std::string_view shader);

}  // namespace pumice::spirv
