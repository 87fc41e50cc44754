"""Shows a Buffer's values as NumPy shows an array's, reading only those that are shown."""

import itertools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pumice._core import Buffer
from pumice._errors import DeviceError, Error


def _is_abridged(buffer: Buffer) -> bool:
    return buffer.size > np.get_printoptions()["threshold"]


def _edges(buffer: Buffer) -> NDArray[Any]:
    """Returns an array with the items at the ends of each long axis, and one unread between."""
    edge = np.get_printoptions()["edgeitems"]
    edges = np.zeros([min(length, 2 * edge + 1) for length in buffer.shape], buffer.dtype)
    ends = [slice(edge), slice(-max(edge, 1), None)]
    for key in itertools.product(*(ends if n > 2 * edge else [slice(None)] for n in buffer.shape)):
        edges[key] = np.asarray(buffer[key])
    return edges


def _values(buffer: Buffer, separator: str, prefix: str = "") -> str:
    abridged = _is_abridged(buffer)
    return np.array2string(
        _edges(buffer) if abridged else buffer.numpy(),
        separator=separator,
        prefix=prefix,
        threshold=0 if abridged else sys.maxsize,
    )


def _or_description(buffer: Buffer, text: Callable[[], str]) -> str:
    """Returns the text, or else says what the Buffer is and why it cannot be read now."""
    try:
        return text()
    except Error as error:
        if type(error) is not Error and not isinstance(error, DeviceError):
            raise  # A fault of earlier work is raised only once, so it must not be hidden.
        reason = str(error).partition("\n")[0]
        description = buffer._describe()  # type: ignore[attr-defined]
        return f"<pumice.Buffer {description}, not read: {reason}>"


def represent(buffer: Buffer) -> str:
    """Implements `repr`."""

    def text() -> str:
        hides_shape = _is_abridged(buffer) or (buffer.size == 0 and buffer.ndim > 1)
        shape = f"shape={buffer.shape}, " if hides_shape else ""
        return f"Buffer({_values(buffer, ', ', 'Buffer(')}, {shape}dtype={buffer.dtype})"

    return _or_description(buffer, text)


def show(buffer: Buffer) -> str:
    """Implements `str`."""
    return _or_description(
        buffer, lambda: _values(buffer, " ") if buffer.ndim else str(buffer.numpy())
    )
