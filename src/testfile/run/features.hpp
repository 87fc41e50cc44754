#pragma once

#include <span>
#include <string>

#include "pumice/device.hpp"

namespace pumice::testfile {

/// Checks the names of `-render-feature`. One that the device lacks is a FeatureError, and one that
/// pumice lacks or does not know is an Error.
void require_features(std::span<const std::string> names, const DeviceInfo& device);

}  // namespace pumice::testfile
