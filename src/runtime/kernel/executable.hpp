#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "pumice/kernel.hpp"
#include "runtime/binding/signature.hpp"
#include "runtime/debug/reports.hpp"
#include "spirv/link/program.hpp"
#include "vulkan/pipeline/pipeline.hpp"
#include "vulkan/stream/interruptible_mutex.hpp"

namespace pumice::runtime {

/// The number of workgroups of a dispatch, in x, y and z.
using Groups = std::array<std::uint64_t, 3>;

/// A program's compute pipeline on one device. It has no bindings, so a kernel and its clones share
/// it, and several threads may dispatch it at once.
class Executable {
public:
    /// Builds the pipeline. Throws a FeatureError or a LimitError if the device cannot run it.
    Executable(Shader shader, KernelOptions options, spirv::Program program);

    /// Throws a LimitError if the grid's invocation ids would not fit in 32 bits. Call it before
    /// `dispatch`, and before uploading anything for that.
    void check_grid(const Groups& groups) const;
    /// Throws a BindingError unless the Buffer can hold the arguments of `dispatch_indirect`.
    void check_indirect_buffer(const Buffer& counts) const;

    /// Records a dispatch, or several if the grid exceeds maxComputeWorkGroupCount.
    void dispatch(const vulkan::Arguments& arguments, const Groups& groups,
                  const ReportScope& scope = {});
    /// Records a dispatch that takes its workgroup counts from a Buffer.
    void dispatch_indirect(const vulkan::Arguments& arguments, const Buffer& counts);

    /// Returns whether the pipeline reports to the host: it calls printf, or has bounds checks.
    bool reports() const { return main_.reporter.has_value(); }

    const Shader shader;
    const KernelOptions options;
    /// The program before printf and checked mode instrument it.
    const spirv::Program program;
    const std::shared_ptr<const Signature> signature;

private:
    /// A pipeline for one version of the program, with its Reporter if it is instrumented.
    struct Variant {
        std::shared_ptr<vulkan::Pipeline> pipeline;
        std::optional<Reporter> reporter;

        void dispatch(const vulkan::Arguments& arguments,
                      const std::array<std::uint32_t, 3>& groups, const ReportScope& scope) const;
    };

    Variant build(const spirv::Program& code, const Signature& layout) const;
    std::shared_ptr<vulkan::Pipeline> make_pipeline(const spirv::Program& code,
                                                    const Signature& layout) const;
    void dispatch_in_parts(vulkan::Arguments arguments, const Groups& groups, ReportScope scope);

    std::array<std::uint32_t, 3> max_groups_;
    Variant main_;
    /// The variant that adds an offset to the built-in ids, and so runs one part of a split grid.
    /// It is built on first use, under the mutex.
    Variant with_offset_;
    vulkan::InterruptibleMutex with_offset_mutex_{"kernel"};
};

}  // namespace pumice::runtime
