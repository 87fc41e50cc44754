#include "spirv/array_length.hpp"

#include "spirv/instructions.hpp"

namespace pumice::spirv {

bool asks_array_length(std::span<const std::uint32_t> code) {
    for (std::size_t at = header_words; at < code.size(); at += code[at] >> spv::WordCountShift) {
        const auto op = static_cast<spv::Op>(code[at] & spv::OpCodeMask);
        if (op == spv::Op::OpArrayLength || op == spv::Op::OpUntypedArrayLengthKHR) return true;
    }
    return false;
}

}  // namespace pumice::spirv
