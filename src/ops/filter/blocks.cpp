#include "ops/filter/blocks.hpp"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "array/array.hpp"
#include "layout/types/host_extent.hpp"
#include "ops/kernels.hpp"
#include "ops/packed_arrays.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/strided_copy.hpp"
#include "support/checked.hpp"
#include "support/interrupt.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::ops::filter {
namespace {

/// Returns whether a kernel can store a pass's result straight in `target`.
bool takes_result(const Buffer& target, const Buffer& source) {
    const runtime::BufferState& state = runtime::description_of(target);
    const Scalar type = state.dtype->scalar;
    const std::uint64_t size = runtime::stored_type(type)->size;
    return state.element->size == size && state.is_packed() && target.offset() % size == 0 &&
           stores(type, target.device().info()) && !target.overlaps(source);
}

/// Runs one pass, and returns a view of its result, which is `wanted` if that can take it.
Buffer run_pass(const Pass& pass, const Buffer& input, const Buffer* wanted) {
    const Device device = input.device();
    const Buffer source = array::packed(input, std::max(size_of(input.dtype()->scalar), 4U));
    const Scalar stored = stores(pass.result, device.info()) ? pass.result : Scalar::u32;
    Buffer target = wanted != nullptr && takes_result(*wanted, source)
                        ? *wanted
                        : new_array(stored, source.shape(), device);
    (pass.kind == Pass::Kind::median ? run_medians : run_sums)(pass, source, target);
    if (stored == pass.result) return target;
    const runtime::BufferState& words = runtime::description_of(target);
    return Buffer(std::make_shared<runtime::BufferState>(
        words.memory, runtime::stored_type(pass.result), words.view, words.origin));
}

Buffer run_whole(std::span<const Pass> passes, Buffer data, const Buffer* wanted) {
    for (const Pass& pass : passes)
        data = run_pass(pass, data, &pass == &passes.back() ? wanted : nullptr);
    return data;
}

/// A Box is a part of an array: its first position and its length along each axis.
struct Box {
    Shape first, shape;
};

std::int64_t offset_of(const Box& box, const Strides& strides) {
    std::int64_t offset = 0;
    for (std::size_t axis = 0; axis < strides.size(); ++axis)
        offset += static_cast<std::int64_t>(box.first[axis]) * strides[axis];
    return offset;
}

// The functions below let one algorithm serve both Arrays and Buffers.

Array part_of(Array array, const Box& box) {
    array.data += offset_of(box, array.strides);
    array.shape = box.shape;
    return array;
}
Buffer part_of(const Buffer& buffer, const Box& box) {
    const layout::Strided& view = runtime::description_of(buffer).view;
    return runtime::strided_view_of(
        buffer, {box.shape, view.strides, view.offset + offset_of(box, view.strides)});
}

void copy(const Array& from, const Buffer& to) { to.write(from); }
void copy(const Buffer& from, const Array& to) { array::packed(from).read_into(to); }
void copy(const Array& from, const Array& to) { from.copy_to(to); }
void copy(const Buffer& from, const Buffer& to) {
    if (runtime::description_of(from).element->size == runtime::description_of(to).element->size)
        return runtime::copy_elements(from, to);
    // Booleans are single bytes in a struct that came from the host, and words elsewhere.
    array::assign(to, from);
}

Array new_like(const Array& model, Scalar type) {
    return Array::empty(scalar_type(type), model.shape);
}
Buffer new_like(const Buffer& model, Scalar type) {
    return new_array(type, model.shape(), model.device());
}

bool may_overlap(const Buffer& a, const Buffer& b) { return a.overlaps(b); }
bool may_overlap(const Array& a, const Array& b) {
    return may_share_memory(a, b) || map_the_same_file(a, b);
}

/// A Job is the work of filtering one array.
struct Job {
    std::span<const Pass> passes;
    Shape shape;
    Scalar type;
    std::uint64_t memory;
    Device device;
};

/// A Tiling cuts an array into blocks that fit the device.
class Tiling {
public:
    explicit Tiling(const Job& job)
        : job_(job), core_(job.shape), halo_(core_.size()), wraps_(core_.size()) {
        element_size_ = std::max(size_of(job.type), 4U);
        for (const Pass& pass : job.passes) {
            element_size_ = std::max<std::uint64_t>(element_size_, size_of(pass.result));
            // No two passes of a filter have an axis in common.
            for (const WindowAxis& window : pass.window) {
                halo_[window.axis] = window.reach();
                wraps_[window.axis] = window.mode == Mode::wrap;
            }
        }
        while (!fits() && halve_cheapest_axis()) continue;
        // An axis is cut only if that makes a block shorter.
        const Shape block = largest_block();
        for (std::size_t axis = 0; axis < core_.size(); ++axis) {
            if (block[axis] == job.shape[axis]) core_[axis] = block[axis];
        }
    }

