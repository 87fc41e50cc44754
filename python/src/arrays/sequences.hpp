#pragma once

// Converts the integers, sequences and named choices that indexing and manipulation take.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "arrays/arguments.hpp"

namespace pumice::python {

PUMICE_TYPE_HINT(Arrays, "collections.abc.Sequence[typing.Any]");
PUMICE_TYPE_HINT(BufferTuple, "tuple[pumice.Buffer, ...]");
PUMICE_TYPE_HINT(AxisLike, "typing.SupportsIndex | None");

/// Converts an object with `__index__`, and gives nothing for None.
std::optional<std::int64_t> to_optional_integer(nb::handle number);
/// Converts an integer, or a sequence of integers.
std::vector<std::int64_t> to_integers(nb::handle numbers);

/// Converts each item of a sequence. Host data goes to the device of the first Buffer among them,
/// or else to that of `beside`.
std::vector<Buffer> to_buffers(nb::handle sequence, const Buffer* beside = nullptr);
BufferTuple to_buffer_tuple(std::vector<Buffer> buffers);

/// Returns the position of `name` among `names`, or raises a ValueError that lists them.
std::size_t position_among(std::string_view what, std::string_view name,
                           std::initializer_list<std::string_view> names);

}  // namespace pumice::python
