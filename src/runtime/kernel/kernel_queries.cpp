#include "runtime/kernel/kernel_queries.hpp"

#include "runtime/kernel/kernel_state.hpp"
#include "support/text.hpp"

namespace pumice::runtime {

std::vector<std::size_t> aliases_of(const Kernel& kernel, std::size_t parameter) {
    const Signature& signature = *kernel.state()->executable->signature;
    const std::optional<std::size_t> descriptor = signature.descriptor_of[parameter];
    if (!descriptor) return {};
    std::vector<std::size_t> others = signature.descriptors[*descriptor];
    std::erase(others, parameter);
    return others;
}

std::optional<std::string> side_effect_of(const Kernel& kernel, std::size_t target) {
    const spirv::Program& program = kernel.state()->executable->program;
    for (std::size_t index = 0; index < program.parameters.size(); ++index) {
        const Parameter& it = program.parameters[index];
        if (index != target && !it.writes.empty())
            return text::cat("it also writes to '", display_name(it), "'");
    }
    if (program.writes_pointers) return "it writes through pointers";
    return {};
}

}  // namespace pumice::runtime
