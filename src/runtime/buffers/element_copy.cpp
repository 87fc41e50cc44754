#include "runtime/buffers/element_copy.hpp"

#include <array>
#include <cstddef>
#include <memory>

#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "support/scalars.hpp"
#include "support/text.hpp"

namespace pumice::runtime {
namespace {

/// Returns a type that equals `stored_type(scalar)`, and whose address is the mark.
const TypePtr& marked_type(Scalar scalar) {
    static const auto* const marked = [] {
        auto* types = new std::array<TypePtr, scalar_count>;
        for (std::size_t i = 0; i < scalar_count; ++i)
            (*types)[i] = std::make_shared<const Type>(*stored_type(static_cast<Scalar>(i)));
        return types;
    }();
    return marked->at(static_cast<std::size_t>(scalar));
}

}  // namespace

Buffer as_element_copy(Buffer number) {
    TypePtr& element = static_cast<BufferState&>(*number.state()).element;
    if (element == stored_type(element->scalar)) element = marked_type(element->scalar);
    return number;
}

void refuse_element_copy(const BufferState& state, const char* action) {
    if (!state.is_scalar || state.element != marked_type(state.element->scalar)) return;
    throw TypeError(text::cat("Cannot ", action,
                              " x[i], which is a copy of one element. Assign x[i] = value, or use "
                              "a view such as x[i:i + 1]."));
}

}  // namespace pumice::runtime
