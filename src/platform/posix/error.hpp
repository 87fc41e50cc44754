#pragma once

#include <cerrno>
#include <system_error>

namespace pumice::platform {

/// Throws the std::system_error for a POSIX error number.
[[noreturn]] inline void throw_error(int number = errno) {
    throw std::system_error(number, std::generic_category());
}

}  // namespace pumice::platform
