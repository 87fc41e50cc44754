// What pumice/device.hpp says of a device that need not be open.

#include <algorithm>

#include "pumice/device.hpp"
#include "support/text.hpp"

namespace pumice {

std::string_view name_of(DeviceKind kind) {
    constexpr std::string_view names[] = {"discrete", "integrated", "virtual", "cpu", "other"};
    return names[static_cast<std::size_t>(kind)];
}

std::string_view name_of(MatrixScope scope) {
    return scope == MatrixScope::workgroup ? "workgroup" : "subgroup";
}

std::string to_string(const CooperativeMatrixShape& shape) {
    return text::cat(
        shape.flexible ? "multiples of " : "", shape.m, "x", shape.n, "x", shape.k, " ",
        name_of(shape.a), " x ", name_of(shape.b), " + ", name_of(shape.c), " -> ",
        name_of(shape.result), shape.saturating ? ", saturating" : "", ", ", name_of(shape.scope),
        shape.scope == MatrixScope::workgroup ? text::cat(" of ", shape.workgroup_threads) : "");
}

bool DeviceInfo::has(std::string_view feature) const {
    return std::binary_search(features.begin(), features.end(), feature);
}

}  // namespace pumice
