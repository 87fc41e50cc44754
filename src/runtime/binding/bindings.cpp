#include "runtime/binding/bindings.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "runtime/binding/buffers/buffer_binding.hpp"
#include "runtime/binding/launch_checks.hpp"
#include "vulkan/stream/recording.hpp"

namespace pumice::runtime {
namespace {

bool is_staged(const BoundParameter& bound) { return bound.binding && bound.binding->is_staged(); }

/// Returns whether the parameter is a block of host values that the shader writes.
bool is_written_block(const BoundParameter& bound) {
    return bound.host_block != nullptr && bound.host_block->is_written();
}

/// An ExpiredBinding takes the place of a texture's host array, when the call that could use the
/// array has returned. It is an error to dispatch with it.
class ExpiredBinding final : public Binding {
public:
    explicit ExpiredBinding(std::string name) : Binding(Record{}), name_(std::move(name)) {}

    bool is_staged() const override { return true; }
    void check_contents() const override { throw_expired(name_); }
    Argument argument() const override { throw_expired(name_); }
    void list_values(std::string_view /*name*/, Record& /*values*/) const override {}

private:
    std::string name_;
};

/// A CallerBinding marks a parameter that Bindings::leave_to_caller was given.
class CallerBinding final : public Binding {
public:
    CallerBinding() : Binding(Record{}) {}

