#include "runtime/kernel/driver_workarounds.hpp"

#include <algorithm>
#include <utility>

#include "spirv/passes/array_length.hpp"
#include "spirv/passes/drivers/addresses.hpp"
#include "spirv/passes/drivers/half_packing.hpp"

namespace pumice::runtime {

spirv::Program with_driver_workarounds(const DeviceInfo& device, spirv::Program program) {
    // lavapipe gets array lengths wrong in a descriptor array that is indexed non-uniformly.
    const auto in_array = [](const Parameter& parameter) { return parameter.element > 0; };
    if (device.kind == DeviceKind::cpu && std::ranges::any_of(program.parameters, in_array) &&
        spirv::queries_array_length(program.code)) {
        program = spirv::with_array_length_workaround(std::move(program));
    }
    if (device.name.starts_with("SwiftShader")) {
        program = spirv::with_addresses_as_integers(std::move(program));
        program = spirv::with_half_overflow_workaround(std::move(program));
    }
    return program;
}

}  // namespace pumice::runtime
