"""The exceptions that stand for those of include/pumice/error.hpp."""

import builtins

from numpy import exceptions


class Error(Exception):
    """The base of pumice's errors. It is raised itself when a file cannot be read or written."""


class CompileError(Error):
    """The shader is not valid. The message gives file, line, column and the source line."""


class BindingError(Error):
    """A name or a value does not fit what the shader or the resource declares."""


class LimitError(Error):
    """Something is larger than the device, or pumice, allows."""


class BoundsError(Error, builtins.IndexError):
    """Checked mode, an epilogue or an array of indices found an index out of bounds."""


class DeviceError(Error):
    """There is no such device, or it is out of memory or lost."""


class FeatureError(DeviceError):
    """The device lacks a feature, a format or a cooperative-matrix shape."""


for _public in (Error, *Error.__subclasses__(), FeatureError):
    _public.__module__ = "pumice"


# Array functions raise these. Each is caught as a BindingError, and as what NumPy would raise.


class ValueError(BindingError, builtins.ValueError):
    """Shapes do not fit together, or an argument has a value that makes no sense."""


class TypeError(BindingError, builtins.TypeError):
    """A function does not take elements of this type."""


class IndexError(BindingError, builtins.IndexError):
    """An index is out of range, or there are too many indices."""


class IndexTypeError(IndexError, builtins.TypeError):
    """An object of this type cannot be an index."""


class AxisError(ValueError, exceptions.AxisError):
    """An array has no such axis."""


class OverflowError(BindingError, builtins.OverflowError):
    """An integer does not fit in the type of the array that it is used with."""
