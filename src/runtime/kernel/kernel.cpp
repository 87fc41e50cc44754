#include "pumice/kernel.hpp"

#include "compile/unit.hpp"
#include "runtime/kernel/kernel_state.hpp"
#include "runtime/kernel/own_kernel.hpp"
#include "runtime/kernel/requirements.hpp"
#include "support/checked.hpp"
#include "support/environment.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/device/process.hpp"

namespace pumice {
namespace {

using runtime::Executable;
using runtime::KernelState;

template <class Work>
void locked(KernelState& state, const Work& work) {
    vulkan::require_vulkan();
    state.mutex.during(state.executable->options.device.context()->stream(), work);
}

void launch(KernelState& state, const runtime::Groups& groups, const runtime::ReportScope& scope) {
    state.executable->dispatch(state.bindings.prepare(), groups, scope);
    state.bindings.finish();
}

std::shared_ptr<KernelState> state_for(const Shader& shader, KernelOptions options, bool checked) {
    options.checked = checked;
    compile::Target target = runtime::target_of(options.device.info());
    target.checked = checked;
    spirv::Program program = shader.unit()->program(
        {.entry = options.entry, .constants = options.constants, .target = target});
    return std::make_shared<KernelState>(
        std::make_shared<Executable>(shader, std::move(options), std::move(program)));
}

Kernel with_bindings_of(const Kernel& kernel, std::shared_ptr<Executable> executable) {
    auto state = std::make_shared<KernelState>(std::move(executable));
    locked(*kernel.state(), [&] { state->bindings.adopt(kernel.state()->bindings); });
    return Kernel(std::move(state));
}

}  // namespace

Kernel::Kernel(const Shader& shader, const KernelOptions& options)
    : state_(state_for(shader, options, options.checked || environment_flag("PUMICE_CHECK"))) {}

Kernel runtime::own_kernel(const Shader& shader, const KernelOptions& options) {
    return Kernel(state_for(shader, options, options.checked));
}

void Kernel::set(const Record& bindings) const {
    locked(*state_, [&] { state_->bindings.set(bindings); });
}

void Kernel::set(std::string_view name, const Value& value) const {
    locked(*state_, [&] { state_->bindings.set(name, value); });
}

void Kernel::dispatch(std::uint64_t x, std::uint64_t y, std::uint64_t z) const {
    state_->executable->check_grid({x, y, z});
    locked(*state_, [&] { launch(*state_, {x, y, z}, state_->scope); });
}

void Kernel::run(Threads threads, const Record& bindings) const {
    const auto size = workgroup_size();
    const runtime::Groups groups{divide_up(threads.x, size[0]), divide_up(threads.y, size[1]),
                                 divide_up(threads.z, size[2])};
    state_->executable->check_grid(groups);
    const auto last = [](std::uint64_t count) { return static_cast<std::uint32_t>(count - 1); };
    const runtime::ReportScope scope{
        .last_wanted = {last(threads.x), last(threads.y), last(threads.z)}};
    locked(*state_,
           [&] { state_->bindings.set_for(bindings, [&] { launch(*state_, groups, scope); }); });
}

void Kernel::dispatch_indirect(const Buffer& counts) const {
    state_->executable->check_counts(counts);
    locked(*state_, [&] {
        state_->executable->dispatch_indirect(state_->bindings.prepare(), counts);
        state_->bindings.finish();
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

Kernel runtime::rewritten(const Kernel& kernel, spirv::Program program) {
    return with_bindings_of(kernel, std::make_shared<Executable>(kernel.shader(), kernel.options(),
                                                                 std::move(program)));
}

}  // namespace pumice
