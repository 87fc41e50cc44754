#include "runtime/binding/bindings.hpp"

#include <algorithm>
#include <utility>

#include "layout/types/host_extent.hpp"
#include "pumice/dlpack.hpp"
#include "pumice/error.hpp"
#include "runtime/interop/cuda_tensor.hpp"
#include "runtime/resources/buffer_state.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

/// Whether `place` is the block itself, or all that is in it.
bool is_whole_block(const Parameter& parameter, const Layout& place) {
    for (const Type* type = parameter.type.get();; type = type->members.front().type.get()) {
        if (type == place.type().get()) return place.offset() == 0;
        if (type->members.size() != 1) return false;
    }
}

bool is_pointer(const Type& type) {
    return type.kind == Type::Kind::scalar && type.scalar == Scalar::pointer;
}

/// NVIDIA's driver takes a binding's size as signed when it works out an array's length, and gives
/// 0 from 2 GiB on. Others are reported to do the like, so the limit holds on every device.
void check_measurable(const Signature& signature, const Parameter& parameter, std::string_view name,
                      std::uint64_t size) {
    if (size < (std::uint64_t{1} << 31) || !signature.asks_lengths || !parameter.used) return;
    throw LimitError(text::cat(
        "'", name, "' is ", text::byte_count(size), ", but ", signature.names.shader(),
        " asks for the length of an array, which drivers get wrong from 2 GiB on.\n  Pass "
        "lengths as uniforms, or bind a part of it."));
}

bool elements_collide(const Array& array) {
    const HostExtent extent(array);
    return std::cmp_less(extent.end - extent.begin, array.count() * array.element->size);
}

/// Whether both give the same bytes, whatever their arrays come to hold.
bool same_data(const Piece& a, const Piece& b) {
    if (a.offset != b.offset || a.size != b.size) return false;
    if (!a.live || !b.live) return !a.live && !b.live && a.bytes == b.bytes;
    const std::byte* host = a.live->packing.verbatim();
    return host != nullptr && host == b.live->packing.verbatim();
}

/// Whether both are to one resource, or to the same memory.
bool same_data(const Binding& a, const Binding& b) {
    const auto *first = a.value().get_if<Array>(), *second = b.value().get_if<Array>();
    if (first != nullptr && second != nullptr) {
        return first->data == second->data && first->shape == second->shape &&
               first->strides == second->strides;
    }
    const auto *one = a.value().get_if<Resource>(), *other = b.value().get_if<Resource>();
    if (one == nullptr || other == nullptr) return false;
    const std::optional<Buffer> left = Buffer::from(*one), right = Buffer::from(*other);
    if (!left || !right) return *one == *other;
    return state_of(*left).memory == state_of(*right).memory && left->offset() == right->offset() &&
           left->size() == right->size();
}

/// The bytes of a bound Buffer, if a host array could be a view of them.
std::optional<Array> mapped_bytes(const Binding& binding) {
    const auto* resource = binding.value().get_if<Resource>();
    const std::optional<Buffer> buffer = resource ? buffer_under(*resource) : std::nullopt;
    std::byte* start = buffer ? state_of(*buffer).memory->mapped() : nullptr;
    if (start == nullptr) return {};
    return Array::view(start + buffer->offset(), scalar_type(Scalar::u8), {buffer->size()});
}

}  // namespace

Bindings::Bindings(std::shared_ptr<const Signature> signature, Device device, vulkan::Engine engine)
    : signature_(std::move(signature)),
      device_(std::move(device)),
      engine_(engine),
      slots_(signature_->parameters.size()) {
    arguments_.descriptors.resize(signature_->descriptors.size());
    arguments_.push_constants.resize(signature_->push_constant_size);
    arguments_.pointers = signature_->pointers;
}

void Bindings::set(const Record& values) {
    change([&] {
        for (const auto& [name, value] : values) stage(name, value);
    });
}

void Bindings::set(std::string_view name, const Value& value) {
    change([&] { stage(name, value); });
}

