#include "runtime/binding/host_block.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <ranges>
#include <string>
#include <unordered_map>
#include <utility>

#include "runtime/binding/buffers/buffer_member.hpp"
#include "runtime/binding/signature.hpp"
#include "runtime/buffers/small_transfers.hpp"
#include "support/checked.hpp"
#include "support/runtime_array.hpp"
#include "support/text.hpp"
#include "vulkan/device/context.hpp"
#include "vulkan/memory/pointee_collector.hpp"
#include "vulkan/stream/recording.hpp"

namespace pumice::runtime {

using Holding = HostValue::Holding;

namespace {

/// Returns whether the byte at `offset` belongs to a member of the type. A preset there is that
/// member's default, and any other is the index of a descriptor, which no value can replace.
bool is_in_member(const Type& type, std::uint64_t offset) {
    if (offset >= type.extent) return false;
    if (type.kind == Type::Kind::array) return is_in_member(*type.element, offset % type.stride);
    return type.kind != Type::Kind::structure ||
           std::ranges::any_of(type.members, [&](const Member& it) {
               return offset >= it.offset && is_in_member(*it.type, offset - it.offset);
           });
}

/// Returns whether the member that starts at `offset` has a default, which is then a whole one.
bool has_default(const Parameter& parameter, std::uint64_t offset) {
    return std::ranges::find(parameter.presets, offset, &Preset::offset) !=
               parameter.presets.end() &&
           is_in_member(*parameter.type, offset);
}

}  // namespace

HostBlock::HostBlock(const Parameter& parameter, Device device)
    : Binding(Record{}), parameter_(parameter), device_(std::move(device)) {}

HostBlock::HostBlock(const Parameter& parameter, const HostBlock& other)
    : Binding(Record{}),
      parameter_(parameter),
      device_(other.device_),
      spans_(other.spans_),
      next_sequence_(other.next_sequence_),
      state_(other.state_.clone()) {
    std::unordered_map<const HostValue*, std::shared_ptr<HostValue>> copies;
    for (Span& span : std::views::values(spans_)) {
        std::shared_ptr<HostValue>& copy = copies[span.value.get()];
        if (!copy) {
            copy = std::make_shared<HostValue>(*span.value);
            copy->recording = active_recording();
        }
        span.value = copy;
    }
}

void HostBlock::set(const std::shared_ptr<HostValue>& value) {
    if (undo_log_.empty()) committed_state_ = state_;
    value->sequence = next_sequence_++;
    if (is_written()) value->recording = active_recording();
    if (value->holding() != Holding::copy) new_views_.push_back(value);
    const std::uint64_t offset = value->offset();
    if (value->runs().empty()) assign(offset, value->end(), value);
    for (const layout::ByteRun& run : value->runs())
        assign(offset + run.offset, offset + run.offset + run.size, value);
}

/// Gives a range of bytes to `value`, and cuts it out of the spans that had any of them.
void HostBlock::assign(std::uint64_t begin, std::uint64_t end,
                       const std::shared_ptr<HostValue>& value) {
    if (begin >= end) return;
    // The usual call binds the same place as the last one did, and then allocates nothing here.
    if (const auto same = spans_.find(begin); same != spans_.end() && same->second.end == end) {
        Undo& undo = undo_log_.emplace_back(Undo{begin});
        undo.replaced = std::exchange(same->second.value, value);
        return;
    }
    for (auto it = first_span_after(begin); it != spans_.end() && it->first < end;) {
        const auto [start, span] = *it;
        Undo& undo = undo_log_.emplace_back(Undo{start});
        undo.removed = spans_.extract(it++);
        if (start < begin) insert(start, {begin, span.value});
        if (span.end > end) insert(end, span);
    }
    insert(begin, {end, value});
}

void HostBlock::insert(std::uint64_t begin, Span span) {
    undo_log_.push_back({begin});
    spans_.emplace(begin, std::move(span));
}

/// Returns the first span that ends after `offset`.
HostBlock::Spans::const_iterator HostBlock::first_span_after(std::uint64_t offset) const {
    const auto next = spans_.upper_bound(offset);
    return next != spans_.begin() && std::prev(next)->second.end > offset ? std::prev(next) : next;
}

void HostBlock::commit(bool release_views) {
    undo_log_.clear();
    committed_state_ = {};
    for (const std::shared_ptr<HostValue>& value : new_views_) {
        value->just_packed = false;
        if (release_views) value->release_views();
    }
    new_views_.clear();
}

void HostBlock::revert() {
    if (!undo_log_.empty()) state_ = std::exchange(committed_state_, {});
    for (; !undo_log_.empty(); undo_log_.pop_back()) {
        auto& [begin, removed, replaced] = undo_log_.back();
        if (replaced) {
            spans_.find(begin)->second.value = std::move(replaced);
        } else if (removed) {
            spans_.insert(std::move(removed));
        } else {
            spans_.erase(begin);
        }
    }
    new_views_.clear();
}

std::vector<HostValue*> HostBlock::values() const {
    std::vector<HostValue*> values;
    values.reserve(spans_.size());
    for (const auto& [begin, span] : spans_) values.push_back(span.value.get());
    std::ranges::sort(values, {}, &HostValue::sequence);
    values.erase(std::ranges::unique(values).begin(), values.end());
    return values;
}

bool HostBlock::returns_results() const {
    return std::ranges::any_of(std::views::values(spans_), [](const Span& span) {
        return span.value->output() != nullptr || span.value->holding() == Holding::container;
    });
}

bool HostBlock::has_buffer_members() const {
    return std::ranges::any_of(std::views::values(spans_),
                               [](const Span& span) { return !span.value->members().empty(); });
}

bool HostBlock::is_staged() const {
    return std::ranges::any_of(std::views::values(spans_), [](const Span& span) {
        return span.value->holding() != Holding::copy || !span.value->members().empty();
    });
}

/// A block is staged, and yet can be recorded, if it has Buffers, or an expired value that is
/// not used.
bool HostBlock::can_be_recorded() const {
    return std::ranges::none_of(std::views::values(spans_), [](const Span& span) {
        return span.value->holding() == Holding::array ||
               span.value->holding() == Holding::container;
    });
}

void HostBlock::check_contents() const {
    for (const auto& [begin, span] : spans_) {
        if (span.value->holding() == Holding::expired &&
            (span.end == ByteRange::endless || intersects(parameter_.reads, begin, span.end) ||
             intersects(parameter_.writes, begin, span.end))) {
            throw_expired(span.value->name());
        }
    }
    for (HostValue* value : values()) value->refresh(parameter_, device_);
}

/// Returns the size of the block, with the run-time array that was bound last.
std::uint64_t HostBlock::packed_size() const {
    if (spans_.empty() || spans_.rbegin()->second.end != ByteRange::endless)
        return round_up(fixed_block_size(parameter_), 4);
    const HostValue& last = *spans_.rbegin()->second.value;
    return round_up(last.offset() + last.size(), parameter_.untyped ? 4 : 1);
}

void HostBlock::pack(std::uint64_t start, std::span<std::byte> out) const {
    const std::uint64_t end = start + out.size();
    std::uint64_t at = start;
    for (auto it = first_span_after(start); it != spans_.end() && it->first < end; ++it) {
        const std::uint64_t from = std::max(at, it->first), to = std::min(end, it->second.end);
        std::ranges::fill(out.subspan(at - start, from - at), std::byte{});
        it->second.value->pack(from, out.subspan(from - start, to - from));
        at = to;
    }
    std::ranges::fill(out.subspan(at - start), std::byte{});
    for (const Preset& preset : parameter_.presets) {
        // Presets are aligned words, so `start` does not lie inside one that no value supplies.
        if (preset.offset < start || preset.offset >= end) continue;
        if (covers(preset.offset, preset.offset + 1) &&
            is_in_member(*parameter_.type, preset.offset)) {
            continue;
        }
        std::memcpy(out.data() + (preset.offset - start), &preset.value,
                    std::min<std::uint64_t>(sizeof preset.value, end - preset.offset));
    }
}

/// Returns memory that holds the values which are new or read at each dispatch, and elsewhere what
/// the shader wrote.
vulkan::MemoryPtr HostBlock::updated_state() const {
    const bool recording = vulkan::Recording::active() != nullptr;
    if (state_.memory && state_.sequence == next_sequence_ && !state_.in_graph && !recording &&
        !is_staged()) {
        return state_.memory;
    }
    BlockChange change{packed_size(),
                       [this](std::uint64_t at, std::span<std::byte> out) { pack(at, out); }};
    bool has_copies = false;
    for (const auto& [begin, span] : spans_) {
        const HostValue& value = *span.value;
        const ByteRange range{begin, std::min(span.end, change.size)};
        const bool copy = value.holding() == Holding::copy;
        has_copies = has_copies || copy;
        if (range.begin >= range.end) continue;
        const bool sent = !state_.memory || value.sequence >= state_.sequence || !copy;
        (sent ? change.sent : change.kept).push_back(range);
        if (sent && is_active(value.recording)) change.recorded.push_back(range);
    }
    state_.apply(change, parameter_.writes, device_);
    state_.sequence = next_sequence_;
    return has_copies || state_.in_graph ? state_.memory : std::exchange(state_, {}).memory;
}

void HostBlock::copy_buffer_members(vulkan::Memory& block) const {
    for (const auto& [begin, span] : spans_) {
        for (const std::shared_ptr<const BufferMember>& member : span.value->members()) {
            const ByteRange& whole = member->range();
            const std::uint64_t from = std::max(begin, whole.begin);
            const std::uint64_t to = std::min(span.end, whole.end);
            if (from >= to) continue;
            if (from == whole.begin && to == whole.end) {
                member->copy_to(block);
                continue;
            }
            // Other values have some of the member's bytes, so it goes through a second block.
            const auto between =
                vulkan::Memory::make(block.context(), vulkan::MemoryKind::device, block.size());
            vulkan::copy({&block, from, to - from}, {between.get(), from, to - from});
            member->copy_to(*between);
            vulkan::copy({between.get(), from, to - from}, {&block, from, to - from});
        }
    }
}

Binding::Argument HostBlock::argument() const {
    vulkan::MemoryPtr memory;
    const bool has_buffers = has_buffer_members();
    if (parameter_.kind == ParameterKind::uniform_buffer && !has_buffers) {
        // Uniforms go straight to mapped memory, with no copy to record and no barrier.
        const std::uint64_t bytes = packed_size();
        memory = vulkan::Memory::make(device_.context(), vulkan::MemoryKind::constants, bytes);
        pack(0, {memory->mapped(), bytes});
    } else if (is_written()) {
        memory = updated_state();
        // The memory may be older than the first pointee, whose address the shader may store in it.
        if (device_.context()->stream().collector().has_pointees())
            memory->mark_as_holding_pointers();
    } else {
        memory = uploaded_block(device_, packed_size(),
                                [&](std::uint64_t at, std::span<std::byte> out) { pack(at, out); });
    }
    if (has_buffers) copy_buffer_members(*memory);
    const vulkan::Descriptor descriptor = memory->descriptor(0, memory->size());
    return {descriptor, std::move(memory)};
}

/// Returns how many bytes of the block hold results for `value`. If its run-time array was bound
/// again by itself, the results of that go to the later value.
std::uint64_t HostBlock::readable_size(const HostValue& value) const {
    const Span& last = spans_.rbegin()->second;
    if (value.end() != ByteRange::endless || last.value.get() == &value) return value.size();
    return std::min(value.size(), last.value->offset() - value.offset());
}

/// Downloads the bytes of `value`. Those that later values have taken over are left as it has them.
std::vector<std::byte> HostBlock::read_result(const HostValue& value,
                                              vulkan::Memory& memory) const {
    std::vector<std::byte> bytes(value.size());
    read_back({&memory, value.offset(), readable_size(value)},
              [&](std::uint64_t at, std::span<const std::byte> in) {
                  std::ranges::copy(in, std::span(bytes).subspan(at).begin());
              });
    const std::uint64_t end = value.offset() + value.size();
    for (auto it = first_span_after(value.offset()); it != spans_.end() && it->first < end; ++it) {
        if (it->second.value.get() == &value) continue;
        const std::uint64_t from = std::max(it->first, value.offset());
        value.pack(from, std::span(bytes).subspan(from - value.offset(),
                                                  std::min(end, it->second.end) - from));
    }
    return bytes;
}

void HostBlock::find_changes(const Argument& argument, std::vector<OutputArray>& changed) const {
    if (!is_written()) return;
    auto& memory = static_cast<vulkan::Memory&>(*argument.resource);
    for (HostValue* value : values()) {
        if (value->holding() != Holding::container) continue;
        std::vector<std::byte> result = read_result(*value, memory);
        value->held_addresses = device_.context()->stream().collector().hold(result);
        value->take_result(std::move(result), changed);
    }
}

void HostBlock::write_back(const Argument& argument) const {
    if (!is_written()) return;
    auto& memory = static_cast<vulkan::Memory&>(*argument.resource);
    for (HostValue* value : values()) {
        value->store_result();
        if (value->output() == nullptr) continue;
        read_back({&memory, value->offset(), readable_size(*value)},
                  [&](std::uint64_t at, std::span<const std::byte> in) { value->unpack(at, in); });
    }
}

void HostBlock::list_outputs(std::string_view /*name*/, std::vector<OutputArray>& outputs) const {
    if (!is_written()) return;
    for (const HostValue* value : values()) {
        if (const Array* array = value->output()) outputs.push_back({value->name(), array});
    }
}

void HostBlock::list_values(std::string_view /*name*/, Record& values) const {
    const bool has_state = state_.memory && vulkan::Recording::active() == nullptr;
    for (const HostValue* value : this->values()) {
        if (value->holding() == Holding::expired) continue;
        std::vector<std::byte> current;
        if (has_state && value->holding() == Holding::copy && value->sequence < state_.sequence &&
            intersects(parameter_.writes, value->offset(), value->end())) {
            current = read_result(*value, *state_.memory);
        }
        values.emplace_back(value->name(), value->value(current));
    }
}

void HostBlock::list_pointees(vulkan::ResourceUse use,
                              std::vector<vulkan::ResourceUse>& uses) const {
    const HostValue* previous = nullptr;
    for (const auto& [begin, span] : spans_) {
        if (span.value->pointees().empty() || span.value.get() == previous) continue;
        previous = span.value.get();
        for (const vulkan::MemoryPtr& memory : previous->pointees()) {
            use.resource = memory.get();
            uses.push_back(use);
        }
    }
}

/// Returns whether values supply all of the bytes from `begin` up to `end`.
bool HostBlock::covers(std::uint64_t begin, std::uint64_t end) const {
    for (auto it = first_span_after(begin); begin < end; begin = it++->second.end) {
        if (it == spans_.end() || it->first > begin) return false;
    }
    return true;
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
    if (covers(begin, end)) return {};
    // Even if it is never read, a run-time array gives the block its size.
    if (!unbounded && !intersects(parameter_.reads, begin, end) &&
        !intersects(parameter_.writes, begin, end)) {
        return {};
    }
    if (place.type() != parameter_.type && has_default(parameter_, begin)) return {};
    const bool nameless = parameter_.name.empty() && place.type() == parameter_.type;
    const auto next = first_span_after(begin);
    const bool partly_bound =
        (next != spans_.end() && next->first < end) ||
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
