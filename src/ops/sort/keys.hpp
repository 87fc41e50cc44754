#pragma once

// What the sorts and the search share: the host's side of shaders/keys.glsl and
// shaders/positions.glsl, and the description of a sort.

#include <cstdint>
#include <optional>
#include <string_view>

#include "ops/kernels.hpp"
#include "pumice/buffer.hpp"

namespace pumice::ops {

/// A Payload says what moves with the keys: nothing, values, or each key's column in its row.
enum class Payload : std::uint8_t { nothing, values, indices };

/// A RowSort describes a stable sort along the last axis.
struct RowSort {
    /// The elements, packed and not empty, as `array::computed_as(type)`.
    Buffer keys;
    /// The type whose values the elements have. A narrower one has fewer bits to sort by.
    Scalar type;
    bool descending = false;
    /// Whether the sorted elements are needed, and not only the payload.
    bool wants_keys = true;
    Payload payload = Payload::nothing;
    /// For Payload::values, this is a packed array with an item for each key. An item has 4 bytes,
    /// or 8 if it is an index of `index_type` int64.
    std::optional<Buffer> values{};
    /// The type of the payload's array.
    Scalar payload_type = Scalar::i32;

    std::uint64_t length() const { return keys.shape().back(); }
};

/// A SortedRows holds the results that a RowSort asked for, in the shape of its keys.
struct SortedRows {
    std::optional<Buffer> keys, payload;
};

/// Returns the type of the indices into a row of this length: int32, or int64 for a long one.
Scalar index_type(std::uint64_t length, const DeviceInfo& device);

/// Returns the number of 32-bit words in the key of an element.
std::uint32_t key_words(Scalar type);
/// Returns the size of the workgroups of kernels in which each invocation handles one element.
std::uint32_t element_threads(const DeviceInfo& device);

/// Returns the variant of a shader that includes positions.glsl.
Variant positioned(std::string_view file, bool wide, Payload payload = Payload::nothing);
/// Adds the macros of keys.glsl and order.glsl for elements of `type`, which has 4 bytes or more.
Variant keyed(Variant variant, Scalar type);

}  // namespace pumice::ops
