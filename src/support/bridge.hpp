#pragma once

// The C++ side of the Rust library in rust/src/lib.rs.

#include <cstddef>
#include <string_view>

namespace pumice {

struct BridgeBytes;
extern "C" void pumice_bytes_free(BridgeBytes* bytes);

/// BridgeBytes owns the bytes that a function of the Rust library returns: its result, or its error
/// message if it failed.
struct BridgeBytes {
    BridgeBytes() = default;
    BridgeBytes(const BridgeBytes&) = delete;
    BridgeBytes& operator=(const BridgeBytes&) = delete;
    ~BridgeBytes() { pumice_bytes_free(this); }

    std::string_view view() const { return {data, size}; }

    char* data = nullptr;
    std::size_t size = 0;
    std::size_t capacity = 0;
};

}  // namespace pumice
