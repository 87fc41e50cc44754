#pragma once

// A Kernel is a handle to a KernelState, which pairs a pipeline (Executable) with the values that
// are bound to it (Bindings). The two do not know each other: kernel.cpp takes the arguments from
// one and passes them to the other. Copies of a Kernel share the state, whereas a clone shares only
// the Executable.

#include <memory>
#include <utility>

#include "pumice/kernel.hpp"
#include "runtime/binding/bindings.hpp"
#include "runtime/debug/reports.hpp"
#include "runtime/kernel/executable.hpp"
#include "spirv/link/program.hpp"
#include "vulkan/stream/interruptible_mutex.hpp"

namespace pumice::runtime {

/// The object behind a Kernel handle.
class KernelState {
public:
    explicit KernelState(std::shared_ptr<Executable> executable)
        : executable(std::move(executable)),
          bindings(this->executable->signature, this->executable->options.device) {}

    /// Uploads the bindings, and returns a copy of their arguments for the Executable to extend.
    vulkan::Arguments& upload() { return arguments_ = bindings.upload(); }
    /// Returns the Executable that takes the arguments of the last `upload`.
    Executable& executable_for_upload() const {
        return bindings.buffers_push_constants() ? executable->with_buffered_push_constants()
                                                 : *executable;
    }

    const std::shared_ptr<Executable> executable;
    /// Guards `bindings`. `run` holds it from binding to write-back, so threads can share a kernel.
    vulkan::InterruptibleMutex mutex{"kernel"};
    Bindings bindings;
    /// The invocations that run and report during Kernel::dispatch. Tiling narrows it for each
    /// tile.
    ReportScope report_scope;

private:
    /// This is a member so that calls reuse the vectors' memory. The mutex guards it.
    vulkan::Arguments arguments_;
};

/// Completes the options for a user's shader, as `PUMICE_CHECK` asks, and compiles it with them.
spirv::Program user_program(const Shader& shader, KernelOptions& options);

/// Returns a Kernel that runs `program`, a transformed version of `kernel`'s, and that starts with
/// a copy of its bindings. The transformation may have appended parameters, which are bound by name
/// as usual. It must not make invocations depend on each other.
Kernel with_program(const Kernel& kernel, spirv::Program program);

}  // namespace pumice::runtime
