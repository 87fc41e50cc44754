#include "runtime/kernel/driver_workarounds.hpp"

#include <algorithm>
#include <utility>

#include "spirv/passes/array_length.hpp"

namespace pumice::runtime {

spirv::Program with_driver_workarounds(const DeviceInfo& device, spirv::Program program) {
    // lavapipe gets array lengths wrong in a descriptor array that is indexed non-uniformly.
    const auto in_array = [](const Parameter& parameter) { return parameter.element > 0; };
    if (device.kind == DeviceKind::cpu && std::ranges::any_of(program.parameters, in_array) &&
        spirv::queries_array_length(program.code)) {
        return spirv::with_array_length_workaround(std::move(program));
    }
    return program;
}

}  // namespace pumice::runtime