void Bindings::set_for(const Record& values, const std::function<void()>& launch) {
    // Complete bindings with no host array cannot be refused, so a steady loop saves nothing.
    const auto unsettles = [&](const Change& change) {
        if (!change.piece) return change.binding->live();
        const Slot& slot = slots_[change.parameter];
        return change.piece->live || slot.binding || !slot.bound();
    };
    std::optional<std::vector<Slot>> before;
    change([&] {
        for (const auto& [name, value] : values) stage(name, value);
        if (changes_.empty()) return;
        if (!complete_ || live_ || !current_ ||
            std::any_of(changes_.begin(), changes_.end(), unsettles)) {
            before = slots_;
        }
    });
    try {
        launch();
    } catch (...) {
        if (before) {
            slots_ = std::move(*before);
            complete_ = current_ = false;
        }
        throw;
    }
}

template <class Stage>
void Bindings::change(const Stage& stage_all) {
    try {
        stage_all();
        check_aliases();
        commit();
    } catch (...) {
        changes_.clear();
        throw;
    }
}

void Bindings::stage(std::string_view name, const Value& value) {
    const Names& names = signature_->names;
    if (names.splits(name, value)) {
        if (const auto* list = value.get_if<List>()) {
            names.check_length(name, list->size());
            for (std::size_t i = 0; i < list->size(); ++i)
                stage(text::cat(name, "[", i, "]"), (*list)[i]);
        } else {
            for (const auto& [key, member] : *value.get_if<Record>())
                stage(text::cat(name, ".", key), member);
        }
        return;
    }

    const Target target = names.find(name);
    const Parameter& parameter = signature_->parameters[target.parameter];
    const auto* resource = value.get_if<Resource>();
    const auto bind = [&](const auto& make) {
        const BindingPtr& now = slots_[target.parameter].binding;
        const auto* held = now ? now->value().get_if<Resource>() : nullptr;
        const bool same = resource != nullptr && held != nullptr && *held == *resource;
        changes_.push_back({target.parameter, same ? now : make(), {}});
    };
    if (!target.place) return bind([&] { return bind_image(parameter, value, device_); });

    const Layout& place = *target.place;
    const bool pushed = parameter.kind == ParameterKind::push_constants;
    if (resource == nullptr || is_pointer(*place.type())) {
        changes_.push_back({target.parameter, {}, Piece(parameter, place, name, value, device_)});
        const Piece& piece = *changes_.back().piece;
        return check_measurable(*signature_, parameter, name, piece.offset + piece.size);
    }
    const std::optional<Buffer> buffer = Buffer::from(*resource);
    const CudaTensor* tensor = buffer ? nullptr : CudaTensor::in(value);
    const bool is_memory = buffer || tensor != nullptr;
    if (is_memory && !pushed && is_whole_block(parameter, place)) {
        bind([&] {
            return buffer ? bind_buffer(parameter, name, *buffer, device_)
                          : bind_cuda_tensor(parameter, name, value, device_);
        });
        return check_measurable(*signature_, parameter, name, changes_.back().binding->size());
    }
    const std::string& block = display_name(parameter);
    throw BindingError(text::cat(
        "'", name, "' (", place.type()->name, ") cannot take ", resource->state()->noun(), ".\n  ",
        !is_memory ? "Give it a Buffer or host data."
        : pushed   ? "Push constants take numbers, lists and arrays."
                   : text::cat("It shares the block '", block,
                               "' with other members. Give it host data, or bind "
                               "the whole block to shader.buffer(\"",
                               block, "\").")));
}

/// Declarations at one binding hold one value, so the second of a call would replace the first.
void Bindings::check_aliases() const {
    const auto agree = [](const Change& a, const Change& b) {
        if (a.piece && b.piece) return same_data(*a.piece, *b.piece);
        return !a.piece && !b.piece && same_data(*a.binding, *b.binding);
    };
    for (auto change = changes_.begin(); change != changes_.end(); ++change) {
        const auto descriptor = signature_->descriptor_of[change->parameter];
        if (!descriptor || signature_->descriptors[*descriptor].size() == 1) continue;
        for (auto earlier = changes_.begin(); earlier != change; ++earlier) {
            if (earlier->parameter == change->parameter ||
                signature_->descriptor_of[earlier->parameter] != descriptor ||
                agree(*earlier, *change)) {
                continue;
            }
            throw BindingError(text::cat(
                "'", display_name(signature_->parameters[earlier->parameter]), "' and '",
                display_name(signature_->parameters[change->parameter]),
                "' are declared at one binding, and cannot hold different data. Bind one of them, "
                "or give each a binding of its own."));
        }
    }
}

