#pragma once

#include <cstdint>

namespace pumice::spirv {

/// SPIR-V versions, encoded as in a module's header.
constexpr std::uint32_t version_1_3 = 0x10300, version_1_4 = 0x10400, version_1_5 = 0x10500,
                        version_1_6 = 0x10600;

}  // namespace pumice::spirv
