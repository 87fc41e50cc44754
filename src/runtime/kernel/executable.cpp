#include "runtime/kernel/executable.hpp"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <utility>

#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/strided_copy.hpp"
#include "runtime/kernel/driver_workarounds.hpp"
#include "runtime/kernel/indirect.hpp"
#include "runtime/kernel/requirements.hpp"
#include "spirv/passes/grid.hpp"
#include "spirv/passes/naga/subgroup_size.hpp"
#include "spirv/passes/probes/probes.hpp"
#include "spirv/passes/push_constants.hpp"
#include "spirv/passes/threads/thread_limit.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

/// Shaders count threads and groups in 32 bits.
constexpr std::uint64_t id_range = std::uint64_t{1} << 32;

/// Passing the thread limit as an argument adds about 0.35 us to a dispatch of 1.9 us on an H200.
/// A loop that has repeated one limit this often gets a pipeline with the limit compiled in, unless
/// its SPIR-V is so long that compiling would stall it.
constexpr std::uint32_t repeats_before_fixing = 2048;
constexpr std::size_t max_words_to_fix = 4096;

void check_subgroup_size(std::uint32_t size, const DeviceInfo& device) {
    const DeviceLimits& limits = device.limits;
    if (size == 0 || ((size & (size - 1)) == 0 && size >= limits.min_subgroup_size &&
                      size <= limits.max_subgroup_size)) {
        return;
    }
    throw LimitError(text::cat("A subgroup size of ", size, " was asked for, but ", device.name,
                               " has the powers of two from ", limits.min_subgroup_size, " to ",
                               limits.max_subgroup_size, "."));
}

/// Takes the subgroup size from the shader, if it declares one.
KernelOptions with_declared_subgroup_size(KernelOptions options, const spirv::Program& program,
                                          std::string_view shader) {
    const std::uint32_t declared = spirv::noted_subgroup_size(program.code);
    if (declared == 0) return options;
    if (options.subgroup_size != 0 && options.subgroup_size != declared) {
        throw BindingError(text::cat("A subgroup size of ", options.subgroup_size,
                                     " was asked for, but ", shader, " has @subgroup_size(",
                                     declared, "). Leave out subgroup_size."));
    }
    options.subgroup_size = declared;
    return options;
}

std::string pipeline_name(const std::string& shader, const std::string& entry, KernelRole role) {
    if (role == KernelRole::user) return text::cat(shader, ":", entry);
    const bool has_extension = shader.ends_with(".comp") || shader.ends_with(".wgsl");
    return has_extension ? shader.substr(0, shader.rfind('.')) : shader;
}

}  // namespace

Executable::Executable(Shader shader, KernelOptions options, spirv::Program program,
                       ThreadUse thread_use, KernelRole role)
    : shader(std::move(shader)),
      options(with_declared_subgroup_size(std::move(options), program, this->shader.name())),
      program(std::move(program)),
      signature(
          std::make_shared<Signature>(this->shader.name(), this->program, this->options.checked)),
      thread_use(std::move(thread_use)),
      role_(role),
      max_groups_(this->options.device.info().limits.max_workgroup_count) {
    check_subgroup_size(this->options.subgroup_size, this->options.device.info());
    main_ = build(this->program, this->options.checked || spirv::uses_printf(this->program));
}

Executable::Variant Executable::build(spirv::Program code, bool limits_threads) const {
    Variant variant;
    std::uint64_t push_constant_size = signature->push_constant_size;
    // Check first, since the passes rely on a workgroup and push constants that the device allows.
    check_requirements(code, shader.name(), options.device);
    if (limits_threads && thread_use.can_omit_surplus) {
        variant.thread_limit.emplace(code, push_constant_size, options.device);
        push_constant_size = variant.thread_limit->push_constant_size();
    }
    if (auto probed = spirv::with_probes(code, options.checked, shader.name())) {
        code = std::move(probed->program);
        check_requirements(code, shader.name(), options.device);
        variant.reporter.emplace(options.device, shader, std::move(probed->probes), *signature);
    }
    if (LoopCheck::is_needed(code, options.device.info()))
        code =
            variant.loop_check.emplace(options.device, shader.name()).instrument(std::move(code));
    variant.pipeline = make_pipeline(code, push_constant_size);
    return variant;
}

