#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "pumice/kernel.hpp"
#include "runtime/binding/bindings.hpp"
#include "runtime/debug/reports.hpp"
#include "spirv/link/program.hpp"
#include "vulkan/pipeline/pipeline.hpp"
#include "vulkan/stream/waiting_mutex.hpp"

namespace pumice::runtime {

using Groups = std::array<std::uint64_t, 3>;

/// A program on a device: the part of a kernel that its clones share.
class Executable {
public:
    Executable(Shader shader, KernelOptions options, spirv::Program program);

    /// These come before the dispatches that follow, and before anything is uploaded for them.
    void check_grid(const Groups& groups) const;
    void check_counts(const Buffer& counts) const;

    /// Splits a grid that is beyond the device's limit.
    void dispatch(const vulkan::Arguments& arguments, const Groups& groups,
                  const ReportScope& scope = {});
    void dispatch_indirect(const vulkan::Arguments& arguments, const Buffer& counts);

    /// Whether it prints, or has an index to check.
    bool reports() const { return whole_.reporter.has_value(); }

    const Shader shader;
    const KernelOptions options;
    /// Without the probes that printf and checked mode add.
    const spirv::Program program;
    const std::shared_ptr<const Signature> signature;

private:
    /// A pipeline, and what reads its reports, if it makes any.
    struct Code {
        std::shared_ptr<vulkan::Pipeline> pipeline;
        std::optional<Reporter> reporter;

        void dispatch(const vulkan::Arguments& arguments,
                      const std::array<std::uint32_t, 3>& groups, const ReportScope& scope) const;
    };

    Code build(const spirv::Program& code, const Signature& layout) const;
    std::shared_ptr<vulkan::Pipeline> make_pipeline(const spirv::Program& code,
                                                    const Signature& layout) const;
    void dispatch_in_parts(vulkan::Arguments arguments, const Groups& groups, ReportScope scope);

    std::array<std::uint32_t, 3> max_groups_;
    Code whole_;
    /// Made when a grid first needs splitting.
    vulkan::WaitingMutex part_mutex_{"kernel"};
    Code part_;
};

class KernelState {
public:
    explicit KernelState(std::shared_ptr<Executable> executable)
        : executable(std::move(executable)),
          bindings(this->executable->signature, this->executable->options.device) {}

    const std::shared_ptr<Executable> executable;
    /// Held from binding to write-back, so that threads can share a kernel through `run`.
    vulkan::WaitingMutex mutex{"kernel"};
    Bindings bindings;
    /// For `dispatch`.
    ReportScope scope;
};

/// A Kernel that runs `program`, a rewriting of `kernel`'s own, and starts with its bindings. The
/// rewriting may have added parameters after the others, which are bound by name as usual.
Kernel rewritten(const Kernel& kernel, spirv::Program program);

}  // namespace pumice::runtime
