"""The subclasses of Buffer that the bindings return, where Python needs a type to tell them apart.

One element of a Buffer, or a result of no dimensions, stands for a NumPy scalar. Libraries tell a
number from a collection by the abstract classes of `numbers` and `collections.abc`.
"""

import numbers
from typing import Any

from pumice._core import Buffer


class Scalar(Buffer):
    """One number on a device. Whatever needs its value on the host waits for the device."""

    __slots__ = ()
    __len__ = __iter__ = __reversed__ = __contains__ = None  # type: ignore[assignment]

    def __reduce__(self) -> Any:
        """Pickles as a NumPy scalar, which opens without a device."""
        return self.numpy()[()].__reduce__()

    def __copy__(self) -> Buffer:
        return self.copy()

    def __deepcopy__(self, memo: object) -> Buffer:
        return self.copy()


# Each class converts to a Python number when it is called, for code such as `type(x)(0)`.


@numbers.Number.register
class BoolScalar(Scalar):
    """One boolean on a device."""

    __slots__ = ()

    def __new__(cls, value: Any = False) -> Any:
        return bool(value)


@numbers.Integral.register
class IntegerScalar(Scalar):
    """One integer on a device."""

    __slots__ = ()
    denominator = 1

    def __new__(cls, value: Any = 0) -> Any:
        return int(value)

    @property
    def numerator(self) -> int:
        return int(self)

    def is_integer(self) -> bool:
        return True

    def bit_count(self) -> int:
        return int(self).bit_count()


@numbers.Real.register
class FloatScalar(Scalar):
    """One floating-point number on a device."""

    __slots__ = ()

    def __new__(cls, value: Any = 0.0) -> Any:
        return float(value)

    def is_integer(self) -> bool:
        return float(self).is_integer()

    def as_integer_ratio(self) -> tuple[int, int]:
        return float(self).as_integer_ratio()


@numbers.Complex.register
class ComplexScalar(Scalar):
    """One complex number on a device."""

    __slots__ = ()

    def __new__(cls, value: Any = 0j) -> Any:
        return complex(value)


class SelfEquality(Buffer):
    """The result of `a == b` for two handles of one array.

    It holds the comparison of the elements, but is true where that would be ambiguous. So a dict
    finds its key by another handle, and weak references to one Buffer are equal.
    """

    __slots__ = ()

    def __bool__(self) -> bool:
        return True
