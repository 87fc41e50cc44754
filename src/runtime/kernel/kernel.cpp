#include "pumice/kernel.hpp"

#include <algorithm>
#include <utility>

#include "compile/unit.hpp"
#include "runtime/buffers/nested_buffers.hpp"
#include "runtime/kernel/array_lengths.hpp"
#include "runtime/kernel/builtin_kernel.hpp"
#include "runtime/kernel/compile_target.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "spirv/passes/threads/workgroup_use.hpp"
#include "support/checked.hpp"
#include "support/environment.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"

namespace pumice {
namespace {

using runtime::Executable;
using runtime::KernelState;

/// Calls `work` while holding the kernel's mutex.
template <class Work>
void locked(KernelState& state, const Work& work) {
    vulkan::require_vulkan();
    state.mutex.during(state.executable->options.device.context()->stream(), work);
}

spirv::Program compile_program(const Shader& shader, const KernelOptions& options) {
    compile::Target target = runtime::compile_target_for(options.device);
    target.checked = options.checked;
    return shader.unit()->program(
        {.entry = options.entry, .constants = options.constants, .target = target});
}

runtime::ThreadUse thread_use_of(const spirv::Program& program, bool checked) {
    spirv::Module module(program.code);
    const bool has_surplus = std::ranges::max(program.entry.workgroup_size) > 1;
    runtime::ThreadUse use{.can_omit_surplus =
                               has_surplus && !spirv::needs_whole_workgroups(module)};
    // Checked mode reports a short array itself, with the invocation and the source line.
    if (!checked) use.indices = spirv::find_thread_indices(program, module);
    return use;
}

std::shared_ptr<Executable> user_executable(const Shader& shader, KernelOptions options) {
    spirv::Program program = runtime::user_program(shader, options);
    runtime::ThreadUse use = thread_use_of(program, options.checked);
    return std::make_shared<Executable>(shader, std::move(options), std::move(program),
                                        std::move(use));
}

Kernel own_kernel(const Shader& shader, const KernelOptions& options, runtime::KernelRole role) {
    return Kernel(std::make_shared<KernelState>(std::make_shared<Executable>(
        shader, options, compile_program(shader, options), runtime::ThreadUse(), role)));
}

Kernel with_bindings_of(const Kernel& kernel, std::shared_ptr<Executable> executable) {
    auto state = std::make_shared<KernelState>(std::move(executable));
    locked(*kernel.state(), [&] { state->bindings.copy_from(kernel.state()->bindings); });
    return Kernel(std::move(state));
}

}  // namespace

spirv::Program runtime::user_program(const Shader& shader, KernelOptions& options) {
    options.constants = with_buffers_read(std::move(options.constants));
    options.checked = options.checked || environment_flag("PUMICE_CHECK");
    return compile_program(shader, options);
}

Kernel::Kernel(const Shader& shader, const KernelOptions& options)
    : state_(std::make_shared<KernelState>(user_executable(shader, options))) {}

Kernel runtime::builtin_kernel(const Shader& shader, const KernelOptions& options) {
    return own_kernel(shader, options, KernelRole::builtin);
}

Kernel runtime::transfer_kernel(const Shader& shader, const KernelOptions& options) {
    return own_kernel(shader, options, KernelRole::transfer);
}

void Kernel::set(const Record& bindings) const {
    locked(*state_, [&] { state_->bindings.set(bindings); });
}

void Kernel::set(std::string_view name, const Value& value) const {
    locked(*state_, [&] { state_->bindings.set(name, value); });
}

void Kernel::dispatch(std::uint64_t x, std::uint64_t y, std::uint64_t z) const {
    state_->executable->check_grid({x, y, z});
    locked(*state_, [&] {
        vulkan::Arguments& arguments = state_->upload();
        state_->executable_for_upload().dispatch(arguments, {x, y, z}, state_->report_scope);
        state_->bindings.write_back();
    });
}

void Kernel::run(Threads threads, const Record& bindings) const {
    const auto size = workgroup_size();
    const runtime::Groups groups{divide_up(threads.x, size[0]), divide_up(threads.y, size[1]),
                                 divide_up(threads.z, size[2])};
    state_->executable->check_grid(groups);
    const auto last = [](std::uint64_t count) { return static_cast<std::uint32_t>(count - 1); };
    const runtime::ReportScope scope{
        .last_requested = {last(threads.x), last(threads.y), last(threads.z)}};
    locked(*state_, [&] {
        // If any step throws, `update` restores the earlier bindings as it goes out of scope.
        runtime::Bindings::Update update(state_->bindings);
        update.check_and_pack(bindings);
        update.bind();
        vulkan::Arguments& arguments = state_->upload();
        runtime::check_array_lengths(*state_->executable, arguments, threads);
        state_->executable_for_upload().dispatch(arguments, groups, scope);
        state_->bindings.write_back();
        update.commit();
    });
}

void Kernel::dispatch_indirect(const Buffer& counts) const {
    state_->executable->check_indirect_buffer(counts);
    locked(*state_, [&] {
        vulkan::Arguments& arguments = state_->upload();
        state_->executable_for_upload().dispatch_indirect(arguments, counts);
        state_->bindings.write_back();
    });
}

Kernel Kernel::clone() const { return with_bindings_of(*this, state_->executable); }

const Shader& Kernel::shader() const { return state_->executable->shader; }
const KernelOptions& Kernel::options() const { return state_->executable->options; }
const std::string& Kernel::entry() const { return state_->executable->program.entry.name; }

std::array<std::uint32_t, 3> Kernel::workgroup_size() const {
    return state_->executable->program.entry.workgroup_size;
}

const std::vector<Parameter>& Kernel::parameters() const {
    return state_->executable->program.parameters;
}

Layout Kernel::layout(std::string_view name) const {
    return state_->executable->signature->names.layout(name);
}

Record Kernel::bindings() const {
    Record values;
    locked(*state_, [&] { values = state_->bindings.values(); });
    return values;
}

Kernel runtime::with_program(const Kernel& kernel, spirv::Program program) {
    ThreadUse use{.can_omit_surplus = kernel.state()->executable->thread_use.can_omit_surplus};
    return with_bindings_of(
        kernel, std::make_shared<Executable>(kernel.shader(), kernel.options(), std::move(program),
                                             std::move(use)));
}

}  // namespace pumice
