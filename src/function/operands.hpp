#pragma once

// Turns the arguments of a call into operands, and brings its results back.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "function/callable.hpp"
#include "layout/packing/packing.hpp"
#include "pumice/buffer.hpp"
#include "pumice/device.hpp"

namespace pumice::function {

/// An Operand holds the values of one leaf.
struct Operand {
    const Part* leaf = nullptr;
    /// A view of scalars, whose last axes are the leaf's own. Without one, the values are the same
    /// for all elements, and are among the call's numbers.
    std::optional<Buffer> view{};
    /// Where those start, in bytes. Each has its `number_type`.
    std::size_t first_number = 0;
};

/// Returns the type in which a scalar is passed as a number, which has at least 32 bits.
Scalar number_type(Scalar scalar);

/// Makes a Buffer with undefined contents for the values of a Part, after the axes of `shape`.
Buffer new_buffer_for(const Part& part, const Shape& shape, const Device& device);

/// An Operands collects the operands of one call. Nothing that the caller can see changes while
/// they are added, so an error leaves every array as it was.
class Operands {
public:
    explicit Operands(const Device& device) : device_(&device) { items.reserve(4); }

    /// Checks an argument, and uploads it if it is on the host. Throws a BindingError that names
    /// the Part if it does not fit.
    void add(const Part& part, const Value& value);
    /// Adds a Buffer that `new_buffer_for` has made for the Part.
    void add_view(const Part& part, const Buffer& buffer);

    /// Returns the shape to which the leading axes of all operands broadcast. Throws a ValueError
    /// if there is none, or if an operand that is written does not have it.
    Shape broadcast_shape() const;
    /// Returns whether any argument was a Buffer or a CUDA tensor.
    bool has_device_argument() const { return has_device_argument_; }

    /// Copies results to the host arrays and CUDA tensors that were given for them.
    void write_back() const;

    std::vector<Operand> items;
    std::vector<std::byte> numbers;

private:
    /// An Output is an array that the device cannot write itself, and the Buffer that stands in.
    struct Output {
        const Part* part;
        Buffer buffer;
        const Value* destination;
        /// This is empty for a CUDA tensor.
        std::optional<layout::Unpacking> unpacking;
    };

    void add_members(const Part& part, const Record& record);
    void add_resource(const Part& part, const Value& value);
    void add_buffer(const Part& part, Buffer buffer);
    void add_host_value(const Part& part, const Value& value);
    void add_numbers(const Part& leaf, const Value& value);
    void add_host_output(const Part& part, const Value& value, const Layout& place);
    void check_output(const Part& part, const Array& array) const;

    const Device* device_;
    std::vector<Output> outputs_;
    bool has_device_argument_ = false;
};

}  // namespace pumice::function
