"""Answers NumPy's own ufuncs when a Buffer is among their arguments."""

from typing import Any

import numpy as np

from pumice import _core, _errors
from pumice._core import Buffer
from pumice._subclasses import Scalar

_PLAIN = (Buffer, int, float, complex, list, tuple, np.number, np.bool)
_KEYWORDS = frozenset(("out", "where", "dtype", "casting"))


def _is_plain(operand: object) -> bool:
    if type(operand) is np.ndarray:
        return operand.dtype.kind in "biufc" or operand.dtype.name == "bfloat16"
    return isinstance(operand, _PLAIN)


def _is_host_work(operands: tuple[Any, ...]) -> bool:
    """Returns whether there are host arrays, and the only Buffers beside them are scalars."""
    others = [it for it in operands if not isinstance(it, Scalar)]
    return not any(isinstance(it, Buffer) for it in others) and any(
        isinstance(it, list | tuple) or np.ndim(it) > 0 for it in others
    )


def _device_function(ufunc: np.ufunc, inputs: tuple[Any, ...], options: dict[str, Any]) -> Any:
    """Returns the function of pumice.numpy that can make this call, or None."""
    name = ufunc.__name__
    if getattr(np, name, None) is not ufunc or not all(map(_is_plain, inputs)):
        return None
    if _is_host_work((*inputs, *options.get("out", ()))):
        return None
    function = getattr(_core.numpy, name, None)
    keywords = _KEYWORDS if isinstance(function, _core.numpy.ufunc) else frozenset()
    on_device = all(isinstance(it, Buffer) for it in options.get("out", ()))
    return function if on_device and options.keys() <= keywords else None


def _read(operand: Any) -> Any:
    return operand.numpy() if isinstance(operand, Buffer) else operand


def dispatch(ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    """Computes on the device if it can. Otherwise NumPy gets copies, as its other functions do."""
    if method == "__call__" and (function := _device_function(ufunc, inputs, options)):
        try:
            return function(*inputs, **options)
        except (_errors.FeatureError, _errors.TypeError):
            if "out" in options:
                raise
    if method == "at" and isinstance(inputs[0], Buffer):
        return getattr(_core.numpy, ufunc.__name__).at(*inputs)
    if any(isinstance(it, Buffer) for it in options.get("out", ())):
        raise TypeError(
            f"numpy.{ufunc.__name__} cannot store this result in a Buffer. "
            "Use pumice.numpy, or assign the result."
        )
    operands = [_read(it) for it in inputs]
    if "where" in options:
        options["where"] = _read(options["where"])
    return getattr(ufunc, method)(*operands, **options)
