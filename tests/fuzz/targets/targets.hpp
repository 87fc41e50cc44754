#pragma once

// The fuzzers' targets. Each takes any bytes, and returns whether its parser accepted them. A
// pumice::Error is a refusal. Any other exception is a fault, and so is a broken promise.

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include "pumice/error.hpp"
#include "pumice/type.hpp"

namespace pumice::fuzz {

bool csv(std::string_view input);
bool directives(std::string_view input);
bool exif(std::string_view input);
bool formats(std::string_view input);
bool glsl(std::string_view input);
bool json(std::string_view input);
bool npy(std::string_view input);
bool npz(std::string_view input);
bool paths(std::string_view input);
bool rules(std::string_view input);
bool spirv(std::string_view input);
bool zarr(std::string_view input);

/// A module that differs a little from this one, and has a fair chance of being valid.
std::string mutate_spirv(std::string_view input, std::uint32_t seed);

/// A block with every kind of member, which ends in a run-time array.
const TypePtr& sample_block();

inline void promise(bool kept, const char* what) {
    if (!kept) throw std::logic_error(std::string("Broken promise: ") + what);
}

/// Whether `action` ends without an Error.
template <class Action>
bool accepts(const Action& action) {
    try {
        action();
        return true;
    } catch (const Error& error) {
        promise(*error.what() != '\0', "an error says why");
        return false;
    }
}

}  // namespace pumice::fuzz
