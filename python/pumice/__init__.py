"""Runs a compute shader on your data, on any Vulkan GPU or the CPU.

    kernel = pumice.Kernel(pumice.Shader.load("double.wgsl"))
    kernel.run(len(values), data=values)  # The NumPy array now holds the result.

Importing opens no device.
"""

from pumice import _pickling, ops
from pumice._apply import apply, apply_into
from pumice._core import (
    ApplyStats,
    Buffer,
    Constant,
    CooperativeMatrixShape,
    Device,
    DeviceInfo,
    DeviceLimits,
    DeviceStats,
    EntryPoint,
    Future,
    Graph,
    Implementation,
    Interface,
    Kernel,
    Layout,
    Parameter,
    Resource,
    Sampler,
    Shader,
    SlangOptions,
    TestCase,
    TestResult,
    TestRunner,
    Texture,
    Timer,
    Window,
    __version__,
    devices,
    draw,
    find_tests,
    from_dlpack,
    junit_xml,
    read_image,
    record,
    set_print_handler,
    summarize_tests,
    sync,
    texture_formats,
    validation_messages,
    write_image,
)

__all__ = [
    "ApplyStats",
    "BindingError",
    "BoundsError",
    "Buffer",
    "CompileError",
    "Constant",
    "CooperativeMatrixShape",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "DeviceLimits",
    "DeviceStats",
    "EntryPoint",
    "Error",
    "FeatureError",
    "Future",
    "Graph",
    "Implementation",
    "Interface",
    "Kernel",
    "Layout",
    "LimitError",
    "Parameter",
    "Resource",
    "Sampler",
    "Shader",
    "SlangOptions",
    "TestCase",
    "TestResult",
    "TestRunner",
    "Texture",
    "Timer",
    "Window",
    "__version__",
    "apply",
    "apply_into",
    "devices",
    "draw",
    "find_tests",
    "from_dlpack",
    "junit_xml",
    "ops",
    "read_image",
    "record",
    "set_print_handler",
    "summarize_tests",
    "sync",
    "texture_formats",
    "validation_messages",
    "write_image",
]

_pickling.register()


class Error(Exception):
    """The base of pumice's errors. It is raised itself when a file cannot be read or written."""


class CompileError(Error):
    """The shader is not valid. The message gives file, line, column and the source line."""


class BindingError(Error):
    """A name or a value does not fit what the shader or the resource declares."""


class LimitError(Error):
    """Something is larger than the device, or pumice, allows."""


class BoundsError(Error):
    """A shader in checked mode, or an epilogue, reached out of bounds. The device stays usable."""


class DeviceError(Error):
    """There is no such device, or it is out of memory or lost."""


class FeatureError(DeviceError):
    """The device lacks a feature, a format or a cooperative-matrix shape."""
