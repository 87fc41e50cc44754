#pragma once

#include <stdexcept>

namespace pumice {

/// The base of everything pumice throws. A message names the thing at fault, its value, the limit
/// and the remedy. Thrown as itself for files that cannot be read or written.
class Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The shader is not valid. The message gives file, line, column and the source line.
class CompileError : public Error {
public:
    using Error::Error;
};

/// A name or a value does not fit what the shader or the resource declares.
class BindingError : public Error {
public:
    using Error::Error;
};

/// Something is larger than the device, or pumice, allows.
class LimitError : public Error {
public:
    using Error::Error;
};

/// In checked mode, a shader reached outside a buffer. The device can still be used.
class BoundsError : public Error {
public:
    using Error::Error;
};

/// There is no such device, or it is out of memory or lost.
class DeviceError : public Error {
public:
    using Error::Error;
};

/// The device lacks a feature, a format or a cooperative-matrix shape, which the message names.
class FeatureError : public DeviceError {
public:
    using DeviceError::DeviceError;
};

}  // namespace pumice