void Bindings::commit() {
    for (Change& change : changes_) {
        Slot& slot = slots_[change.parameter];
        if (change.binding && change.binding == slot.binding) continue;
        if (change.piece) {
            if (slot.binding || !slot.bound()) complete_ = false;
            slot.host.set(std::move(*change.piece));
        } else {
            slot.host.clear();
        }
        slot.binding = std::move(change.binding);
        slot.argument = {};
        current_ = false;
        if (const auto descriptor = signature_->descriptor_of[change.parameter]) {
            for (const std::size_t alias : signature_->descriptors[*descriptor]) {
                if (alias != change.parameter) slots_[alias] = {};
            }
        }
    }
    changes_.clear();
}

void Bindings::adopt(const Bindings& other) {
    for (std::size_t index = 0; index < other.slots_.size(); ++index) {
        slots_[index] = {other.slots_[index].binding, other.slots_[index].host, {}};
    }
    complete_ = current_ = false;
}

Record Bindings::values() const {
    Record values;
    for (std::size_t index = 0; index < slots_.size(); ++index) {
        const Slot& slot = slots_[index];
        const Parameter& parameter = signature_->parameters[index];
        if (slot.binding) values.emplace_back(display_name(parameter), slot.binding->value());
        for (const Piece& piece : slot.host.pieces())
            values.emplace_back(piece.name, piece.value());
    }
    return values;
}

/// The parameter whose value the descriptor holds; none if it is a gap in an array.
std::optional<std::size_t> Bindings::giver_of(std::size_t descriptor) const {
    const std::vector<std::size_t>& aliases = signature_->descriptors[descriptor];
    for (const std::size_t index : aliases) {
        if (slots_[index].bound()) return index;
    }
    for (const std::size_t index : aliases) {
        const Parameter& parameter = signature_->parameters[index];
        if (parameter.used && !parameter.optional) return index;
    }
    return {};
}

void Bindings::check_complete() const {
    std::vector<std::string> missing;
    const auto check = [&](std::size_t index) {
        const Parameter& parameter = signature_->parameters[index];
        const std::string& name = display_name(parameter);
        if (slots_[index].binding) return;
        if (!parameter.type) {
            missing.push_back(text::cat("'", name, "' (", parameter.type_name, ")"));
        } else if (const auto place =
                       slots_[index].host.first_missing(parameter, Layout(parameter.type, name))) {
            missing.push_back(text::cat("'", place->path(), "' (", place->type()->name, ")"));
        }
    };
    std::size_t descriptor = 0;
    for (const vulkan::DescriptorSlot& slot : signature_->slots) {
        bool any = false;
        for (const std::size_t end = descriptor + slot.count; descriptor < end; ++descriptor) {
            const auto giver = giver_of(descriptor);
            if (giver) check(*giver);
            any = any || giver;
        }
        if (any) continue;
        const std::string& name =
            signature_->parameters[signature_->descriptors[descriptor - 1].front()].name;
        missing.push_back(
            text::cat("'", name.substr(0, name.rfind('[')), "' (an array of resources)"));
    }
    if (signature_->push_constants) check(*signature_->push_constants);
    if (missing.empty()) return;
    throw BindingError(text::cat(
        signature_->names.shader(), " uses ", text::join(missing),
        missing.size() == 1 ? ", which is not bound. Give it" : ", which are not bound. Give each",
        " a value by name before running."));
}

