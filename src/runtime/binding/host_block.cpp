#include "runtime/binding/host_block.hpp"

#include <algorithm>
#include <cstring>
#include <string>
#include <utility>

#include "runtime/binding/signature.hpp"
#include "runtime/resources/readback.hpp"
#include "support/checked.hpp"
#include "support/runtime_array.hpp"
#include "support/text.hpp"

namespace pumice::runtime {

HostBlock::HostBlock(const Parameter& parameter, Device device)
    : Binding(Record{}), parameter_(parameter), device_(std::move(device)) {}

HostBlock::HostBlock(const Parameter& parameter, const HostBlock& other)
    : Binding(Record{}),
      parameter_(parameter),
      device_(other.device_),
      values_(other.values_),
      next_sequence_(other.next_sequence_),
      first_uncommitted_(other.next_sequence_) {}

void HostBlock::set(HostValue value) {
    // This marks what is left of a moved value. If an allocation fails, `revert` removes it too.
    constexpr std::uint64_t moved = ~std::uint64_t{0};
    for (HostValue& older : values_) {
        if (!value.replaces(older)) continue;
        replaced_.push_back(std::move(older));
        older.sequence = moved;  // NOLINT(bugprone-use-after-move)
    }
    std::erase_if(values_, [](const HostValue& it) { return it.sequence == moved; });
    value.sequence = next_sequence_++;
    values_.push_back(std::move(value));
}

void HostBlock::commit() {
    replaced_.clear();
    first_uncommitted_ = next_sequence_;
}

void HostBlock::revert() {
    const auto uncommitted = [&](const HostValue& it) { return it.sequence >= first_uncommitted_; };
    if (next_sequence_ == first_uncommitted_ && replaced_.empty()) return;
    std::erase_if(values_, uncommitted);
    // These all fitted in `values_` before, so nothing is allocated.
    for (HostValue& older : replaced_) {
        if (!uncommitted(older)) values_.push_back(std::move(older));
    }
    std::ranges::sort(values_, {}, &HostValue::sequence);
    commit();
}

bool HostBlock::is_staged() const { return std::ranges::any_of(values_, &HostValue::by_reference); }

void HostBlock::check_contents() const {
    for (const HostValue& value : values_) {
        if (value.packing) value.packing->recheck();
    }
}

/// Returns the size of the block, with the run-time array that was bound last.
std::uint64_t HostBlock::packed_size() const {
    for (auto value = values_.rbegin(); value != values_.rend(); ++value) {
        if (value->has_runtime_array)
            return round_up(value->offset + value->size, parameter_.untyped ? 4 : 1);
    }
    return round_up(fixed_block_size(parameter_), 4);
}

void HostBlock::pack(std::uint64_t start, std::span<std::byte> out) const {
    const std::uint64_t end = start + out.size();
    const auto fills_out = [&](const HostValue& value) {
        return value.runs.empty() && value.offset <= start && end <= value.offset + value.size;
    };
    if (std::ranges::none_of(values_, fills_out)) std::ranges::fill(out, std::byte{});
    for (const HostValue& value : values_) value.pack(start, out);
    for (const Preset& preset : parameter_.presets) {
        // Presets are aligned words, and `start` is a multiple of 4.
        if (preset.offset < start || preset.offset >= end) continue;
        std::memcpy(out.data() + (preset.offset - start), &preset.value,
                    std::min<std::uint64_t>(sizeof preset.value, end - preset.offset));
    }
}

Binding::Argument HostBlock::argument() const {
    const std::uint64_t bytes = packed_size();
    const bool uniform = parameter_.kind == ParameterKind::uniform_buffer;
    vulkan::MemoryPtr memory = vulkan::Memory::make(
        device_.context(), uniform ? vulkan::MemoryKind::constants : vulkan::MemoryKind::device,
        bytes);
    if (uniform) {
        // Uniforms go straight to mapped memory, with no copy to record and no barrier.
        pack(0, {memory->mapped(), bytes});
    } else {
        const vulkan::Recording::Pause outside_graph;
        vulkan::upload({memory.get(), 0, bytes},
                       [&](std::uint64_t start, std::span<std::byte> out) { pack(start, out); });
    }
    const vulkan::Descriptor descriptor = memory->descriptor(0, memory->size());
    return {descriptor, std::move(memory)};
}

void HostBlock::write_back(const Argument& argument) const {
    auto& memory = static_cast<vulkan::Memory&>(*argument.resource);
    for (auto value = values_.begin(); value != values_.end(); ++value) {
        if (value->outputs.empty()) continue;
        std::uint64_t bytes = value->size;
        if (value->has_runtime_array) {
            // If the run-time array was bound again by itself, its results go to that later value.
            const auto later =
                std::ranges::find_if(value + 1, values_.end(), &HostValue::has_runtime_array);
            if (later != values_.end()) bytes = std::min(bytes, later->offset - value->offset);
        }
        read_back({&memory, value->offset, bytes},
                  [&](std::uint64_t at, std::span<const std::byte> in) {
                      for (const HostValue::Output& output : value->outputs)
                          output.unpacking.read(at, in);
                  });
    }
}

void HostBlock::list_outputs(std::string_view /*name*/, std::vector<OutputArray>& outputs) const {
    for (const HostValue& value : values_) {
        for (const HostValue::Output& output : value.outputs)
            outputs.push_back({value.name, &output.array});
    }
}

void HostBlock::list_values(std::string_view /*name*/, Record& values) const {
    for (const HostValue& value : values_) values.emplace_back(value.name, value.value());
}

void HostBlock::list_pointees(vulkan::ResourceUse use,
                              std::vector<vulkan::ResourceUse>& uses) const {
    for (const HostValue& value : values_) {
        for (const vulkan::MemoryPtr& memory : value.pointees) {
            use.resource = memory.get();
            uses.push_back(use);
        }
    }
}

std::optional<Layout> HostBlock::first_unbound_member() const {
    return first_unbound_in(Layout(parameter_.type, display_name(parameter_)));
}

/// Returns `place` if it is used and wholly unbound, and otherwise searches its members or
/// elements.
std::optional<Layout> HostBlock::first_unbound_in(const Layout& place) const {
    const Type& type = *place.type();
    const bool unbounded = has_runtime_array(type);
    const std::uint64_t begin = place.offset();
    const std::uint64_t end = unbounded ? ByteRange::endless : begin + type.extent;
    const auto covers = [&](const HostValue& value) { return value.covers(begin, end); };
    if (std::any_of(values_.begin(), values_.end(), covers)) return {};
    // Even if it is never read, a run-time array gives the block its size.
    if (!unbounded && !intersects(parameter_.reads, begin, end) &&
        !intersects(parameter_.writes, begin, end)) {
        return {};
    }
    const bool nameless = parameter_.name.empty() && place.type() == parameter_.type;
    const auto overlaps = [&](const HostValue& value) {
        return value.offset < end && begin < value.offset + value.size;
    };
    const bool partly_bound =
        std::any_of(values_.begin(), values_.end(), overlaps) ||
        (type.kind == Type::Kind::structure && (nameless || !parameter_.presets.empty()));
    if (!partly_bound || type.kind == Type::Kind::scalar || type.runtime_length) return place;
    for (const Member& member : type.members) {
        const std::string path = nameless ? member.name : text::cat(place.path(), ".", member.name);
        if (auto missing = first_unbound_in(Layout(member.type, path, begin + member.offset))) {
            return missing;
        }
    }
    for (std::uint64_t index = 0; index < type.count; ++index) {
        if (auto missing = first_unbound_in(place[index])) return missing;
    }
    return {};
}

}  // namespace pumice::runtime
