"""The parts of pumice.numpy that are Python's syntax, or that describe the namespace."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from pumice._core import Buffer, Device
from pumice._core import numpy as xp

_STANDARD_DTYPES = (
    "bool",
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)),
    *("float32", "float64", "complex64", "complex128"),
)


def asnumpy(x: Any, dtype: DTypeLike | None = None) -> NDArray[Any]:
    """The values as a NumPy array. For a Buffer, this waits for the device."""
    return np.asarray(x, dtype)


def errstate(**modes: Any) -> np.errstate:
    """NumPy's `errstate`, without the modes that rely on a fault being reported."""
    if not set(modes.values()) <= {"ignore", "warn", None}:
        raise ValueError(
            "The device does not report floating-point faults, so errstate takes only 'ignore' "
            "and 'warn'. Test the results with isfinite."
        )
    return np.errstate(**modes)


class _ArrayClass(type):
    def __instancecheck__(cls, instance: object) -> bool:
        return isinstance(instance, Buffer)

    def __subclasscheck__(cls, subclass: type) -> bool:
        return subclass is cls or issubclass(subclass, Buffer)

    def __call__(cls, shape: Any, dtype: Any = None, *, device: Any = None) -> Buffer:
        return xp.empty(shape, dtype, device=device)


if TYPE_CHECKING:
    ndarray = Buffer
else:

    class ndarray(metaclass=_ArrayClass):
        """Stands for Buffer in `isinstance`, and makes an array as `empty` does."""


class _Grid:
    """Turns slices into coordinates. An imaginary step is a number of points, with both ends."""

    def __init__(self, sparse: bool) -> None:
        self._sparse = sparse

    def __getitem__(self, key: slice | tuple[slice, ...]) -> Any:
        slices = key if isinstance(key, tuple) else (key,)
        ranges = [(it.start or 0, it.stop, 1 if it.step is None else it.step) for it in slices]
        whole = all(np.asarray(number).dtype.kind in "iu" for it in ranges for number in it)
        axes = [
            xp.linspace(start, stop, int(abs(step)))
            if isinstance(step, complex)
            else xp.arange(start, stop, step, np.int64 if whole else np.float64)
            for start, stop, step in ranges
        ]
        if not isinstance(key, tuple):
            return axes[0]
        grids = xp.meshgrid(*axes, indexing="ij", sparse=self._sparse)
        return grids if self._sparse else xp.stack(grids)


mgrid = _Grid(sparse=False)
ogrid = _Grid(sparse=True)


class __array_namespace_info__:
    """Tells what the namespace can do, as the array API standard asks."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": 64}

    def default_device(self) -> Device:
        return Device()

    def devices(self) -> tuple[Device, ...]:
        """The default device. `pumice.devices` lists the others without opening them."""
        return (Device(),)

    def default_dtypes(self, *, device: Any = None) -> dict[str, Any]:
        """NumPy's defaults, on every device. Using one that it lacks is a FeatureError."""
        return {
            "real floating": np.dtype(np.float64),
            "complex floating": np.dtype(np.complex128),
            "integral": np.dtype(np.int64),
            "indexing": np.dtype(np.int64),
        }

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, Any]:
        """The standard's dtypes that the device can compute with."""
        return {
            name: np.dtype(name)
            for name in _STANDARD_DTYPES
            if xp.is_supported(name, device) and (kind is None or np.isdtype(np.dtype(name), kind))
        }
