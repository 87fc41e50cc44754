// The standard headers come first, so that only the allocator's own symbols are hidden.
#include <algorithm>
#include <atomic>
#include <bit>
#include <cassert>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <shared_mutex>
#include <type_traits>
#include <utility>

// This replaces the allocator's own list of includes. That list has <cassert>, which has no include
// guard, and so would declare its functions again as hidden.
#define VMA_CONFIGURATION_USER_INCLUDES_H <utility>
#define VMA_IMPLEMENTATION
#include "vulkan/memory/allocator.hpp"
