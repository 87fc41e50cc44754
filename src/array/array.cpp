// Turns the arguments of each primitive into a Node, and hands that to the device's Scheduler.

#include "array/array.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>
#include <vector>

#include "array/scheduler.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/strided_copy.hpp"
#include "support/scalars.hpp"
#include "support/shapes.hpp"
#include "support/text.hpp"

namespace pumice::array {
namespace {

using runtime::BufferState;
using runtime::description_of;
using ContextPtr = Scheduler::ContextPtr;

Scalar type_of(const Term& term) {
    if (const auto* buffer = std::get_if<Buffer>(&term)) return buffer->dtype()->scalar;
    const auto* constant = std::get_if<Constant>(&term);
    return constant != nullptr ? constant->type : std::get<Coordinate>(term).type;
}

/// Returns whether kernels can index a view's elements, as they cannot the members of a packed
/// struct. `also` is the bitwise or of any further strides.
bool is_aligned(const BufferState& state, std::int64_t also = 0) {
    const std::uint64_t size = state.element->size;
    std::int64_t bits = state.view.offset | also;
    for (const std::int64_t stride : state.view.strides) bits |= stride;
    return (static_cast<std::uint64_t>(bits) & (size - 1)) == 0 &&
           size == stored_size(state.dtype->scalar);
}

Buffer buffer_over(vulkan::MemoryPtr memory, Scalar type, const Shape& shape, bool is_scalar) {
    return Buffer(std::make_shared<BufferState>(std::move(memory), runtime::stored_type(type),
                                                layout::packed_view(shape, stored_size(type)),
                                                Buffer::Origin::array, is_scalar));
}

/// Returns booleans that a struct keeps in single bytes as those bytes.
Buffer as_unsigned_bytes(const BufferState& state) {
    return Buffer(std::make_shared<BufferState>(state.memory, runtime::stored_type(Scalar::u8),
                                                state.view, state.origin));
}

/// Returns a view's values in a form that `is_aligned`.
Buffer aligned_copy(const Buffer& x) {
    const BufferState& state = description_of(x);
    if (state.element->size == stored_size(state.dtype->scalar)) return runtime::packed_copy(x);
    return convert(as_unsigned_bytes(state), Scalar::boolean, x.shape(), x.device());
}

/// A Builder makes one Node. It takes the Scheduler's lock once the operands are ready.
class Builder {
public:
    Builder(const ContextPtr& context, Node::Kind kind, Scalar type, const Shape& shape)
        : context_(context), scheduler_(Scheduler::of(context)), shape_(shape) {
        node.kind = kind;
        node.type = type;
        node.lengths = shape;
        node.kept = shape.size();
        node.operands.reserve(2);
    }

    const Scheduler& scheduler() const { return scheduler_; }

    void add(const Buffer& buffer) {
        const BufferState& state = description_of(buffer);
        if (!is_aligned(state)) return add(aligned_copy(buffer));
        const Shape& own = state.view.shape;
        Operand& operand = node.operands.emplace_back();
        operand.type = state.dtype->scalar;
        operand.size = stored_size(operand.type);
        operand.memory = state.memory;
        operand.offset = state.view.offset;
        operand.strides.resize(shape_.size());
        for (std::size_t back = 1; back <= own.size(); ++back) {
            const std::uint64_t length = own[own.size() - back];
            if (length == 1) continue;
            if (back > shape_.size() || length != shape_[shape_.size() - back])
                throw std::logic_error("an operand does not broadcast to the result");
            operand.strides[shape_.size() - back] = state.view.strides[own.size() - back];
        }
    }

    void add(const Term& term) {
        if (const auto* buffer = std::get_if<Buffer>(&term)) return add(*buffer);
        Operand& operand = node.operands.emplace_back();
        operand.type = type_of(term);
        if (const auto* constant = std::get_if<Constant>(&term)) {
            operand.kind = Operand::Kind::constant;
            operand.constant = *constant;
        } else {
            operand.kind = Operand::Kind::coordinate;
            operand.strides.resize(shape_.size());
            operand.strides.at(std::get<Coordinate>(term).axis) = 1;
        }
    }