void Bindings::check_live_arrays() const {
    std::vector<std::pair<std::string_view, const Array*>> outputs;
    const auto check_apart = [&](std::string_view name, const Array& array) {
        for (const auto& [other_name, other] : outputs) {
            if (!may_share_memory(array, *other)) continue;
            throw BindingError(
                text::cat("'", other_name, "' and '", name,
                          "' are both written, and share memory, so one result would replace the "
                          "other. Bind separate arrays, or one Buffer."));
        }
    };
    const auto add_output = [&](std::string_view name, const Array& array) {
        if (array.count() == 0) return;
        if (elements_collide(array)) {
            throw BindingError(
                text::cat("'", name,
                          "' is written, and the array's elements share memory, so one result "
                          "would replace another. Bind a copy of it."));
        }
        check_apart(name, array);
        outputs.emplace_back(name, &array);
    };
    for (std::size_t index = 0; index < slots_.size(); ++index) {
        const Parameter& parameter = signature_->parameters[index];
        const Slot& slot = slots_[index];
        if (!parameter.used || !slot.live()) continue;
        if (vulkan::Recording::active() != nullptr) {
            const bool tensor = slot.binding && CudaTensor::in(slot.binding->value()) != nullptr;
            vulkan::Recording::forbid(text::cat("use the ", tensor ? "CUDA tensor" : "host array",
                                                " bound to '", display_name(parameter), "'"));
        }
        if (const Array* output = slot.binding ? slot.binding->output() : nullptr)
            add_output(display_name(parameter), *output);
        slot.host.recheck();
        for (const Piece& piece : slot.host.pieces()) {
            if (piece.live && piece.live->unpacking) add_output(piece.name, piece.live->array);
        }
    }
    for (std::size_t index = 0; index < slots_.size() && !outputs.empty(); ++index) {
        const Parameter& parameter = signature_->parameters[index];
        const BindingPtr& binding = slots_[index].binding;
        if (!binding || binding->live() || parameter.writes.empty()) continue;
        if (const auto bytes = mapped_bytes(*binding)) check_apart(display_name(parameter), *bytes);
    }
}

void Bindings::refresh(std::size_t parameter) {
    Slot& slot = slots_[parameter];
    if (slot.argument.resource && !slot.live()) return;
    const Parameter& declared = signature_->parameters[parameter];
    if (slot.binding) {
        slot.argument = slot.binding->argument();
    } else {
        const vulkan::MemoryPtr memory = slot.host.upload(declared, device_);
        slot.argument = {memory->descriptor(0, memory->size()), memory};
        // Uniforms may change at each dispatch, which would then pay for a name.
        if (declared.kind == ParameterKind::uniform_buffer) return;
    }
    slot.argument.resource->suggest_name(display_name(declared));
}

void Bindings::note_pointees(const HostBlock& block) {
    for (const Piece& piece : block.pieces()) {
        for (const auto& memory : piece.pointees) {
            arguments_.uses.push_back({memory.get(), engine_, arguments_.pointers.writes});
        }
    }
}

/// Vulkan wants every element of an array valid. A sampler has no null form, so one stands in.
void Bindings::fill_gaps() {
    std::size_t first = 0;
    for (const vulkan::DescriptorSlot& slot : signature_->slots) {
        std::size_t given = first;
        while (!giver_of(given)) ++given;
        const vulkan::Descriptor stand_in = vulkan::null_descriptor(*device_.context(), slot.kind)
                                                .value_or(arguments_.descriptors[given]);
        for (const std::size_t end = first + slot.count; first < end; ++first) {
            if (!giver_of(first)) arguments_.descriptors[first] = stand_in;
        }
    }
}

const vulkan::Arguments& Bindings::prepare() {
    if (current_) return arguments_;
    if (!complete_) check_complete();
    complete_ = true;
    live_ = std::any_of(slots_.begin(), slots_.end(), [](const Slot& slot) { return slot.live(); });
    if (live_) check_live_arrays();

    arguments_.uses.clear();
    bool gaps = false;
    for (std::size_t descriptor = 0; descriptor < arguments_.descriptors.size(); ++descriptor) {
        const std::optional<std::size_t> giver = giver_of(descriptor);
        gaps = gaps || !giver;
        if (!giver) continue;
        refresh(*giver);
        const Binding::Argument& argument = slots_[*giver].argument;
        arguments_.descriptors[descriptor] = argument.descriptor;
        arguments_.uses.push_back(
            {argument.resource.get(), engine_, !signature_->parameters[*giver].writes.empty()});
        if (argument.sampler) arguments_.uses.push_back({argument.sampler.get(), engine_, false});
        note_pointees(slots_[*giver].host);
    }
    if (gaps) fill_gaps();
    if (const auto index = signature_->push_constants) {
        slots_[*index].host.pack(signature_->parameters[*index], 0, arguments_.push_constants);
        note_pointees(slots_[*index].host);
    }
    current_ = !live_;
    return arguments_;
}

void Bindings::finish() {
    if (!live_) return;
    for (Slot& slot : slots_) {
        if (!slot.argument.resource || !slot.live()) continue;
        const Binding::Argument argument = std::exchange(slot.argument, {});
        if (slot.binding) {
            slot.binding->write_back(argument);
        } else {
            slot.host.write_back(static_cast<vulkan::Memory&>(*argument.resource));
        }
    }
}

}  // namespace pumice::runtime
