#pragma once

#include <cstdint>
#include <functional>

namespace pumice {

/// Calls `body(begin, end)` for pieces of [0, size), each `grain` long but the last, on a few
/// shared threads and the caller's. Rethrows the first exception, once all calls have returned.
void parallel_for(std::uint64_t size, std::uint64_t grain,
                  const std::function<void(std::uint64_t begin, std::uint64_t end)>& body);

}  // namespace pumice
