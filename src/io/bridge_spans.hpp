#pragma once

// How memory is passed to and from the Rust library, whose side is in rust/src/lib.rs.

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace pumice::io {

/// A BridgeSpan is memory that is lent for the length of a call. It must match `Span` there.
struct BridgeSpan {
    const void* data;
    std::size_t size;
};

/// Removes a number from the front of a result, and returns it.
inline std::uint64_t take_number(std::string_view& result) {
    std::uint64_t number = 0;
    std::memcpy(&number, result.data(), sizeof number);
    result.remove_prefix(sizeof number);
    return number;
}

/// Removes a text and its closing zero from the front of a result, and returns the text.
inline std::string_view take_text(std::string_view& result) {
    const std::string_view text = result.substr(0, result.find('\0'));
    result.remove_prefix(text.size() + 1);
    return text;
}

}  // namespace pumice::io