    void add_subscripts(std::span<const Subscript> subscripts) {
        for (const Subscript& subscript : subscripts) {
            scheduler_.require_support(subscript.indices.dtype()->scalar);
            add(subscript.indices);
            node.indexed.push_back({subscript.length, subscript.stride});
        }
    }

    /// Defers the Node, and returns its result with this shape.
    Buffer defer(const Shape& shape, bool is_scalar) {
        const Scalar type = node.type;
        vulkan::MemoryPtr memory;
        if (product(shape) == 0) {
            memory = vulkan::Memory::make(context_, vulkan::MemoryKind::device, 0,
                                          vulkan::HoldsPointers::no);
        } else {
            scheduler_.locked([&] {
                link(node.kind == Node::Kind::gather);
                memory = scheduler_.defer(context_, std::make_shared<Node>(std::move(node)));
            });
        }
        return buffer_over(std::move(memory), type, shape, is_scalar);
    }

    /// Makes the Node the contents of deferred memory, or returns false.
    bool redefine(const vulkan::MemoryPtr& memory) {
        bool done = false;
        scheduler_.locked([&] {
            link(false);
            done = scheduler_.redefine(memory, std::make_shared<Node>(std::move(node)));
        });
        return done;
    }

    void execute() {
        scheduler_.locked([&] {
            link(true);
            scheduler_.execute(context_, node);
        });
    }

    Node node;

private:
    /// Replaces each deferred operand's memory with its Node.
    void link(bool first_is_stored) {
        for (Operand& operand : node.operands) {
            if (const vulkan::MemoryPtr memory = std::move(operand.memory))
                scheduler_.refer_to(memory, operand, first_is_stored);
            first_is_stored = false;
        }
        simplify_axes(node);
    }

    const ContextPtr& context_;
    Scheduler& scheduler_;
    const Shape& shape_;
};

/// Returns the bitwise or of the subscripts' strides.
std::int64_t stride_bits(std::span<const Subscript> subscripts) {
    std::int64_t bits = 0;
    for (const Subscript& subscript : subscripts) bits |= subscript.stride;
    return bits;
}

/// A Realigned is an aligned copy of all that a frame and its subscripts can reach.
struct Realigned {
    Realigned(const Buffer& given, std::span<const Subscript> given_subscripts)
        : original(reach_of(given, given_subscripts)),
          copy(packed(original)),
          frame(copy),
          subscripts(given_subscripts.begin(), given_subscripts.end()) {
        const std::size_t rank = given.shape().size();
        layout::Strided view{given.shape(), copy.strides(), description_of(copy).view.offset};
        for (std::size_t i = 0; i < subscripts.size(); ++i)
            subscripts[i].stride = view.strides[rank + i];
        view.strides.resize(rank);
        for (std::size_t axis = 0; axis < rank; ++axis) {
            if (copy.shape()[axis] == 1) view.strides[axis] = 0;
        }
        frame = runtime::strided_view_of(copy, std::move(view));
    }

    static Buffer reach_of(const Buffer& frame, std::span<const Subscript> subscripts) {
        layout::Strided view = description_of(frame).view;
        for (std::size_t axis = 0; axis < view.shape.size(); ++axis) {
            if (view.strides[axis] == 0) view.shape[axis] = 1;
        }
        for (const Subscript& subscript : subscripts) {
            view.shape.push_back(subscript.length);
            view.strides.push_back(subscript.length > 1 ? subscript.stride : 0);
        }
        return runtime::strided_view_of(frame, std::move(view));
    }

