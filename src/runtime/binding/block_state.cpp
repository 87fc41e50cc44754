#include "runtime/binding/block_state.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "runtime/buffers/small_transfers.hpp"
#include "vulkan/stream/recording.hpp"

namespace pumice::runtime {
namespace {

using vulkan::Recording;

/// Returns `ranges` together with the bytes below `size` that lie outside `writes`, in order and
/// without overlaps.
std::vector<ByteRange> with_unwritten(std::vector<ByteRange> ranges,
                                      std::span<const ByteRange> writes, std::uint64_t size) {
    std::uint64_t at = 0;
    for (const ByteRange& written : writes) {
        if (at < std::min(written.begin, size))
            ranges.push_back({at, std::min(written.begin, size)});
        at = written.end;
    }
    if (at < size) ranges.push_back({at, size});

    std::ranges::sort(ranges, {}, &ByteRange::begin);
    std::vector<ByteRange> merged;
    for (const ByteRange& range : ranges) {
        if (merged.empty() || merged.back().end < range.begin) merged.push_back(range);
        merged.back().end = std::max(merged.back().end, range.end);
    }
    return merged;
}

/// Copies ranges of `contents` to `target` with a command, which a graph can record.
void send(const vulkan::Producer& contents, std::span<const ByteRange> ranges,
          vulkan::Memory& target, const Device& device) {
    std::vector<std::byte> bytes;
    std::vector<vulkan::CopyRange> copies;
    for (const ByteRange& range : ranges) {
        copies.push_back({bytes.size(), range.begin, range.end - range.begin});
        bytes.resize(bytes.size() + copies.back().size);
        contents(range.begin, std::span(bytes).last(copies.back().size));
    }
    if (copies.empty()) return;
    const vulkan::MemoryPtr source =
        uploaded_block(device, bytes.size(), [&](std::uint64_t at, std::span<std::byte> out) {
            std::memcpy(out.data(), &bytes[at], out.size());
        });
    vulkan::copy(*source, target, copies);
}

/// Copies ranges to the same offsets of other memory: at once, and with `replayed` also in the
/// graph that is being recorded.
void carry_over(vulkan::Memory& source, vulkan::Memory& target, std::span<const ByteRange> ranges,
                bool replayed) {
    std::vector<vulkan::CopyRange> copies;
    for (const auto& [begin, end] : ranges) {
        if (begin < end) copies.push_back({begin, begin, end - begin});
    }
    if (replayed) vulkan::copy(source, target, copies);
    const Recording::Pause outside_graph;
    vulkan::copy(source, target, copies);
}

}  // namespace

std::weak_ptr<vulkan::TrackedResource> active_recording() {
    Recording* active = Recording::active();
    return active != nullptr ? active->weak_from_this() : std::weak_ptr<vulkan::TrackedResource>();
}

bool is_active(const std::weak_ptr<vulkan::TrackedResource>& recording) {
    const Recording* active = Recording::active();
    return active != nullptr && recording.lock().get() == active;
}

vulkan::MemoryPtr uploaded_block(const Device& device, std::uint64_t size,
                                 const vulkan::Producer& contents) {
    const Recording::Pause outside_graph;
    vulkan::MemoryPtr memory =
        vulkan::Memory::make(device.context(), vulkan::MemoryKind::device, size);
    write_region({memory.get(), 0, size}, contents);
    return memory;
}

void BlockState::apply(const BlockChange& change, std::span<const ByteRange> writes,
                       const Device& device) {
    // Once the recording has used the memory, a change must not reach its earlier dispatches.
    const bool continues_recording = is_active(recording);
    const bool in_place =
        memory && memory->size() == change.size &&
        (continues_recording || (!change.kept.empty() && (in_graph || change.sent.empty())));
    if (!in_place) {
        vulkan::MemoryPtr next = uploaded_block(device, change.size, change.contents);
        if (memory) carry_over(*memory, *next, change.kept, continues_recording);
        *this = {.memory = std::move(next)};
    } else if (in_graph && !continues_recording) {
        // Graphs share the memory, and each puts in its own values for what the shader only reads.
        const Recording::Pause outside_graph;
        send(change.contents, with_unwritten(change.sent, writes, change.size), *memory, device);
    }
    if (Recording::active() == nullptr) return;
    // A graph that was replayed within this one may have put in its own values.
    const std::uint64_t replays = Recording::active()->nested_replay_count();
    const bool undisturbed = std::exchange(nested_replays, replays) == replays;
    const std::vector<ByteRange>& values = continues_recording ? change.sent : change.recorded;
    send(change.contents,
         continues_recording && undisturbed ? values : with_unwritten(values, writes, change.size),
         *memory, device);
    in_graph = true;
    recording = active_recording();
}

BlockState BlockState::clone() const {
    if (!memory) return {};
    const bool recorded = Recording::active() != nullptr;
    BlockState copy{nullptr, sequence, recorded, active_recording()};
    {
        const Recording::Pause outside_graph;
        copy.memory =
            vulkan::Memory::make(memory->context(), vulkan::MemoryKind::device, memory->size());
    }
    const ByteRange whole{0, memory->size()};
    carry_over(*memory, *copy.memory, {&whole, 1}, recorded);
    return copy;
}

}  // namespace pumice::runtime
