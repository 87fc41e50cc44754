#pragma once

// Makes the textures and samplers that input lines describe.

#include <string>
#include <string_view>

#include "pumice/device.hpp"
#include "pumice/interface.hpp"
#include "pumice/resource.hpp"
#include "testfile/parse/inputs.hpp"

namespace pumice::testfile {

/// Returns pumice's name for a format, given either that name or the one in Slang's runner.
std::string format_named(std::string_view name);

/// Makes the texture, sampler or combined texture and sampler that `input` describes.
Resource make_resource(const Input& input, const Parameter& parameter, const Device& device);

/// Describes the zeroed texture or the sampler to bind to a parameter that the test gives no input.
Input default_resource(const Parameter& parameter);

}  // namespace pumice::testfile
