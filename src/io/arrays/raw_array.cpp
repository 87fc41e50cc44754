#include "io/arrays/raw_array.hpp"

#include <algorithm>
#include <numeric>
#include <vector>

#include "pumice/error.hpp"
#include "support/checked.hpp"
#include "support/parallel.hpp"
#include "support/shapes.hpp"

namespace pumice::io {
namespace {

/// The bytes that one thread reads at a time.
constexpr std::uint64_t piece_size = 2 << 20;

/// Runs divides a box into runs of bytes that follow each other in the file.
class Runs {
public:
    Runs(const RawArray& array, const Shape& start, const Array& values)
        : values_(values), first_(array.offset), size_(array.layout.element->size) {
        const Strides& strides = array.layout.strides;
        std::vector<std::size_t> order(start.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order, {}, [&](std::size_t axis) { return strides[axis]; });
        for (std::size_t i = 0; i < order.size(); ++i) {
            const std::size_t axis = order[i];
            const auto stride = static_cast<std::uint64_t>(strides[axis]);
            values_.shape[order.size() - 1 - i] = values.shape[axis];
            values_.strides[order.size() - 1 - i] = values.strides[axis];
            first_ += start[axis] * stride;
            if (counts_.empty() && (stride == size_ || values.shape[axis] == 1)) {
                size_ *= values.shape[axis];
            } else {
                counts_.push_back(values.shape[axis]);
                strides_.push_back(stride);
            }
        }
        in_place_ = values_.contiguous() && same_type(*values.element, *array.layout.element);
        packed_ = in_place_ ? values_ : Array::empty(array.layout.element, values_.shape);
    }

    std::uint64_t count() const { return product(counts_); }
    /// Returns the bytes in each run.
    std::uint64_t size() const { return size_; }

    std::uint64_t offset_in_file(std::uint64_t run) const {
        std::uint64_t offset = first_;
        for (std::size_t axis = 0; axis < counts_.size(); run /= counts_[axis++])
            offset += run % counts_[axis] * strides_[axis];
        return offset;
    }
    /// Returns the memory that holds a run as the file has it.
    std::span<std::byte> bytes(std::uint64_t run) const {
        return {packed_.data + (run * size_), size_};
    }

    /// These copy the values to the runs' memory and back, unless that is the values' own.
    void pack() const {
        if (!in_place_) values_.copy_to(packed_);
    }
    void unpack() const {
        if (!in_place_) packed_.copy_to(values_);
    }

private:
    /// Both arrays have their axes in the order of the file.
    Array values_, packed_;
    bool in_place_ = false;
    std::uint64_t first_, size_;
    /// The axes along which runs repeat, the innermost first.
    Shape counts_, strides_;
};

}  // namespace

void RawArray::read(const Shape& start, const Array& values) const {
    const Runs runs(*this, start, values);
    parallel_for(runs.count(), divide_up(piece_size, runs.size()),
                 [&](std::uint64_t begin, std::uint64_t end) {
                     for (std::uint64_t run = begin; run < end; ++run) {
                         if (file.read_at(runs.offset_in_file(run), runs.bytes(run)) != runs.size())
                             throw Error("it has been cut short since it was opened.");
                     }
                 });
    runs.unpack();
}

void RawArray::write(const Shape& start, const Array& values) const {
    const Runs runs(*this, start, values);
    runs.pack();
    // Threads gain nothing here, since a file system lets one at a time write to a file.
    for (std::uint64_t run = 0, count = runs.count(); run < count; ++run)
        file.write_at(runs.offset_in_file(run), runs.bytes(run));
}

}  // namespace pumice::io
