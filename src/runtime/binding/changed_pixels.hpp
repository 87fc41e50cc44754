#pragma once

#include <functional>

#include "layout/pixels/formats.hpp"
#include "pumice/array.hpp"
#include "pumice/interface.hpp"

namespace pumice::runtime {

/// Brings a shader's results to `pixels`, the host array that was uploaded in `format` for a
/// texture or texel buffer parameter. `download` converts the texels into an array like `pixels`.
///
/// Where the format is less precise than the array, or has fewer channels, only the values that the
/// shader changed are stored, so that the others keep their bits.
void store_changed_pixels(const Parameter& parameter, const Array& pixels,
                          const layout::Format& format,
                          const std::function<void(const Array&)>& download);

}  // namespace pumice::runtime
