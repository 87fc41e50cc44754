#include "runtime/kernel/requirements.hpp"

#include <algorithm>

#include "pumice/error.hpp"
#include "runtime/binding/signature.hpp"
#include "runtime/kernel/compile_target.hpp"
#include "spirv/passes/probes/probes.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/features.hpp"

namespace pumice::runtime {
namespace {

using spirv::MatrixType;

std::string version_text(std::uint32_t version) {
    return text::cat(version >> 16U & 0xffU, ".", version >> 8U & 0xffU);
}

/// Compares what a program needs with what a device has. Each public function checks one subject,
/// and throws an error that names the missing feature or the limit.
class RequirementChecker {
public:
    RequirementChecker(const spirv::Program& program, std::string_view shader, const Device& device)
        : program_(program),
          needs_(program.requirements),
          shader_(shader),
          device_(device.info()),
          physical_(device.context()->physical()),
          is_adopted_(device.context()->is_adopted()),
          newest_version_(compile_target_for(device).spirv_version),
          size_(program.entry.workgroup_size) {}

    void features() const {
        if (needs_.version > newest_version_) {
            throw FeatureError(text::cat(
                shader_, " is SPIR-V ", version_text(needs_.version), ", but ", device_.name,
                " takes at most ", version_text(newest_version_), ". Compile it for Vulkan 1.2."));
        }
        for (const std::uint32_t capability : needs_.capabilities) {
            require(vulkan::capability_requirement(capability), "the SPIR-V capability ");
        }
        for (const std::string& feature : needs_.features) require({{}, {feature}}, "");
        for (const std::string& extension : needs_.extensions)
            require(vulkan::extension_requirement(extension), "");
    }

    void workgroup() const {
        const DeviceLimits& limits = device_.limits;
        const std::string shape = text::cat(size_[0], "x", size_[1], "x", size_[2]);
        if (threads() == 0) {
            throw LimitError(text::cat("The workgroup of ", shader_, " is ", shape,
                                       ". Make each size at least 1."));
        }
        if (threads() > limits.max_workgroup_threads) {
            throw_limit_exceeded(text::cat("a workgroup of ", shape, " = ", threads(), " threads"),
                                 text::cat(limits.max_workgroup_threads),
                                 "maxComputeWorkGroupInvocations", "Use a smaller workgroup.");
        }
        for (std::size_t axis = 0; axis < 3; ++axis) {
            if (size_[axis] <= limits.max_workgroup_size[axis]) continue;
            throw_limit_exceeded(text::cat("a workgroup of ", shape),
                                 text::cat(limits.max_workgroup_size[axis], " in ", "xyz"[axis]),
                                 "maxComputeWorkGroupSize",
                                 "Use a smaller workgroup, or another axis.");
        }
        const bool driver_reserves_memory = std::any_of(
            needs_.matrices.begin(), needs_.matrices.end(),
            [](const MatrixType& type) { return type.scope == MatrixScope::workgroup; });
        const std::uint32_t available =
            limits.max_shared_memory -
            (driver_reserves_memory ? physical_.matrix_shared_memory : 0);
        if (needs_.shared_memory > available) {
            throw_limit_exceeded(
                text::cat(needs_.shared_memory, " bytes of workgroup (shared) memory"),
                text::cat(available), "maxComputeSharedMemorySize",
                "Use smaller workgroup arrays.");
        }
    }

    void push_constants() const {
        for (const Parameter& parameter : program_.parameters) {
            if (parameter.kind != ParameterKind::push_constants || !parameter.used) continue;
            if (fixed_block_size(parameter) <= device_.limits.max_push_constants) continue;
            throw_limit_exceeded(text::cat(fixed_block_size(parameter), " bytes of push constants"),
                                 text::cat(device_.limits.max_push_constants),
                                 "maxPushConstantsSize", "Move some of them to a uniform block.");
        }
    }

