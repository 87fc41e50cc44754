#include "runtime/buffers/strided_copy.hpp"

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <memory>
#include <string>
#include <utility>

#include "runtime/buffers/buffer_state.hpp"
#include "runtime/device_cache.hpp"
#include "runtime/kernel/array_arguments.hpp"
#include "runtime/kernel/builtin_kernel.hpp"
#include "support/checked.hpp"
#include "support/embedded.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"
#include "vulkan/stream/command_scopes.hpp"

namespace pumice::runtime {
namespace {

/// This many axes fill the 128 bytes of push constants that every device has.
constexpr std::size_t max_rank = 8;
constexpr std::uint64_t threads = 128, words_per_thread = 4;
/// A dispatch of this many words takes at most 0.2 s where each word costs a line of 64 bytes at
/// 10 GB/s. It has about the threads at which the stream ends a batch, in at most 65,535 groups.
constexpr std::int64_t max_words = 65535 * threads * words_per_thread;
/// Drivers may compute the byte offset of an array's item in 32 signed bits.
constexpr std::int64_t max_reach = (std::int64_t{1} << 31U) - 32;

/// Returns whether a shader should copy a run of bytes. A GPU gives copy commands to its copy
/// engine, which on an H200 moves 250 GB/s, a small part of what its memory allows.
bool prefers_shader(std::int64_t from, std::int64_t to, std::uint64_t size,
                    const DeviceInfo& device) {
    constexpr std::uint64_t min_size = 4 << 20;
    return size >= min_size && (static_cast<std::uint64_t>(from | to) | size) % 4 == 0 &&
           device.kind == DeviceKind::discrete && device.has("bufferDeviceAddress");
}

Kernel copy_kernel(std::int64_t word_size, std::int64_t array_item_size, const Device& device) {
    const auto make = [&](const Device& owner) {
        const std::string source =
            text::cat("#version 450\n#define WORD_SIZE ", word_size, "\n#define ARRAY_ITEM_SIZE ",
                      array_item_size, "\n#define MAX_RANK ", max_rank, "\n#define THREADS ",
                      threads, "\n#define WORDS_PER_THREAD ", words_per_thread, "\n",
                      array_declarations(owner.info()), embedded("runtime/strided_copy.comp"));
        const Shader shader(source, {.language = Language::glsl, .name = "strided_copy.comp"});
        return transfer_kernel(shader, {.device = owner, .bounds_checks = false});
    };
    return DeviceCache<Kernel>::get(device, text::cat("copy ", word_size), make);
}

}  // namespace

StridedCopy::StridedCopy(const layout::Strided& from, const layout::Strided& to,
                         std::uint64_t item_size, const Device& device)
    : box_{from.offset, to.offset}, bytes_(product(to.shape) * item_size) {
    if (bytes_ == 0) return;
    // Visit the target in order of address, and merge the axes that continue each other.
    std::vector<Axis> outer;
    for (std::size_t i = 0; i < to.shape.size(); ++i) {
        Axis axis{static_cast<std::int64_t>(to.shape[i]), from.strides[i], to.strides[i]};
        if (axis.to < 0) {
            box_.from += (axis.length - 1) * axis.from;
            box_.to += (axis.length - 1) * axis.to;
            axis = {axis.length, -axis.from, -axis.to};
        }
        if (axis.length > 1) outer.push_back(axis);
    }
    std::ranges::sort(outer, {}, &Axis::to);
    std::vector<Axis>& axes = box_.axes;
    axes.push_back({static_cast<std::int64_t>(item_size), 1, 1});
    std::int64_t strides = 0;
    for (const Axis& axis : outer) {
        Axis& inner = axes.back();
        if (axis.from == inner.length * inner.from && axis.to == inner.length * inner.to) {
            inner.length *= axis.length;
        } else {
            axes.push_back(axis);
            strides |= axis.from | axis.to;
        }
    }
    if (axes.size() == 1 && !prefers_shader(box_.from, box_.to, bytes_, device.info())) return;

    const std::int64_t multiples = strides | box_.from | box_.to | axes.front().length | 16;
    word_size_ = multiples & -multiples;
    axes.front() = {axes.front().length / word_size_, word_size_, word_size_};
    if (axes.front().length == 1) axes.erase(axes.begin());
    const bool can_store =
        word_size_ >= 4 ||
        device.info().has(word_size_ == 2 ? "storageBuffer16BitAccess" : "storageBuffer8BitAccess");
    array_item_size_ = can_store ? word_size_ : 4;
    kernel_ = copy_kernel(word_size_, array_item_size_, device);
}

void StridedCopy::record(vulkan::Memory& source, vulkan::Memory& target) const {
    const bool is_one_run =
        box_.axes.size() == 1 && box_.axes[0].from == word_size_ && box_.axes[0].to == word_size_;
    if (!kernel_ ||
        (is_one_run && !(source.allows_transfer_shaders() && target.allows_transfer_shaders()))) {
        return vulkan::copy({&source, static_cast<std::uint64_t>(box_.from), bytes_},
                            {&target, static_cast<std::uint64_t>(box_.to), bytes_});
    }
    if (source.holds_pointers()) target.mark_as_holding_pointers();
    target.before_write();
    if (bytes_ == target.size()) {
        // Like a transfer, this replaces contents that a shader would otherwise not be let near.
        vulkan::Recording::note_overwrite(target);
        if (vulkan::Recording::active() == nullptr &&
            target.contents() != vulkan::Contents::defined) {
            source.require_readable();
            target.set_contents(vulkan::Contents::defined);
        }
    }
    record_in_pieces(box_, source, target);
}

/// Halves the box until one dispatch can copy it. Ctrl-C does not leave the copy half done, and a
/// failure leaves the target Contents::partly_written.
void StridedCopy::record_in_pieces(Box box, vulkan::Memory& source, vulkan::Memory& target) const {
    const auto reach_of = [](const Axis& axis) {
        return (axis.length - 1) * std::max(std::abs(axis.from), axis.to);
    };
    std::erase_if(box.axes, [](const Axis& axis) { return axis.length == 1; });
    std::int64_t words = 1, reach = 0;
    for (const Axis& axis : box.axes) {
        words *= axis.length;
        reach += reach_of(axis);
    }
    const bool too_deep = box.axes.size() > max_rank;
    if (!too_deep && words <= max_words && reach <= max_reach) return dispatch(box, source, target);

    const vulkan::Uninterrupted all_or_nothing(target.context()->stream());
    Axis& axis = too_deep ? *std::ranges::min_element(box.axes, {}, &Axis::length)
                          : *std::ranges::max_element(box.axes, {}, reach_of);
    const std::int64_t length = axis.length, half = length / 2;
    axis.length = half;
    record_in_pieces(box, source, target);
    axis.length = length - half;
    box.from += half * axis.from;
    box.to += half * axis.to;
    try {
        record_in_pieces(std::move(box), source, target);
    } catch (...) {
        if (vulkan::Recording::active() == nullptr)
            target.set_contents(vulkan::Contents::partly_written);
        throw;
    }
}

void StridedCopy::dispatch(const Box& box, vulkan::Memory& source, vulkan::Memory& target) const {
    std::int64_t lowest = box.from, words = 1;
    for (const Axis& axis : box.axes) {
        lowest += (axis.length - 1) * std::min<std::int64_t>(axis.from, 0);
        words *= axis.length;
    }
    const std::int64_t source_base = lowest & -array_item_size_;
    const std::int64_t target_base = box.to & -array_item_size_;
    ArrayArguments arguments(target.context()->info());
    const auto add = [&](auto number) { arguments.add(static_cast<std::uint32_t>(number)); };
    arguments.add_array(source, static_cast<std::uint64_t>(source_base), false);
    arguments.add_array(target, static_cast<std::uint64_t>(target_base), true);
    add((box.from - source_base) / word_size_);
    add((box.to - target_base) / word_size_);
    add(words);
    add(box.axes.size());
    for (const Axis& axis : box.axes) {
        add(axis.length);
        add(axis.from / word_size_);
        add(axis.to / word_size_);
    }
    arguments.dispatch(
        kernel_.value(),
        {divide_up(static_cast<std::uint64_t>(words), threads * words_per_thread), 1, 1});
}

void copy_bytes(const vulkan::Region& source, const vulkan::Region& target) {
    const auto from = static_cast<std::int64_t>(source.offset);
    const auto to = static_cast<std::int64_t>(target.offset);
    const bool overlaps =
        source.memory == target.memory && std::cmp_less(std::abs(from - to), source.size);
    // A shader may not write a part of such contents, as a transfer command may.
    const vulkan::Contents contents = target.memory->contents();
    if (overlaps || contents == vulkan::Contents::partly_written ||
        contents == vulkan::Contents::made_by_replay ||
        !prefers_shader(from, to, source.size, source.memory->context()->info())) {
        return vulkan::copy(source, target);
    }
    StridedCopy({{}, {}, from}, {{}, {}, to}, source.size, Device(source.memory->context()))
        .record(*source.memory, *target.memory);
}

void copy_elements(const Buffer& source, const Buffer& target) {
    const BufferState &from = state_of(source), &to = state_of(target);
    to.require_writable();
    if (from.is_packed() && to.is_packed()) {
        // The padding after the last element may belong to only one of them.
        const std::uint64_t size = std::min(from.size(), to.size());
        return copy_bytes({from.memory.get(), source.offset(), size},
                          {to.memory.get(), target.offset(), size});
    }
    const std::uint64_t size = std::max(from.element->extent, to.element->extent);
    if (from.memory == to.memory) {
        if (from.view == to.view) return;
        if (layout::may_overlap(from.view, size, to.view, size))
            return copy_elements(packed_copy(source), target);
    }
    StridedCopy(from.view, to.view, size, target.device()).record(*from.memory, *to.memory);
}

Buffer packed_copy(const Buffer& source) {
    const BufferState& from = state_of(source);
    const std::uint64_t size = checked_multiply(source.count(), from.element->size);
    auto memory = vulkan::Memory::make(from.context(), vulkan::MemoryKind::device, size,
                                       vulkan::HoldsPointers::no);
    vulkan::Recording::note_new_resource(*memory);
    if (from.element->extent < from.element->size) {
        vulkan::clear({memory.get(), 0, size});
    } else {
        vulkan::clear_partial_word(*memory);
    }
    const Buffer copy(std::make_shared<BufferState>(
        std::move(memory), from.element, layout::packed_view(from.view.shape, from.element->size),
        from.origin));
    copy_elements(source, copy);
    return copy;
}

}  // namespace pumice::runtime
