#pragma once

// `out` may be the image, or something bound to the kernel, behind any wrapper. Later tiles would
// then read what earlier ones stored. So storage counts as shared unless it is known to be
// separate. `may_share_storage`, of pumice/apply.hpp, is defined here too.

#include "pumice/kernel.hpp"
#include "pumice/pixel_store.hpp"

namespace pumice::image {

/// Returns whether writing to `store` might change something that is bound to the kernel.
bool may_be_bound(const Kernel& kernel, const PixelStore& store);

/// Returns whether writing to the arrays and resources in `written` might change something that is
/// bound to the kernel.
bool may_be_bound(const Kernel& kernel, const Value& written);

/// Returns whether writing to `store` might change an array or a resource in `value`, and the other
/// way round.
bool may_hold(const Value& value, const PixelStore& store);

}  // namespace pumice::image