template <class Make>
const Executable::Variant& Executable::built(LazyVariant& lazy, const Make& make) {
    if (!lazy.is_built.load(std::memory_order_acquire)) {
        const std::scoped_lock lock(build_mutex_);
        if (!lazy.variant.pipeline) lazy.variant = make();
        lazy.is_built.store(true, std::memory_order_release);
    }
    return lazy.variant;
}

const Executable::Variant& Executable::variant_for(const Groups& groups, const ReportScope& scope) {
    if (main_.thread_limit || !thread_use.can_omit_surplus) return main_;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::uint64_t size = program.entry.workgroup_size[axis];
        const std::uint64_t threads = scope.last_requested[axis] + std::uint64_t{1};
        if (threads != id_range && threads != groups[axis] * size)
            return variant_limited_to(scope.last_requested);
    }
    return main_;
}

const Executable::Variant& Executable::variant_limited_to(
    const std::array<std::uint32_t, 3>& last) {
    constexpr auto relaxed = std::memory_order_relaxed;
    if (!with_fixed_limit_.is_built.load(std::memory_order_acquire)) {
        const std::uint32_t hash = last[0] + (last[1] * 0x9E3779B1U) + (last[2] * 0x85EBCA77U);
        if (latest_limit_.exchange(hash, relaxed) != hash) repeats_.store(0, relaxed);
        if (repeats_.fetch_add(1, relaxed) >= repeats_before_fixing &&
            program.code.size() <= max_words_to_fix) {
            built(with_fixed_limit_, [&] {
                fixed_limit_ = last;
                return build(spirv::with_fixed_thread_limit(program, last), false);
            });
        }
    } else if (last == fixed_limit_) {
        return with_fixed_limit_.variant;
    }
    return built(with_limit_, [&] { return build(program, true); });
}

vulkan::MemoryPtr Executable::Variant::complete(vulkan::Arguments& arguments,
                                                const ReportScope& scope) const {
    if (thread_limit) thread_limit->add_to(arguments, scope.last_requested);
    vulkan::MemoryPtr settings = reporter ? reporter->add_to(arguments, scope) : nullptr;
    if (loop_check) loop_check->add_to(arguments, vulkan::StageGroup::compute);
    return settings;
}

std::shared_ptr<vulkan::Pipeline> Executable::make_pipeline(
    const spirv::Program& code, std::uint64_t push_constant_size) const {
    const auto& size = code.entry.workgroup_size;
    const std::uint32_t subgroup = options.subgroup_size != 0
                                       ? options.subgroup_size
                                       : options.device.info().limits.subgroup_size;
    const auto& matrices = code.requirements.matrices;
    if (size[0] % subgroup != 0 && !matrices.empty()) {
        throw LimitError(text::cat(shader.name(), " uses cooperative matrices with ", size[0],
                                   " threads in x, but they need whole subgroups, which are ",
                                   subgroup, " threads on ", options.device.name(),
                                   ".\n  Make the workgroup's x size a multiple of ", subgroup,
                                   "."));
    }
    const spirv::Program for_driver = with_driver_workarounds(options.device.info(), code);
    // Only a pass that adds descriptors changes the slots.
    const bool has_own_slots = code.parameters.size() != program.parameters.size();
    const auto layout =
        has_own_slots ? std::make_shared<Signature>(shader.name(), code) : signature;
    return std::make_shared<vulkan::Pipeline>(
        options.device.context(),
        vulkan::PipelineSource{.code = for_driver.code,
                               .symbol = code.symbol,
                               .name = pipeline_name(shader.name(), code.entry.name, role_),
                               .slots = layout->slots,
                               .descriptor_names = layout->descriptor_names,
                               .push_constant_size = static_cast<std::uint32_t>(push_constant_size),
                               .subgroup_size = options.subgroup_size,
                               .full_subgroups = !matrices.empty(),
                               .robust = options.bounds_checks,
                               .workgroup_threads = std::uint64_t{size[0]} * size[1] * size[2],
                               .is_transfer = role_ == KernelRole::transfer});
}

Executable& Executable::with_buffered_push_constants() {
    const std::scoped_lock lock(build_mutex_);
    if (!buffered_) {
        buffered_ = std::make_unique<Executable>(
            shader, options, spirv::with_buffered_push_constants(program, signature->free_slot()),
            thread_use, role_);
    }
    return *buffered_;
}

