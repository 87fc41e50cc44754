// Saves a Buffer's type and contents as bytes that another process can load, as pickling does.

#include "compile/archive.hpp"
#include "pumice/error.hpp"
#include "runtime/buffers/buffer_state.hpp"
#include "runtime/buffers/nested_buffers.hpp"
#include "runtime/buffers/strided_copy.hpp"
#include "support/text.hpp"

#include <span>

namespace pumice {

std::string Buffer::serialize() const {
    const std::string& path = runtime::state_of(*this).place().path();
    if (runtime::has_pointers(*type())) {
        throw BindingError(text::cat("Cannot save '", path,
                                     "': it holds pointers, which lead nowhere in another process. "
                                     "Save the Buffers that they lead to."));
    }
    // The bytes between the elements are not this Buffer's.
    if (!runtime::state_of(*this).is_dense()) return runtime::packed_copy(*this).serialize();
    compile::SavedBuffer saved{type(), path, static_cast<std::uint8_t>(origin()), {}};
    saved.contents.resize(size());
    as_bytes().read_into(std::as_writable_bytes(std::span(saved.contents)));
    return compile::with_format_header("buffer", compile::to_bytes(std::move(saved)));
}

Buffer Buffer::deserialize(std::string_view bytes, const Device& device) {
    const auto saved =
        compile::from_bytes<compile::SavedBuffer>(compile::without_format_header("buffer", bytes));
    return Buffer(std::as_bytes(std::span(saved.contents)), device)
        .part(Layout(saved.type, saved.path), static_cast<Origin>(saved.origin));
}

}  // namespace pumice
