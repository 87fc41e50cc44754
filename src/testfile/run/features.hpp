#pragma once

#include <span>
#include <string>

#include "pumice/device.hpp"

namespace pumice::testfile {

/// Checks that the device has the features that `-render-feature` names. One that the device lacks
/// is a FeatureError, which skips the test. One that pumice does not know is an Error, which fails
/// it.
void require_features(std::span<const std::string> names, const DeviceInfo& device);

}  // namespace pumice::testfile
