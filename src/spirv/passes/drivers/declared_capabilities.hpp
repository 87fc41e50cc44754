#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "spirv/ir/instructions.hpp"

namespace pumice::spirv {

/// Returns the capabilities that a valid module declares, without parsing the rest of it. That lets
/// a workaround pass over the shaders that it does not concern at almost no cost.
inline std::vector<spv::Capability> declared_capabilities(std::span<const std::uint32_t> code) {
    std::vector<spv::Capability> capabilities;
    for (std::size_t at = header_words; (code[at] & spv::OpCodeMask) == word(spv::Op::OpCapability);
         at += 2) {
        capabilities.push_back(static_cast<spv::Capability>(code[at + 1]));
    }
    return capabilities;
}

}  // namespace pumice::spirv
