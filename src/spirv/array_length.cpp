#include "spirv/array_length.hpp"

#include <spirv/unified1/spirv.hpp11>

namespace pumice::spirv {

bool asks_array_length(std::span<const std::uint32_t> code) {
    constexpr std::size_t header_words = 5;
    for (std::size_t at = header_words; at < code.size(); at += code[at] >> spv::WordCountShift) {
        const auto op = static_cast<spv::Op>(code[at] & spv::OpCodeMask);
        if (op == spv::Op::OpArrayLength || op == spv::Op::OpUntypedArrayLengthKHR) return true;
    }
    return false;
}

}  // namespace pumice::spirv
