#include "ops/packed_arrays.hpp"

#include <algorithm>
#include <memory>
#include <utility>

#include "array/array.hpp"
#include "array/result_memory.hpp"
#include "ops/pieces.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/shapes.hpp"
#include "vulkan/stream/recording.hpp"

namespace pumice::ops {

Buffer new_array(Scalar type, Shape shape, const Device& device) {
    const TypePtr& element = runtime::stored_type(type);
    vulkan::MemoryPtr memory = vulkan::Memory::make(device.context(), vulkan::MemoryKind::device,
                                                    checked_multiply(product(shape), element->size),
                                                    array::result_holds_pointers(type));
    memory->set_contents(vulkan::Contents::undefined);
    vulkan::Recording::note_new_resource(*memory);
    return Buffer(std::make_shared<runtime::BufferState>(
        std::move(memory), element, layout::packed_view(std::move(shape), element->size),
        Buffer::Origin::array));
}

Buffer packed_part(const Buffer& packed, Shape shape, std::uint64_t first) {
    const runtime::BufferState& state = runtime::description_of(packed);
    layout::Strided view = layout::packed_view(std::move(shape), state.element->size);
    view.offset = state.view.offset + static_cast<std::int64_t>(first * state.element->size);
    return runtime::strided_view_of(packed, std::move(view));
}

Buffer packed_as(const Buffer& x, Scalar type, std::uint64_t alignment) {
    array::require_support(type, x.device().info());
    if (x.dtype()->scalar != type) return array::convert(x, type, x.shape(), x.device());
    return array::packed(x, std::max<std::uint64_t>(alignment, runtime::stored_type(type)->size));
}

void add_index(runtime::ArrayArguments& arguments, std::uint64_t index, bool wide) {
    if (wide) {
        arguments.add(index);
    } else {
        arguments.add(static_cast<std::uint32_t>(index));
    }
}

void dispatch_in_pieces(const Kernel& kernel, runtime::ArrayArguments& arguments,
                        std::uint64_t groups, std::uint64_t group_bytes, const Device& device) {
    run_in_pieces(groups, items_per_piece(group_bytes, 1, device.info()), device,
                  [&](std::uint64_t first, std::uint64_t count) {
                      arguments.replace_first(static_cast<std::uint32_t>(first));
                      arguments.dispatch(kernel, {count, 1, 1});
                  });
}

}  // namespace pumice::ops