    Buffer original, copy, frame;
    std::vector<Subscript> subscripts;
};

/// Returns component 0 or 1 of each complex number, as a view.
Buffer components(const Buffer& x, std::int64_t index) {
    const BufferState& state = description_of(x);
    const Scalar real = real_type_of(state.dtype->scalar);
    layout::Strided view = state.view;
    view.offset += index * size_of(real);
    const auto part =
        std::make_shared<BufferState>(state.memory, runtime::stored_type(real), std::move(view),
                                      Buffer::Origin::array, state.is_scalar);
    part->is_element_copy = state.is_element_copy;
    return Buffer(part);
}

void require_atomics(Scalar type, Combine combine, const DeviceInfo& device) {
    if (size_of(type) > 8) {
        throw TypeError(text::cat("Elements of ", name_of(type),
                                  " that an index names several times can only be added up."));
    }
    const bool adds_doubles = type == Scalar::f64 && combine == Combine::add &&
                              device.has("shaderBufferFloat64AtomicAdd");
    if (size_of(type) < 8 || adds_doubles || device.has("shaderBufferInt64Atomics")) return;
    throw FeatureError(text::cat("Combining ", name_of(type),
                                 " elements by index needs the feature shaderBufferInt64Atomics, "
                                 "which ",
                                 device.name, " lacks.\n  Use a 32-bit dtype."));
}

}  // namespace

Buffer map(const Operation& operation, std::span<const Term> operands, const Shape& shape,
           const Device& device) {
    if (operands.size() > max_operands) throw std::logic_error("a routine has too many operands");
    Builder builder(device.context(), Node::Kind::call, operation.result, shape);
    builder.scheduler().require_support(operation.type);
    builder.scheduler().require_support(operation.result);
    builder.node.routine = find_routine(operation.function, operation.type);
    if (builder.node.routine == nullptr)
        throw TypeError(
            text::cat(operation.function, " does not take ", name_of(operation.type), "."));
    for (const Term& operand : operands) {
        builder.scheduler().require_support(type_of(operand));
        builder.add(operand);
    }
    return builder.defer(shape, shape.empty());
}

Buffer convert(const Term& values, Scalar type, const Shape& shape, const Device& device,
               bool is_scalar) {
    Builder builder(device.context(), Node::Kind::convert, type, shape);
    builder.scheduler().require_support(type_of(values));
    builder.scheduler().require_support(type);
    builder.add(values);
    return builder.defer(shape, is_scalar);
}

Buffer reduce(Reducer reducer, const Buffer& x, std::uint64_t axes, Scalar result) {
    const Shape& shape = x.shape();
    const Scalar given = x.dtype()->scalar;
    Builder builder(x.state()->context(), Node::Kind::reduce, result, shape);
    builder.scheduler().require_support(given);
    // Any device can sum 32-bit integers to 64 bits, in pairs of words.
    if (reducer != Reducer::sum || !is_integer(given) || !is_integer(result) ||
        size_of(result) != 8)
        builder.scheduler().require_support(result);
    Node& node = builder.node;
    node.reducer = reducer;
    builder.add(x);

    // Move the reduced axes to the end.
    const Strides strides = std::move(node.operands[0].strides);
    Strides& ordered = node.operands[0].strides = {};
    node.lengths.clear();
    for (const bool reduced : {false, true}) {
        if (reduced) node.kept = node.lengths.size();
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            if (((axes >> axis & 1U) != 0) != reduced) continue;
            node.lengths.push_back(shape[axis]);
            ordered.push_back(strides[axis]);
        }
    }
    const auto middle = node.lengths.begin() + static_cast<std::ptrdiff_t>(node.kept);
    const Shape kept(node.lengths.begin(), middle);
    const std::uint64_t count = product({middle, node.lengths.end()});

    if (count == 0 || (count == 1 && node.finds_position())) {
        const std::int64_t identity = reducer == Reducer::product ? 1 : 0;
        node.kind = Node::Kind::convert;
        node.lengths = kept;
        node.operands = {{.kind = Operand::Kind::constant,
                          .type = result,
                          .constant = Constant::of(result, identity)}};
    } else if (count == 1) {
        node.kind = Node::Kind::convert;
    } else if (node.finds_position()) {
        Strides positions = layout::packed_view(node.lengths, 1).strides;
        std::fill_n(positions.begin(), node.kept, 0);
        node.operands.push_back(
            {.kind = Operand::Kind::coordinate, .type = result, .strides = std::move(positions)});
    }
    return builder.defer(kept, kept.empty());
}

