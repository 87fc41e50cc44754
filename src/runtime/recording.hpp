#pragma once

#include <string_view>

namespace pumice::runtime {

/// Throws an Error, "Cannot <action> while a graph is being recorded", if this thread is recording
/// one.
void forbid_recording(std::string_view action);

}  // namespace pumice::runtime
