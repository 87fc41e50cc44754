"""Implements `Buffer.flat`."""

from collections.abc import Iterator
from typing import Any

from numpy.typing import NDArray

from pumice._core import Buffer
from pumice._core import numpy as xp


class Flat:
    """A Buffer's elements in row-major order. Indexing reads copies, and writes to the Buffer."""

    def __init__(self, base: Buffer) -> None:
        self.base = base

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Any]:
        return iter(self.base.reshape(-1))

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self.base.__array__(dtype, copy).reshape(-1)

    def __getitem__(self, key: Any) -> Any:
        selected = self.base.reshape(-1)[key]
        return selected.copy() if isinstance(selected, Buffer) else selected

    def __setitem__(self, key: Any, values: Any) -> None:
        elements = self.base.reshape(-1)
        elements[key] = values
        if not xp.shares_memory(elements, self.base):
            self.base[...] = elements.reshape(self.base.shape)
