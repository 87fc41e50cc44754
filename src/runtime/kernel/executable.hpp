#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "pumice/kernel.hpp"
#include "runtime/binding/signature.hpp"
#include "runtime/debug/loop_check.hpp"
#include "runtime/debug/reports.hpp"
#include "runtime/kernel/thread_limit.hpp"
#include "spirv/link/program.hpp"
#include "spirv/passes/threads/thread_indices.hpp"
#include "vulkan/pipeline/pipeline.hpp"
#include "vulkan/stream/interruptible_mutex.hpp"

namespace pumice::runtime {

/// The number of workgroups of a dispatch, in x, y and z.
using Groups = std::array<std::uint64_t, 3>;

/// What is known about how a program uses its threads. The default makes no assumption.
struct ThreadUse {
    /// Whether the shader cannot tell if the surplus threads of the last workgroups are missing.
    bool can_omit_surplus = false;
    std::vector<spirv::ThreadIndex> indices{};
};

/// A KernelRole says whose kernel it is, and so how messages and profiles name it. A user's is
/// "SHADER:ENTRY". The others go by the name of their shader, without an extension.
enum class KernelRole : std::uint8_t { user, builtin, transfer };

/// A program's compute pipeline on one device. It has no bindings, so a kernel and its clones share
/// it, and several threads may dispatch it at once.
class Executable {
public:
    /// Builds the pipeline. Throws a FeatureError or a LimitError if the device cannot run it.
    Executable(Shader shader, KernelOptions options, spirv::Program program, ThreadUse thread_use,
               KernelRole role = KernelRole::user);

    /// Throws a LimitError if the grid's invocation ids would not fit in 32 bits. Call it before
    /// `dispatch`, and before uploading anything for that.
    void check_grid(const Groups& groups) const;
    /// Throws a BindingError unless the Buffer can hold the arguments of `dispatch_indirect`.
    void check_indirect_buffer(const Buffer& counts) const;

    // These two append the pipeline's hidden arguments to `arguments`.

    /// Records a dispatch, or several if the grid exceeds maxComputeWorkGroupCount. If surplus
    /// threads can be omitted, none runs beyond `scope.last_requested`.
    void dispatch(vulkan::Arguments& arguments, const Groups& groups,
                  const ReportScope& scope = {});
    /// Records a dispatch that takes its workgroup counts from a Buffer.
    void dispatch_indirect(vulkan::Arguments& arguments, const Buffer& counts);

    /// Returns the Executable of the same program that reads its push constants from a buffer,
    /// which is its last descriptor. The first call builds it.
    Executable& with_buffered_push_constants();

    /// Returns whether the pipeline reports to the host: it calls printf, or has bounds checks.
    bool reports() const { return main_.reporter.has_value(); }

    const Shader shader;
    const KernelOptions options;
    /// The program before any pass of the Executable rewrites it.
    const spirv::Program program;
    const std::shared_ptr<const Signature> signature;
    const ThreadUse thread_use;

private:
    /// A pipeline for one version of the program, with the host's side of each pass that added
    /// hidden arguments to it, in the order of the passes.
    struct Variant {
        std::shared_ptr<vulkan::Pipeline> pipeline;
        std::optional<ThreadLimit> thread_limit;
        std::optional<Reporter> reporter;
        std::optional<LoopCheck> loop_check;

        /// Appends the hidden arguments. The result must live until the dispatch is recorded.
        vulkan::MemoryPtr complete(vulkan::Arguments& arguments, const ReportScope& scope) const;
    };

    /// A Variant that is built on first use.
    struct LazyVariant {
        Variant variant;
        std::atomic<bool> is_built = false;
    };

    /// With `limits_threads`, the variant omits surplus threads if the shader allows that.
    Variant build(spirv::Program code, bool limits_threads) const;
    /// Returns a lazy variant. The first call gets it from `make`.
    template <class Make>
    const Variant& built(LazyVariant& lazy, const Make& make);
    /// Returns the cheapest variant that runs no more threads than `scope` asks for.
    const Variant& variant_for(const Groups& groups, const ReportScope& scope);
    std::shared_ptr<vulkan::Pipeline> make_pipeline(const spirv::Program& code,
                                                    std::uint64_t push_constant_size) const;
    const Variant& variant_limited_to(const std::array<std::uint32_t, 3>& last);
    void dispatch_in_parts(const vulkan::Arguments& arguments, const Groups& groups,
                           ReportScope scope);

    KernelRole role_;
    std::array<std::uint32_t, 3> max_groups_;
    /// The variant for whole workgroups. Testing the thread limit delays each workgroup by one
    /// fetch from memory, so it leaves that out, unless it is instrumented and slow anyway.
    Variant main_;
    /// The variant for a `run` whose last workgroups are not full.
    LazyVariant with_limit_;
    /// The same with one limit compiled in, for a short shader that keeps running with that limit.
    LazyVariant with_fixed_limit_;
    std::array<std::uint32_t, 3> fixed_limit_{};
    /// A hash of the latest limit, and how many times in a row it has come. These only decide when
    /// to build `with_fixed_limit_`, so threads may race on them.
    std::atomic<std::uint32_t> latest_limit_ = 0, repeats_ = 0;
    /// The variant that adds an offset to the built-in ids, and so runs one part of a split grid.
    LazyVariant with_offset_;
    std::unique_ptr<Executable> buffered_;
    vulkan::InterruptibleMutex build_mutex_{"kernel"};
};

}  // namespace pumice::runtime
