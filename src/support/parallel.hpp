#pragma once

#include <cstdint>
#include <functional>

namespace pumice {

/// Splits [0, size) into pieces of length `grain` (the last may be shorter), and calls
/// `body(begin, end)` for each, on a few shared threads and the caller's. Rethrows the first
/// exception, once all calls have returned.
void parallel_for(std::uint64_t size, std::uint64_t grain,
                  const std::function<void(std::uint64_t begin, std::uint64_t end)>& body);

}  // namespace pumice
