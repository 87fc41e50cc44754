#pragma once

#include <stdexcept>

#include "pumice/export.hpp"

namespace pumice {

/// The base class of everything that pumice throws. A message names the thing at fault, its value,
/// the limit and the remedy. A plain Error is thrown for a file that cannot be read or written.
class PUMICE_API Error : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The shader is not valid. The message gives file, line, column and the source line.
class PUMICE_API CompileError : public Error {
public:
    using Error::Error;
};

/// A name or a value does not fit what the shader or the resource declares.
class PUMICE_API BindingError : public Error {
public:
    using Error::Error;
};

// Array functions throw the next five where NumPy raises the exception of the same name.

/// Shapes do not fit together, or an argument has a value that makes no sense.
class PUMICE_API ValueError : public BindingError {
public:
    using BindingError::BindingError;
};

/// A function does not take elements of this type.
class PUMICE_API TypeError : public BindingError {
public:
    using BindingError::BindingError;
};

/// An index is out of range, or there are too many indices.
class PUMICE_API IndexError : public BindingError {
public:
    using BindingError::BindingError;
};

/// An array has no such axis.
class PUMICE_API AxisError : public ValueError {
public:
    using ValueError::ValueError;
};

/// An integer does not fit in the type of the array that it is used with.
class PUMICE_API OverflowError : public BindingError {
public:
    using BindingError::BindingError;
};

/// Something is larger than the device, or pumice, allows.
class PUMICE_API LimitError : public Error {
public:
    using Error::Error;
};

/// A shader in checked mode, a matmul epilogue or an array of indices reached out of bounds. The
/// device can still be used.
class PUMICE_API BoundsError : public Error {
public:
    using Error::Error;
};

/// The requested device does not exist, is out of memory or is lost.
class PUMICE_API DeviceError : public Error {
public:
    using Error::Error;
};

/// The device lacks a feature, a format or a cooperative-matrix shape, which the message names.
class PUMICE_API FeatureError : public DeviceError {
public:
    using DeviceError::DeviceError;
};

}  // namespace pumice
