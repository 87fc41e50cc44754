#include "vulkan/memory/transfer.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "support/checked.hpp"
#include "support/parallel.hpp"
#include "vulkan/memory/pointee_collector.hpp"
#include "vulkan/stream/command_scopes.hpp"

namespace pumice::vulkan {
namespace {

/// Chunks are large enough to hide the cost of a submission and of starting the threads.
constexpr std::uint64_t largest_chunk = 8 * mebibyte;
constexpr std::uint64_t smallest_chunk = 2 * mebibyte;
/// A host thread fills or reads this many bytes of a chunk at a time.
constexpr std::uint64_t piece_size = mebibyte / 8;
/// In a download, the device copies up to this many chunks ahead of the host.
constexpr std::size_t chunks_ahead = 4;
/// An upload fills this much staging memory before it waits for earlier work: half of the pool's.
constexpr std::uint64_t most_bytes_held_back = 64 * mebibyte;

/// Beyond this size, marking and checking each word costs more than polling saves.
constexpr std::uint64_t most_bytes_polled = 4096;
/// This marks the words that `copy_and_poll` waits for. It is an unlikely value for data.
constexpr std::uint32_t not_arrived = 0xFFB5C39D;

std::uint64_t round_to_granules(std::uint64_t size, std::uint64_t granule) {
    return std::max(granule, size / granule * granule);
}

/// Returns the most bytes that one command fills or copies. A GiB takes 0.2 s at 5 GB/s.
std::uint64_t largest_command(const Context& context, std::uint64_t granule) {
    return round_to_granules(std::min(1024 * mebibyte, context.physical().max_allocation_size),
                             granule);
}

/// Gives a medium-sized transfer smaller chunks, so that the host and the device still overlap.
std::uint64_t chunk_size(const Transfer& transfer) {
    const bool large = transfer.size >= 4 * largest_chunk;
    return round_to_granules(large ? largest_chunk : smallest_chunk, transfer.granule);
}

/// Runs a Producer or a Consumer over mapped memory, on several threads if it is large. `offset` is
/// where `bytes` starts within the transfer.
template <class Visitor>
void visit(const Visitor& visitor, std::uint64_t offset, std::byte* bytes, std::uint64_t size,
           std::uint64_t granule) {
    const std::uint64_t piece = round_to_granules(piece_size, granule);
    if (size <= piece) {
        visitor(offset, {bytes, size});
        return;
    }
    parallel_for(size, piece, [&](std::uint64_t begin, std::uint64_t end) {
        visitor(offset + begin, {bytes + begin, end - begin});
    });
}

void record_copies(Encoder& encoder, Memory& source, Memory& target,
                   std::span<const VkBufferCopy> copies) {
    encoder.prepare(
        {{&source, StageGroup::transfer, false}, {&target, StageGroup::transfer, true}});
    encoder.emit({"copy buffer"}, copies,
                 [from = source.buffer(), to = target.buffer()](
                     const DeviceApi& api, VkCommandBuffer commands, auto regions) {
                     api.CmdCopyBuffer(commands, from, to,
                                       static_cast<std::uint32_t>(regions.size()), regions.data());
                 });
    encoder.add_work(copies.size() * copies.front().size / 4);
}

void record_copy(Encoder& encoder, const Region& source, Memory& target, std::uint64_t offset) {
    const VkBufferCopy copy{source.offset, offset, source.size};
    record_copies(encoder, *source.memory, target, {&copy, 1});
}

Transfer download_of(const Region& source) {
    return {.size = source.size,
            .copy = [&source](Encoder& encoder, Memory& staging, std::uint64_t at) {
                record_copy(encoder, {source.memory, source.offset + at, staging.size()}, staging,
                            0);
            }};
}

/// Uploads a transfer of several chunks. Once the first copy has been recorded, the others must
/// follow, so from then on Ctrl-C is put off. For that to be brief, no copy is recorded while
/// earlier work could still hold up the recycling of staging memory. Chunks are filled meanwhile.
void upload_chunks(TrackedResource& target, const Transfer& transfer, const Producer& produce) {
    Stream& stream = target.context()->stream();
    const FaultCheck::Suppression suppression;  // A shader's fault must not fail the upload.
    const std::uint64_t chunk = chunk_size(transfer);
    const Ticket earlier_work = stream.flush();
    // Each copy to shared memory is waited for, and so would wait for the earlier work too.
    if (target.usage().is_shared()) stream.wait(earlier_work);
    std::optional<Uninterrupted> copying;
    std::vector<MemoryPtr> filled;
    std::uint64_t filled_end = 0, copied_end = 0;
    try {
        while (filled_end < transfer.size) {
            const std::uint64_t size = std::min(chunk, transfer.size - filled_end);
            filled.push_back(Memory::make(target.context(), MemoryKind::staging, size));
            visit(produce, filled_end, filled.back()->mapped(), size, transfer.granule);
            filled_end += size;
            if (!copying && filled_end < transfer.size && !stream.done(earlier_work)) {
                if (filled_end < most_bytes_held_back) continue;
                stream.wait(earlier_work);
            }
            if (!copying) copying.emplace(stream);
            for (const MemoryPtr& staging : filled) {
                stream.record([&](Encoder& encoder) {
                    transfer.copy(encoder, *staging, copied_end);
                    copied_end += staging->size();
                });
            }
            filled.clear();
            stream.flush();
        }
    } catch (...) {
        if (copied_end > 0 && copied_end < transfer.size)
            target.set_contents(Contents::partly_written);
        throw;
    }
}

/// Runs `copy`, and watches its words arrive in coherent memory. Returns whether they all did.
///
/// That spares the host the end of the batch, where a GPU takes microseconds to drain its pipeline,
/// flush its caches and signal the semaphore. The memory is first filled with a mark, so any other
/// word that the host finds is a word of the copy, in whatever order they come. This fails if the
/// data holds the mark, or if a device shows its writes only after a barrier to the host.
bool copy_and_poll(Memory& staging, const ShaderCopy& copy) {
    std::span missing(reinterpret_cast<std::uint32_t*>(staging.mapped()), staging.size() / 4);
    std::ranges::fill(missing, not_arrived);
    const auto has_arrived = [&missing] {
        const auto is_marked = [](std::uint32_t& word) {
            return std::atomic_ref(word).load(std::memory_order_acquire) == not_arrived;
        };
        missing = {std::ranges::find_if(missing, is_marked), missing.end()};
        return missing.empty();
    };
    staging.set_read_by_host(false);
    copy(staging);
    staging.set_read_by_host(true);
    staging.context()->stream().wait(staging.usage().last_write, has_arrived);
    return has_arrived();
}

/// Copies between overlapping ranges through a temporary buffer, a piece at a time. The pieces go
/// in the order in which none overwrites what a later one reads.
void move_within(Memory& memory, const CopyRange& range) {
    const std::uint64_t piece = std::min(range.size, largest_command(*memory.context(), 16));
    const MemoryPtr between = Memory::make(memory.context(), MemoryKind::device, piece);
    memory.before_write();
    std::optional<Uninterrupted> all_or_nothing;
    if (range.size > piece) all_or_nothing.emplace(memory.context()->stream());
    for (std::uint64_t done = 0; done < range.size; done += piece) {
        const std::uint64_t size = std::min(piece, range.size - done);
        const std::uint64_t offset = range.to < range.from ? done : range.size - done - size;
        try {
            copy({&memory, range.from + offset, size}, {between.get(), 0, size});
            copy({between.get(), 0, size}, {&memory, range.to + offset, size});
        } catch (...) {
            if (done > 0) memory.set_contents(Contents::partly_written);
            throw;
        }
    }
}

}  // namespace

void upload(TrackedResource& target, const Transfer& transfer, const Producer& produce) {
    Recording::forbid("write from the host");
    const std::shared_ptr<Context>& context = target.context();
    if (transfer.size > chunk_size(transfer)) {
        upload_chunks(target, transfer, produce);
    } else if (transfer.size > 0) {
        const MemoryPtr staging = Memory::make(context, MemoryKind::staging, transfer.size);
        visit(produce, 0, staging->mapped(), transfer.size, transfer.granule);
        context->stream().record([&](Encoder& encoder) { transfer.copy(encoder, *staging, 0); });
        if (transfer.size >= smallest_chunk / 2) context->stream().flush();
    }
    context->count_upload(transfer.size);
}

void download(const std::shared_ptr<Context>& context, const Transfer& transfer,
              const Consumer& consume) {
    Recording::forbid("read to the host");
    Stream& stream = context->stream();
    const std::uint64_t chunk = chunk_size(transfer);
    struct Pending {
        MemoryPtr staging;
        Ticket ticket = 0;
    };
    std::array<Pending, chunks_ahead> pending;
    const std::uint64_t chunks = divide_up(transfer.size, chunk);
    for (std::uint64_t asked = 0, next = 0; next < chunks; ++next) {
        for (; asked < std::min(chunks, next + chunks_ahead); ++asked) {
            auto& [staging, ticket] = pending[asked % chunks_ahead];
            const std::uint64_t offset = asked * chunk;
            staging = Memory::make(context, context->pool().kind_for_reading(MemoryKind::staging),
                                   std::min(chunk, transfer.size - offset));
            ticket =
                stream.record([&](Encoder& encoder) { transfer.copy(encoder, *staging, offset); });
            if (chunks > 1) stream.flush();
        }
        const Pending arrived = std::move(pending[next % chunks_ahead]);
        stream.wait(arrived.ticket);
        arrived.staging->invalidate();
        visit(consume, next * chunk, arrived.staging->mapped(), arrived.staging->size(),
              transfer.granule);
    }
    context->count_download(transfer.size);
}

void download_by_shader(const std::shared_ptr<Context>& context, std::uint64_t size,
                        const ShaderCopy& copy, const Consumer& consume) {
    const MemoryKind kind = context->pool().kind_for_reading(MemoryKind::staging);
    const MemoryPtr staging = Memory::make(context, kind, round_up(size, 4));
    const bool is_coherent = kind == MemoryKind::staging;
    if (!is_coherent || size > most_bytes_polled || !copy_and_poll(*staging, copy)) {
        copy(*staging);
        context->stream().wait(staging->usage().last_write);
        staging->invalidate();
    }
    consume(0, {staging->mapped(), size});
    context->count_download(size);
}

void record_in_pieces(TrackedResource& target, std::uint64_t size, std::uint64_t granule,
                      const PieceEncoder& encode) {
    Stream& stream = target.context()->stream();
    const std::uint64_t piece = largest_command(*target.context(), granule);
    std::optional<Uninterrupted> all_or_nothing;
    if (size > piece) all_or_nothing.emplace(stream);
    std::uint64_t done = 0;
    try {
        do {
            stream.record([&](Encoder& encoder) {
                const std::uint64_t length = std::min(piece, size - done);
                encode(encoder, done, length);
                done += length;
            });
        } while (done < size);
    } catch (...) {
        if (done > 0 && done < size) target.set_contents(Contents::partly_written);
        throw;
    }
}

Snapshot::Snapshot(const std::shared_ptr<Context>& context, const Transfer& transfer)
    : granule_(transfer.granule) {
    Recording::forbid("read to the host");
    const MemoryKind kind = context->pool().kind_for_reading(MemoryKind::snapshot);
    const std::uint64_t piece = largest_command(*context, granule_);
    for (std::uint64_t offset = 0; offset == 0 || offset < transfer.size; offset += piece) {
        pieces_.push_back(Memory::make(context, kind, std::min(piece, transfer.size - offset)));
        if (transfer.size == 0) return;
        ticket_ = context->stream().record(
            [&](Encoder& encoder) { transfer.copy(encoder, *pieces_.back(), offset); });
    }
    context->stream().flush();
    context->count_download(transfer.size);
}

bool Snapshot::done() const { return context()->stream().done(ticket_); }

void Snapshot::read(const Consumer& consume) const {
    context()->stream().wait(ticket_);
    std::uint64_t offset = 0;
    for (const MemoryPtr& piece : pieces_) {
        piece->invalidate();
        if (piece->size() > 0) visit(consume, offset, piece->mapped(), piece->size(), granule_);
        offset += piece->size();
    }
}

Consumer noting_addresses(const Region& source, const Consumer& consume) {
    PointeeCollector& collector = source.memory->context()->stream().collector();
    if (!source.memory->holds_pointers() || !collector.has_pointees()) return consume;
    return [&collector, start = source.offset, consume](std::uint64_t offset,
                                                        std::span<const std::byte> bytes) {
        collector.note_read(start + offset, bytes);
        consume(offset, bytes);
    };
}

void upload(const Region& target, const Producer& produce) {
    Recording::forbid("write from the host");
    if (target.size == 0) return;
    Memory& memory = *target.memory;
    const auto write_directly = [&] {
        visit(produce, 0, memory.mapped() + target.offset, target.size, Transfer().granule);
        memory.context()->count_upload(target.size);
        memory.note_write();
    };
    const auto copy = [&target](Encoder& encoder, Memory& staging, std::uint64_t at) {
        record_copy(encoder, {&staging, 0, staging.size()}, *target.memory, target.offset + at);
    };
    overwrite(target, [&] {
        // Busy memory is staged, so that writing does not wait for the device.
        if (memory.mapped() == nullptr ||
            !memory.context()->stream().write_if_idle(memory, write_directly)) {
            upload(memory, {.size = target.size, .copy = copy}, produce);
        }
    });
}

void download(const Region& source, const Consumer& consume) {
    Memory& memory = *source.memory;
    if (memory.mapped() == nullptr || source.size == 0) {
        download(memory.context(), download_of(source), consume);
        return;
    }
    Recording::forbid("read to the host");
    memory.require_readable();
    Stream& stream = memory.context()->stream();
    stream.wait(memory.usage().last_write);
    memory.invalidate();
    visit(consume, 0, memory.mapped() + source.offset, source.size, Transfer().granule);
    memory.context()->count_download(source.size);
}

Snapshot snapshot(const Region& source) {
    Transfer transfer = download_of(source);
    if (source.memory->holds_pointers()) {
        transfer.copy = [copy = transfer.copy](Encoder& encoder, Memory& target, std::uint64_t at) {
            target.mark_as_holding_pointers();
            copy(encoder, target, at);
        };
    }
    return {source.memory->context(), transfer};
}

void copy(const Region& source, const Region& target) {
    if (source.size == 0) return;
    if (source.memory == target.memory && source.offset < target.offset + target.size &&
        target.offset < source.offset + source.size) {
        return move_within(*source.memory, {source.offset, target.offset, source.size});
    }
    if (source.memory->holds_pointers()) target.memory->mark_as_holding_pointers();
    overwrite(target, [&] {
        record_in_pieces(*target.memory, source.size, 16,
                         [&](Encoder& encoder, std::uint64_t offset, std::uint64_t size) {
                             record_copy(encoder, {source.memory, source.offset + offset, size},
                                         *target.memory, target.offset + offset);
                         });
    });
}

void copy(Memory& source, Memory& target, std::span<const CopyRange> moves) {
    constexpr std::size_t moves_per_command = 4096;
    target.before_write();
    std::optional<Uninterrupted> copying;
    if (moves.size() > moves_per_command) copying.emplace(source.context()->stream());
    std::vector<VkBufferCopy> copies;
    for (const CopyRange& move : moves) {
        copies.push_back({move.from, move.to, move.size});
        if (copies.size() < moves_per_command && &move != &moves.back()) continue;
        source.context()->stream().record(
            [&](Encoder& encoder) { record_copies(encoder, source, target, copies); });
        copies.clear();
    }
}

void clear(const Region& target) { fill(target, 0); }

void fill(const Region& target, std::uint32_t word) {
    if (target.size == 0) return;
    Memory& memory = *target.memory;
    // vkCmdFillBuffer takes whole words. Zeros may run past the end of the Memory, into padding.
    // Any other partial word is copied from a buffer of one word.
    const std::uint64_t end = target.offset + target.size;
    const std::uint64_t first_word = std::min(round_up(target.offset, 4), end);
    const std::uint64_t end_word = word == 0 && end == memory.size() && first_word % 4 == 0
                                       ? round_up(end, 4)
                                       : std::max(first_word, end / 4 * 4);
    const auto fill_words = [&](Encoder& encoder, std::uint64_t start, std::uint64_t size) {
        encoder.prepare({{&memory, StageGroup::transfer, true}});
        encoder.emit({word == 0 ? "clear buffer" : "fill buffer"},
                     [=, buffer = memory.buffer()](const DeviceApi& api, VkCommandBuffer commands) {
                         api.CmdFillBuffer(commands, buffer, start, size, word);
                     });
        encoder.add_work(size / 4);
    };
    std::vector<VkBufferCopy> edges;
    if (target.offset < first_word)
        edges.push_back({target.offset % 4, target.offset, first_word - target.offset});
    if (end_word < end) edges.push_back({0, end_word, end - end_word});
    MemoryPtr pattern;
    if (!edges.empty()) {
        pattern = Memory::make(memory.context(), MemoryKind::constants, 4);
        std::memcpy(pattern->mapped(), &word, 4);
    }
    overwrite(target, [&] {
        record_in_pieces(memory, end_word - first_word, 4,
                         [&](Encoder& encoder, std::uint64_t offset, std::uint64_t size) {
                             if (size > 0) fill_words(encoder, first_word + offset, size);
                             if (pattern && offset == 0)
                                 record_copies(encoder, *pattern, memory, edges);
                         });
    });
}

void clear_partial_word(Memory& memory) {
    const std::uint64_t used = memory.size() % 4;
    clear({&memory, memory.size() - used, used});
}

}  // namespace pumice::vulkan
