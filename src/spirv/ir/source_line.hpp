#pragma once

#include <cstdint>
#include <string>

#include "spirv/ir/module.hpp"

namespace pumice::spirv {

/// Tracks the current source position while a module's code is scanned in order.
struct SourceLine {
    std::string file;
    std::uint32_t line = 0;

    /// Updates the position if `instruction` is an OpLine, or ends the range of one.
    void follow(const Module& module, const Instruction& instruction) {
        if (instruction.op == spv::Op::OpNoLine || instruction.op == spv::Op::OpFunctionEnd)
            line = 0;
        if (instruction.op != spv::Op::OpLine) return;
        file = module[instruction[0]].string(0);
        line = instruction[1];
    }
};

}  // namespace pumice::spirv
