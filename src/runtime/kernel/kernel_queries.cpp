#include "runtime/kernel/kernel_queries.hpp"

#include "runtime/kernel/kernel_state.hpp"

namespace pumice::runtime {

std::vector<std::size_t> aliases_of(const Kernel& kernel, std::size_t parameter) {
    const Signature& signature = *kernel.state()->executable->signature;
    const std::optional<std::size_t> descriptor = signature.descriptor_of[parameter];
    if (!descriptor) return {};
    std::vector<std::size_t> others = signature.descriptors[*descriptor];
    std::erase(others, parameter);
    return others;
}

}  // namespace pumice::runtime
