#pragma once

// The textures and samplers that input lines describe.

#include <string>
#include <string_view>

#include "pumice/device.hpp"
#include "pumice/interface.hpp"
#include "pumice/resource.hpp"
#include "testfile/parse/inputs.hpp"

namespace pumice::testfile {

/// pumice's name for a format, given that or the name in Slang's runner.
std::string format_named(std::string_view name);

/// The texture, sampler or pair of them that `input` describes, for this parameter.
Resource make_resource(const Input& input, const Parameter& parameter, const Device& device);

/// An input for a texture or sampler that the test gives none for.
Input default_resource(const Parameter& parameter);

}  // namespace pumice::testfile
