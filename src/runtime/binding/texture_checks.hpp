#pragma once

// The rules for what a texture, texel buffer or sampler parameter accepts, and in which format.
// Vulkan leaves most mismatches undefined, so each is an error here that names the parameter and
// the remedy.

#include <string>
#include <string_view>

#include "layout/pixels/formats.hpp"
#include "pumice/interface.hpp"
#include "pumice/texture.hpp"
#include "vulkan/memory/image.hpp"

namespace pumice::runtime {

/// Returns the parameter's name in quotes, for a message.
std::string quoted_name(const Parameter& parameter);
/// Throws a BindingError that says what the parameter is declared as, and what it was given.
[[noreturn]] void throw_mismatch(const Parameter& parameter, std::string_view given,
                                 std::string_view remedy);

/// Returns the format feature that this kind of parameter needs.
vulkan::FormatUse format_use_of(const Parameter& parameter);

/// Returns the format used to upload a host array that is bound to this parameter. `pixels` has an
/// axis of channels.
const layout::Format& upload_format_for(const Parameter& parameter, const Array& pixels);
/// Returns the format of the buffer view for a plain Buffer that is bound to a texel buffer
/// parameter. Throws a BindingError if the Buffer's type contradicts it, or if nothing implies one.
const layout::Format& texel_format_for(const Parameter& parameter, const Buffer& buffer);

/// Whether `format` is the one that a storage parameter declares, or the parameter takes any.
bool has_required_format(const Parameter& parameter, const layout::Format& format);
/// Throws unless both the parameter and the device accept this format.
void check_format(const Parameter& parameter, const layout::Format& format, const Device& device);
/// Checks that a host array can be bound to the parameter, and returns a view of it that has an
/// axis of channels.
Array checked_host_pixels(const Parameter& parameter, const Array& array, const Device& device);
/// Throws unless the sampler has a depth comparison exactly if the shader uses it for one.
void check_comparison(const Parameter& parameter, const Sampler& sampler);

}  // namespace pumice::runtime
