#pragma once

// What the passes behind `with_probes` share.

#include <cstddef>
#include <string>

#include "spirv/ir/module.hpp"
#include "spirv/passes/probes/probes.hpp"
#include "spirv/passes/word_code.hpp"

namespace pumice::spirv {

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
