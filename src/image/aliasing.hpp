#pragma once

// `out` may be the image, or something bound to the kernel, behind any wrapper. Later tiles would
// then read what earlier ones stored. So storage counts as shared unless it is known to be
// separate. `may_share_storage`, of pumice/apply.hpp, is defined here too.

#include <functional>

#include "pumice/kernel.hpp"
#include "pumice/pixel_store.hpp"

namespace pumice::image {

/// A Destination says where a result goes.
struct Destination {
    /// Calls `store`, which writes the finished result. If that is interrupted while it may be
    /// replacing an input, it is called once more before the exception goes on, since neither the
    /// input nor the result would be left otherwise.
    void finish(const std::function<void()>& store) const;

    /// The store, which is addressed in the image's coordinates.
    PixelStore* out;
    /// The part of the result that it takes.
    Rect area;
    /// Returns whether writing to `out` might change what the kernel reads.
    std::function<bool()> overwrites_input;
};

/// Returns whether writing to `store` might change something that is bound to the kernel.
bool may_be_bound(const Kernel& kernel, const PixelStore& store);

}  // namespace pumice::image