void Executable::check_grid(const Groups& groups) const {
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::uint32_t size = program.entry.workgroup_size[axis];
        if (groups[axis] < id_range && groups[axis] * size <= id_range) continue;
        throw LimitError(text::cat("Cannot run ", groups[axis], " workgroups of ", size,
                                   " threads in ", "xyz"[axis],
                                   ": a shader's ids have 32 bits, for at most ", id_range,
                                   " threads on an axis.\n  Spread the work over two axes."));
    }
}

void Executable::dispatch(vulkan::Arguments& arguments, const Groups& groups,
                          const ReportScope& scope) {
    if (groups[0] == 0 || groups[1] == 0 || groups[2] == 0) return;
    if (groups[0] > max_groups_[0] || groups[1] > max_groups_[1] || groups[2] > max_groups_[2]) {
        return dispatch_in_parts(arguments, groups, scope);
    }
    const Variant& variant = variant_for(groups, scope);
    const vulkan::MemoryPtr settings = variant.complete(arguments, scope);
    variant.pipeline->dispatch(
        arguments, {static_cast<std::uint32_t>(groups[0]), static_cast<std::uint32_t>(groups[1]),
                    static_cast<std::uint32_t>(groups[2])});
}

void Executable::dispatch_in_parts(const vulkan::Arguments& arguments, const Groups& groups,
                                   ReportScope scope) {
    const Variant& variant =
        built(with_offset_, [&] { return build(spirv::with_grid_offset(program), true); });
    if (variant.reporter) scope.dispatch_id = variant.reporter->next_dispatch_id();
    for (Groups first{}; first[2] < groups[2];) {
        spirv::GridPart part;
        std::array<std::uint32_t, 3> counts{};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            part.first[axis] = static_cast<std::uint32_t>(first[axis]);
            part.total[axis] = static_cast<std::uint32_t>(groups[axis]);
            counts[axis] = std::min(part.total[axis] - part.first[axis], max_groups_[axis]);
        }
        const auto memory = vulkan::Memory::make(options.device.context(),
                                                 vulkan::MemoryKind::constants, sizeof part);
        std::memcpy(memory->mapped(), &part, sizeof part);
        // The first hidden descriptor tells the part where it lies in the grid.
        vulkan::Arguments own = arguments;
        own.descriptors.push_back(memory->descriptor(0, sizeof part));
        own.uses.push_back({memory.get()});
        const vulkan::MemoryPtr settings = variant.complete(own, scope);
        variant.pipeline->dispatch(own, counts);

        // Step to the next part, in x first, carrying into y and then z.
        for (std::size_t axis = 0; (first[axis] += counts[axis]) == groups[axis] && axis < 2;
             ++axis)
            first[axis] = 0;
    }
}

void Executable::check_indirect_buffer(const Buffer& counts) const {
    const BufferState& state = state_of(counts);
    require_same_device(state, options.device, "counts");
    const Type& element = *counts.dtype();
    const bool integers = element.kind == Type::Kind::scalar &&
                          (element.scalar == Scalar::u32 || element.scalar == Scalar::i32);
    if (counts.origin() == Buffer::Origin::bytes ? counts.size() < 12
                                                 : !integers || counts.count() < 3) {
        throw BindingError(text::cat("An indirect dispatch takes three 32-bit integers, not ",
                                     counts.type()->name, "."));
    }
}

void Executable::dispatch_indirect(vulkan::Arguments& arguments, const Buffer& counts) {
    std::array<std::uint32_t, 3> limits = max_groups_;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const std::uint64_t id_limit = id_range / program.entry.workgroup_size[axis];
        if (id_limit < limits[axis]) limits[axis] = static_cast<std::uint32_t>(id_limit);
    }
    const bool in_place = state_of(counts).is_packed() && counts.offset() % 4 == 0;
    const Buffer words = in_place ? counts : packed_copy(counts);
    const vulkan::MemoryPtr validated = validated_counts(state_of(words).region(), limits);
    const vulkan::MemoryPtr settings = main_.complete(arguments, {});
    main_.pipeline->dispatch_indirect(arguments, *validated);
}

}  // namespace pumice::runtime