    /// Returns whether the largest block is within the limits.
    bool fits() const {
        const DeviceInfo& info = job_.device.info();
        const std::uint64_t bindable = info.has("bufferDeviceAddress")
                                           ? max_elements
                                           : info.limits.max_storage_binding / element_size_;
        return largest_array() <= std::min(max_elements, bindable) && memory() <= job_.memory;
    }
    /// Returns the bytes that a block needs: its input, and the two arrays of one pass.
    std::uint64_t memory() const { return 3 * largest_array() * element_size_; }
    bool is_whole() const { return core_ == job_.shape; }
    /// Returns whether the halos make up most of the work.
    bool is_wasteful() const { return product(largest_block()) > 4 * product(core_); }

    template <class Data>
    void run(const Data& source, const Data& target) const {
        Box core{Shape(core_.size()), core_};
        do {
            check_interrupt();
            Box inside = core;
            Shape lengths;
            std::vector<Move> moves{{core, core}};
            for (std::size_t axis = 0; axis < core_.size(); ++axis)
                lengths.push_back(add_halo(axis, inside, moves));
            const Buffer block = new_array(job_.type, lengths, job_.device);
            for (const Move& move : moves)
                copy(part_of(source, move.from), part_of(block, move.to));
            copy(part_of(run_whole(job_.passes, block, nullptr), inside), part_of(target, core));
        } while (advance(core));
    }

private:
    /// A Move copies a part of the array into a block.
    struct Move {
        Box from, to;
    };

    Shape largest_block() const {
        Shape block = core_;
        for (std::size_t axis = 0; axis < block.size(); ++axis)
            block[axis] = std::min(block[axis] + (2 * halo_[axis]), job_.shape[axis]);
        return block;
    }

    /// Returns the most elements that an array of any pass has.
    std::uint64_t largest_array() const {
        const bool has_keys = !job_.passes.empty() && job_.passes[0].kind == Pass::Kind::median;
        return product(has_keys ? padded_shape(largest_block(), job_.passes[0]) : largest_block());
    }

    /// Halves the blocks along the axis where that adds the least work, or returns false.
    bool halve_cheapest_axis() {
        // Each run of consecutive elements in a transfer costs about as much as this many more.
        constexpr double elements_per_run = 64;
        std::optional<std::pair<double, std::size_t>> cheapest;
        double inner = 1;
        for (std::size_t axis = core_.size(); axis-- > 0;) {
            const auto length = static_cast<double>(core_[axis]);
            const double added = static_cast<double>(2 * halo_[axis]) + (elements_per_run / inner);
            const std::pair choice(added / length, axis);
            if (length > 1 && (!cheapest || choice < *cheapest)) cheapest = choice;
            inner *= length;
        }
        if (cheapest) core_[cheapest->second] = divide_up(core_[cheapest->second], 2);
        return cheapest.has_value();
    }