    void matrices() const {
        for (const MatrixType& type : needs_.matrices) {
            if (!any_shape([&](const auto& shape) { return shape_supports(shape, type); })) {
                throw_unsupported_matrix(text::cat("a cooperative matrix ", describe(type)));
            }
        }
        for (const spirv::MatrixProduct& product : needs_.products) {
            if (any_shape([&](const CooperativeMatrixShape& shape) {
                    return shape_supports(shape, product.a) && shape_supports(shape, product.b) &&
                           shape_supports(shape, product.c) && shape.c == product.c.scalar &&
                           shape.result == product.result.scalar &&
                           shape.saturating == product.saturating;
                })) {
                continue;
            }
            throw_unsupported_matrix(
                text::cat("a cooperative-matrix product ",
                          to_string({product.a.rows, product.b.columns, product.a.columns,
                                     product.a.scalar, product.b.scalar, product.c.scalar,
                                     product.result.scalar, product.a.scope, product.saturating,
                                     false, static_cast<std::uint32_t>(threads())})));
        }
    }

private:
    /// Returns the threads in a workgroup, saturating where the product would overflow.
    std::uint64_t threads() const {
        return std::min<std::uint64_t>(std::uint64_t{size_[0]} * size_[1], ~std::uint32_t{0}) *
               size_[2];
    }

    void require(const vulkan::FeatureRequirement& need, std::string_view kind) const {
        const auto present = [&](const std::string& name) { return device_.has(name); };
        if (std::any_of(need.any_of.begin(), need.any_of.end(), present)) return;
        if (need.any_of.empty()) {
            // No Vulkan device has this. A FeatureError would make `pumice test` skip the shader.
            throw CompileError(
                text::cat(shader_, " uses ", kind, need.name, ", which Vulkan does not support."));
        }
        throw FeatureError(text::cat(
            shader_, " needs the feature ", text::join(need.any_of, " or "),
            need.name.empty() ? "" : text::cat(" (for ", kind, need.name, ")"), ", which ",
            device_.name,
            is_adopted_
                ? " was created without.\n  Do without it, or enable it when you "
                  "create the device."
                : " lacks.\n  Do without it, update the driver, or choose another device."));
    }

    [[noreturn]] void throw_limit_exceeded(std::string_view wanted, std::string_view allowed,
                                           std::string_view limit, std::string_view remedy) const {
        throw LimitError(text::cat(shader_, " has ", wanted, ", but ", device_.name, " allows ",
                                   allowed, " (", limit, ").\n  ", remedy));
    }

    template <class Test>
    bool any_shape(const Test& test) const {
        return std::any_of(device_.cooperative_matrices.begin(), device_.cooperative_matrices.end(),
                           test);
    }

    bool shape_supports(const CooperativeMatrixShape& shape, const MatrixType& type) const {
        if (shape.scope != type.scope) return false;
        if (shape.scope == MatrixScope::workgroup && shape.workgroup_threads != threads())
            return false;
        const auto fits = [&](std::uint32_t rows, std::uint32_t columns) {
            return shape.flexible ? type.rows % rows == 0 && type.columns % columns == 0
                                  : type.rows == rows && type.columns == columns;
        };
        if (type.use == MatrixType::Use::a) return type.scalar == shape.a && fits(shape.m, shape.k);
        if (type.use == MatrixType::Use::b) return type.scalar == shape.b && fits(shape.k, shape.n);
        return (type.scalar == shape.c || type.scalar == shape.result) && fits(shape.m, shape.n);
    }

    static std::string describe(const MatrixType& type) {
        constexpr const char* uses[] = {"A", "B", "accumulator"};
        return text::cat("of ", type.rows, "x", type.columns, " ", name_of(type.scalar), " (",
                         uses[static_cast<std::size_t>(type.use)], ", ", name_of(type.scope),
                         " scope)");
    }

    [[noreturn]] void throw_unsupported_matrix(std::string_view what) const {
        std::string message = text::cat(shader_, " uses ", what, ", which ", device_.name,
                                        " does not support. It supports (MxNxK):");
        for (const auto& shape : device_.cooperative_matrices)
            message += text::cat("\n  ", to_string(shape));
        throw FeatureError(message);
    }

    const spirv::Program& program_;
    const spirv::Requirements& needs_;
    std::string_view shader_;
    const DeviceInfo& device_;
    const vulkan::PhysicalDevice& physical_;
    bool is_adopted_;
    std::uint32_t newest_version_;
    std::array<std::uint32_t, 3> size_;
};

}  // namespace

void check_requirements(const spirv::Program& program, std::string_view shader,
                        const Device& device) {
    if (program.entry.stage != Stage::compute && spirv::uses_printf(program)) {
        throw CompileError(text::cat(shader, ": error: the ", name_of(program.entry.stage),
                                     " stage calls printf, which works only in compute shaders. "
                                     "Write the values to a buffer."));
    }
    const RequirementChecker check(program, shader, device);
    check.features();
    if (program.entry.stage == Stage::compute) check.workgroup();
    check.push_constants();
    check.matrices();
}

}  // namespace pumice::runtime
