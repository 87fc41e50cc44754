#pragma once

// The tables of twiddle factors. Vulkan's sine and cosine are far too coarse for them, so they are
// computed on the host, rounded once, and kept on the device.

#include <complex>
#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "pumice/buffer.hpp"
#include "pumice/device.hpp"

namespace pumice::ops::fft {

using Table = std::vector<std::complex<double>>;

/// Returns exp(-2 pi i `power` / `order`), which is exact at multiples of a right angle.
std::complex<double> root_of_unity(std::uint64_t power, std::uint64_t order);

/// Returns how many low bits of a power index the fine level of the table for a root of this order.
std::uint32_t fine_bits(std::uint64_t order);
/// Appends all powers of a root of unity, in two levels of about sqrt(`order`) entries each. First
/// come the powers below 2^`fine_bits`, each less 1 so that its rounding error is negligible, and
/// then the powers that are multiples of that.
void append_roots(Table& table, std::uint64_t order);

/// Uploads a table as complex64 or complex128.
Buffer upload(std::span<const std::complex<double>> table, Scalar type, const Device& device);

/// Returns the device's table of this type for `key`, and makes it with `make(device)`, outside any
/// graph, if there is none. The tables that were used longest ago are dropped to bound the memory.
Buffer cached_table(const std::string& key, Scalar type, const Device& device,
                    const std::function<Buffer(const Device&)>& make);

}  // namespace pumice::ops::fft
