"""Tells the library where the pumice-cpu wheel is, which may be in any folder of Python's path."""

import importlib.util
import os

from pumice import _core


def locate() -> None:
    spec = importlib.util.find_spec("pumice_cpu")
    if spec and spec.origin:
        _core.set_cpu_driver_folder(os.path.dirname(spec.origin))