    Argument argument() const override { return {}; }
    void list_values(std::string_view /*name*/, Record& /*values*/) const override {}
};

BoundParameter bound_to(std::shared_ptr<HostBlock> block) {
    HostBlock* editable = block.get();
    return {std::move(block), editable, {}};
}

}  // namespace

void Bindings::Update::check_and_pack(const Record& values) {
    for (const auto& [name, value] : values) check_and_pack(name, value);
}

void Bindings::Update::check_and_pack(std::string_view name, const Value& value) {
    add_assignments(*bindings_.signature_, bindings_.device_, bindings_.parameters_, name, value,
                    bindings_.assignments_);
}

void Bindings::Update::bind() {
    check_aliases_agree(*bindings_.signature_, bindings_.assignments_);
    for (Assignment& assignment : bindings_.assignments_) bindings_.apply(assignment);
    bindings_.assignments_.clear();
}

void Bindings::Update::finish(bool release_views) {
    for (const auto& entry : bindings_.undo_log_) {
        BoundParameter& bound = bindings_.parameters_[entry.first];
        const auto* pixels = bound.binding ? bound.binding->value().get_if<Array>() : nullptr;
        if (bound.host_block != nullptr) {
            bound.host_block->commit(release_views);
        } else if (release_views && pixels != nullptr && !pixels->owner) {
            const Parameter& parameter = bindings_.signature_->parameters[entry.first];
            bound = {std::make_shared<ExpiredBinding>(parameter.name), nullptr, {}};
        }
    }
    bindings_.undo_log_.clear();
}

Bindings::Update::~Update() {
    bindings_.assignments_.clear();
    for (auto& log = bindings_.undo_log_; !log.empty(); log.pop_back()) {
        auto& [parameter, earlier] = log.back();
        if (earlier.host_block != nullptr) earlier.host_block->revert();
        bindings_.parameters_[parameter] = std::move(earlier);
        bindings_.all_bound_ = bindings_.arguments_valid_ = false;
    }
}

Bindings::Bindings(std::shared_ptr<const Signature> signature, Device device,
                   vulkan::StageGroup stage_group)
    : signature_(std::move(signature)),
      device_(std::move(device)),
      stage_group_(stage_group),
      parameters_(signature_->parameters.size()) {
    arguments_.pointers = signature_->pointers;
}

void Bindings::set(const Record& values) {
    Update update(*this);
    update.check_and_pack(values);
    update.bind();
    update.finish(false);
}

void Bindings::set(std::string_view name, const Value& value) {
    Update update(*this);
    update.check_and_pack(name, value);
    update.bind();
    update.finish(false);
}

void Bindings::leave_to_caller(std::size_t parameter) {
    parameters_[parameter] = {std::make_shared<CallerBinding>(), nullptr, {}};
    arguments_valid_ = false;
}

/// Moves the parameter's state to the undo log, and returns it there.
BoundParameter& Bindings::unbind(std::size_t parameter) {
    BoundParameter& earlier =
        undo_log_.emplace_back(parameter, std::move(parameters_[parameter])).second;
    parameters_[parameter].host_block = nullptr;
    arguments_valid_ = false;
    return earlier;
}

void Bindings::apply(Assignment& assignment) {
    const std::size_t parameter = assignment.parameter;
    BoundParameter& bound = parameters_[parameter];
    if (assignment.binding && assignment.binding == bound.binding) return;

    const BoundParameter& earlier = unbind(parameter);
    if (!assignment.host_value) {
        bound.binding = std::move(assignment.binding);
    } else {
        if (earlier.host_block != nullptr) {
            bound.binding = earlier.binding;
            bound.host_block = earlier.host_block;
        } else {
            bound =
                bound_to(std::make_shared<HostBlock>(signature_->parameters[parameter], device_));
            all_bound_ = false;  // The new block may lack some members.
        }
        bound.host_block->set(assignment.host_value);
    }

    // Of the parameters that share a descriptor, only the one that was set last stays bound.
    if (const auto descriptor = signature_->descriptor_of[parameter]) {
        for (const std::size_t alias : signature_->descriptors[*descriptor]) {
            if (alias != parameter) unbind(alias);
        }
    }
}

void Bindings::copy_from(const Bindings& other) {
    for (std::size_t index = 0; index < other.parameters_.size(); ++index) {
        const BoundParameter& source = other.parameters_[index];
        parameters_[index] = source.host_block != nullptr
                                 ? bound_to(std::make_shared<HostBlock>(
                                       signature_->parameters[index], *source.host_block))
                                 : BoundParameter{source.binding, nullptr, {}};
    }
    all_bound_ = arguments_valid_ = false;
}

Record Bindings::values() const {
    Record values;
    for (std::size_t index = 0; index < parameters_.size(); ++index) {
        if (const BindingPtr& binding = parameters_[index].binding)
            binding->list_values(display_name(signature_->parameters[index]), values);
    }
    return values;
}

const vulkan::Arguments& Bindings::upload() {
    if (arguments_valid_) return arguments_;
    arguments_.descriptors.resize(signature_->descriptors.size());
    if (!all_bound_) {
        check_all_bound(*signature_, device_, parameters_);
        bind_empty_blocks();
        all_bound_ = true;
    }
    any_staged_ = std::ranges::any_of(parameters_, is_staged);
    if (any_staged_) check_staged_bindings(*signature_, parameters_);
    const bool any_written_block = std::ranges::any_of(parameters_, is_written_block);
    if (any_written_block && stage_group_ == vulkan::StageGroup::compute)
        check_any_result_returns(*signature_, parameters_);
    any_gathered_ = choose_gathered_views(*signature_, parameters_, scratch_);

    arguments_.uses.clear();
    bool any_unbound = false;
    for (std::size_t descriptor = 0; descriptor < arguments_.descriptors.size(); ++descriptor) {
        if (const auto parameter = parameter_for_descriptor(*signature_, parameters_, descriptor)) {
            update_descriptor(*parameter, descriptor);
        } else {
            any_unbound = true;
        }
    }
    if (any_unbound) fill_unbound_elements();
    if (const auto parameter = signature_->push_constants)
        update_push_constants(parameters_[*parameter]);
    arguments_valid_ = !any_staged_ && !any_gathered_ && !any_written_block;
    return arguments_;
}

/// A block may be in use and yet need no value, as when the shader reads only its presets. It still
/// needs memory, so it gets a HostBlock with no values.
void Bindings::bind_empty_blocks() {
    const auto bind_if_unbound = [&](std::optional<std::size_t> parameter) {
        if (!parameter || parameters_[*parameter].binding) return;
        parameters_[*parameter] =
            bound_to(std::make_shared<HostBlock>(signature_->parameters[*parameter], device_));
    };
    for (std::size_t descriptor = 0; descriptor < arguments_.descriptors.size(); ++descriptor)
        bind_if_unbound(parameter_for_descriptor(*signature_, parameters_, descriptor));
    bind_if_unbound(signature_->push_constants);
}

/// Writes one descriptor of the arguments, and lists the resources that it refers to.
void Bindings::update_descriptor(std::size_t parameter, std::size_t descriptor) {
    const Parameter& declared = signature_->parameters[parameter];
    BoundParameter& bound = parameters_[parameter];
    Binding::Argument& argument = bound.argument;
    if (bound.is_gathered) {
        argument = bound.binding->as_buffer()->gather();
    } else if (!argument.resource || is_staged(bound) || is_written_block(bound)) {
        argument = bound.binding->argument();
        if (!argument.resource) return;  // It is left to the caller.
        // Host uniforms may get new memory at each dispatch, and a debug name costs a driver call.
        if (bound.host_block == nullptr || declared.kind != ParameterKind::uniform_buffer)
            argument.resource->suggest_name(display_name(declared));
    }
    arguments_.descriptors[descriptor] = argument.descriptor;
    arguments_.uses.push_back({argument.resource.get(), stage_group_, !declared.writes.empty()});
    if (argument.sampler) arguments_.uses.push_back({argument.sampler.get(), stage_group_, false});
    add_pointee_uses(*bound.binding);
}

void Bindings::update_push_constants(BoundParameter& bound) {
    if (bound.host_block == nullptr) return;  // They are left to the caller.
    const HostBlock& block = *bound.host_block;
    buffers_push_constants_ = any_staged_ && block.has_buffer_members();
    arguments_.push_constants.resize(buffers_push_constants_ ? 0 : signature_->push_constant_size);
    if (buffers_push_constants_) {
        bound.argument = block.argument();
        arguments_.descriptors.push_back(bound.argument.descriptor);
        arguments_.uses.push_back({bound.argument.resource.get(), stage_group_, false});
    } else {
        block.pack(0, arguments_.push_constants);
    }
    add_pointee_uses(block);
}

void Bindings::add_pointee_uses(const Binding& binding) {
    binding.list_pointees({nullptr, stage_group_, arguments_.pointers.writes}, arguments_.uses);
}

/// Vulkan requires every element of a descriptor array to be valid. An unbound one gets a null
/// descriptor, or where there is none, as for samplers, a copy of the first bound element.
void Bindings::fill_unbound_elements() {
    const auto is_bound = [&](std::size_t descriptor) {
        return parameter_for_descriptor(*signature_, parameters_, descriptor).has_value();
    };
    std::size_t descriptor = 0;
    for (const vulkan::DescriptorSlot& slot : signature_->slots) {
        std::size_t first_bound = descriptor;
        while (!is_bound(first_bound)) ++first_bound;
        const vulkan::Descriptor filler = vulkan::null_descriptor(*device_.context(), slot.kind)
                                              .value_or(arguments_.descriptors[first_bound]);
        for (const std::size_t end = descriptor + slot.count; descriptor < end; ++descriptor) {
            if (!is_bound(descriptor)) arguments_.descriptors[descriptor] = filler;
        }
    }
}

void Bindings::write_back() {
    for (std::size_t index = 0; any_gathered_ && index < parameters_.size(); ++index) {
        BoundParameter& bound = parameters_[index];
        if (!bound.is_gathered) continue;
        const Binding::Argument gathered = std::exchange(bound.argument, {});
        if (!signature_->parameters[index].writes.empty())
            bound.binding->as_buffer()->scatter(gathered);
    }
    if (!any_staged_ || vulkan::Recording::active() != nullptr) return;
    // An array inside a container has a result only if the shader changed it, so overlaps between
    // such arrays show only now.
    std::vector<OutputArray> changed;
    for (const BoundParameter& bound : parameters_) {
        if (bound.argument.resource) bound.binding->find_changes(bound.argument, changed);
    }
    if (!changed.empty()) check_outputs(*signature_, parameters_, std::move(changed));
    for (BoundParameter& bound : parameters_) {
        if (bound.argument.resource && is_staged(bound))
            bound.binding->write_back(std::exchange(bound.argument, {}));
    }
}

}  // namespace pumice::runtime
