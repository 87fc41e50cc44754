#include "ops/sort/keys.hpp"

#include <algorithm>
#include <array>
#include <cstddef>

#include "array/index_width.hpp"
#include "support/scalars.hpp"

namespace pumice::ops {

Scalar index_type(std::uint64_t length, const DeviceInfo& device) {
    return array::needs_wide_indices(length, device) ? Scalar::i64 : Scalar::i32;
}

std::uint32_t key_words(Scalar type) { return std::max(size_of(type) / 4, 1U); }

std::uint32_t element_threads(const DeviceInfo& device) {
    return std::min(256U, max_threads(device));
}

Variant positioned(std::string_view file, bool wide, Payload payload) {
    constexpr std::array names{"NOTHING", "VALUES", "INDICES"};
    return {file, {{"WIDE", wide}, {"PAYLOAD", names.at(static_cast<std::size_t>(payload))}}};
}

Variant keyed(Variant variant, Scalar type) {
    const std::uint32_t parts = is_complex(type) ? 2 : 1;
    const Scalar kind = is_float(real_type_of(type)) ? Scalar::f32
                        : is_signed_integer(type)    ? Scalar::i32
                                                     : Scalar::u32;
    variant.define({{"ELEMENT", type_macro(kind)},
                    {"ELEMENT_SIZE", 4 * key_words(type)},
                    {"PARTS", parts},
                    {"PART_WORDS", key_words(type) / parts}});
    return variant;
}

}  // namespace pumice::ops