    /// Extends a block along one axis, and returns its length there. `inside` starts as the block's
    /// core in the array, and becomes that core's place in the block.
    ///
    /// A block stops at an edge of the array, where the kernels then apply the mode. Only a halo
    /// that wraps around has to be fetched from the other end.
    std::uint64_t add_halo(std::size_t axis, Box& inside, std::vector<Move>& moves) const {
        const std::uint64_t length = job_.shape[axis], first = inside.first[axis];
        const std::uint64_t halo = halo_[axis], core = inside.shape[axis];
        const bool wraps = wraps_[axis] && core < length;
        const std::uint64_t before = wraps ? halo : std::min(halo, first);
        const std::uint64_t after = wraps ? halo : std::min(halo, length - first - core);
        const std::uint64_t total = before + core + after;
        inside.first[axis] = before;
        std::vector<Move> extended;
        for (std::uint64_t done = 0, run = 0; done < total; done += run) {
            const std::uint64_t from = (first + length - before + done) % length;
            run = std::min(total - done, length - from);
            for (Move move : moves) {
                move.from.first[axis] = from;
                move.to.first[axis] = done;
                move.from.shape[axis] = move.to.shape[axis] = run;
                extended.push_back(std::move(move));
            }
        }
        moves = std::move(extended);
        return total;
    }

    /// Moves on to the next block's core in row-major order, or returns false after the last.
    bool advance(Box& core) const {
        for (std::size_t axis = core_.size(); axis-- > 0;) {
            std::uint64_t& first = core.first[axis];
            first = first + core_[axis] < job_.shape[axis] ? first + core_[axis] : 0;
            core.shape[axis] = std::min(core_[axis], job_.shape[axis] - first);
            if (first > 0) return true;
        }
        return false;
    }

    const Job& job_;
    Shape core_, halo_;
    std::vector<bool> wraps_;
    std::uint64_t element_size_;
};

void run_unblocked(const Job& job, const Array& source, const Array& target) {
    copy(run_whole(job.passes, Buffer(source, job.device), nullptr), target);
}
void run_unblocked(const Job& job, const Buffer& source, const Buffer& target) {
    const Buffer result = run_whole(job.passes, source, &target);
    if (result.state() != target.state()) copy(result, target);
}

template <class Data>
void run_job(const Job& job, const Data& source, const Data& target) {
    if (job.passes.empty()) return copy(source, target);
    const Tiling tiling(job);
    if (job.passes.size() > 1 && (!tiling.fits() || tiling.is_wasteful())) {
        // One pass of a Gaussian has a halo along only one axis, so its blocks can be thin.
        Job first = job, rest = job;
        first.passes = job.passes.first(1);
        rest.passes = job.passes.subspan(1);
        rest.type = job.passes[0].result;
        const Data between = new_like(source, rest.type);
        run_job(first, source, between);
        return run_job(rest, between, target);
    }
    if (!tiling.fits()) {
        throw LimitError(text::cat("The smallest block of this filter needs ",
                                   text::byte_count(tiling.memory()), ", but 'memory' is ",
                                   text::byte_count(job.memory),
                                   ". Allow more, or use a smaller window."));
    }
    if (tiling.is_whole()) return run_unblocked(job, source, target);
    if (!may_overlap(source, target)) return tiling.run(source, target);
    // A later block would otherwise read the results of an earlier one.
    const Data held_back = new_like(source, job.passes.back().result);
    tiling.run(source, held_back);
    copy(held_back, target);
}

}  // namespace

void run_passes(std::span<const Pass> passes, const Array& source, const Array& target,
                std::optional<std::uint64_t> memory, const Device& device) {
    const std::uint64_t usual = std::min(device.info().memory / 4, std::uint64_t{1} << 30U);
    run_job({passes, source.shape, source.element->scalar, memory.value_or(usual), device}, source,
            target);
}

void run_passes(std::span<const Pass> passes, const Buffer& source, const Buffer& target,
                std::optional<std::uint64_t> memory) {
    const Device device = source.device();
    run_job({passes, source.shape(), source.dtype()->scalar,
             memory.value_or(device.info().memory / 4), device},
            source, target);
}

}  // namespace pumice::ops::filter