void assign(const Buffer& target, const Term& values) {
    const BufferState& state = description_of(target);
    const Shape& shape = state.view.shape;
    const Scalar type = state.dtype->scalar;
    const std::uint64_t count = product(shape);
    if (count == 0) return;
    if (!is_aligned(state)) {
        const bool in_bytes = state.element->size != stored_size(type);
        return runtime::copy_elements(
            convert(values, in_bytes ? Scalar::u8 : type, shape, target.device()),
            in_bytes ? as_unsigned_bytes(state) : target);
    }
    const auto start = [&](Node::Kind kind) {
        Builder builder(state.context(), kind, type, shape);
        builder.scheduler().require_support(type);
        return builder;
    };
    if (type_of(values) != type)
        return assign(target, convert(values, type, shape, target.device()));
    if (state.memory->is_deferred() && count * stored_size(type) == state.memory->size() &&
        layout::is_packed(state.view, stored_size(type))) {
        Builder builder = start(Node::Kind::convert);
        builder.add(values);
        if (builder.redefine(state.memory)) return;
    }
    Builder builder = start(Node::Kind::assign);
    builder.add(target);
    builder.add(values);
    builder.execute();
}

Buffer gather(const Buffer& frame, std::span<const Subscript> subscripts) {
    const Scalar type = frame.dtype()->scalar;
    if (subscripts.empty() || frame.count() == 0)
        return convert(frame, type, frame.shape(), frame.device(), frame.shape().empty());
    if (!is_aligned(description_of(frame), stride_bits(subscripts))) {
        const Realigned aligned(frame, subscripts);
        return gather(aligned.frame, aligned.subscripts);
    }
    Builder builder(frame.state()->context(), Node::Kind::gather, type, frame.shape());
    builder.scheduler().require_support(type);
    builder.add(frame);
    builder.add_subscripts(subscripts);
    return builder.defer(frame.shape(), frame.shape().empty());
}

void scatter(const Buffer& frame, std::span<const Subscript> subscripts, const Term& values,
             Combine combine, const std::optional<Buffer>& where) {
    const Scalar type = frame.dtype()->scalar;
    const Shape& shape = frame.shape();
    const Device device = frame.device();
    if (frame.count() == 0) return;
    if (subscripts.empty()) {
        const Constant zero = Constant::of(Scalar::u32, std::int64_t{0});
        const Subscript only{convert(zero, zero.type, {}, device), 1, 0};
        return scatter(frame, {&only, 1}, values, combine, where);
    }
    if (type_of(values) != type)
        return scatter(frame, subscripts, convert(values, type, shape, device), combine, where);
    if (!is_aligned(description_of(frame), stride_bits(subscripts))) {
        const Realigned aligned(frame, subscripts);
        scatter(aligned.frame, aligned.subscripts, values, combine, where);
        return assign(aligned.original, aligned.copy);
    }
    if (is_complex(type) && combine == Combine::add) {
        // The first scatter could change the values, so both read a copy.
        const Buffer addends = convert(values, type, shape, device);
        scatter(real_parts(frame), subscripts, real_parts(addends), combine, where);
        scatter(imaginary_parts(frame), subscripts, imaginary_parts(addends), combine, where);
        return;
    }
    Builder builder(frame.state()->context(), Node::Kind::scatter, type, shape);
    builder.scheduler().require_support(type);
    if (combine != Combine::replace) require_atomics(type, combine, device.info());
    builder.node.combine = combine;
    builder.add(frame);
    builder.add_subscripts(subscripts);
    if (where) builder.add(*where);
    builder.add(values);
    builder.execute();
}

Buffer real_parts(const Buffer& x) { return components(x, 0); }
Buffer imaginary_parts(const Buffer& x) { return components(x, 1); }

Buffer packed(const Buffer& x, std::uint64_t alignment) {
    const BufferState& state = description_of(x);
    const bool numbers = state.element->kind == Type::Kind::scalar;
    if ((!numbers || is_aligned(state)) && layout::is_packed(state.view, state.element->size) &&
        static_cast<std::uint64_t>(state.view.offset) % alignment == 0) {
        return x;
    }
    const Device device = x.device();
    if (!numbers || !supports(state.dtype->scalar, device.info())) return runtime::packed_copy(x);
    return convert(x, state.dtype->scalar, x.shape(), device);
}

void evaluate(const Buffer& x) { description_of(x).memory->produce(); }

}  // namespace pumice::array
