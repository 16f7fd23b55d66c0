"""What `map` and `tune` are told about an array that is not simply cut into chunks."""

import dataclasses
import operator
from typing import Any

import numpy as np

from ._core import Role


@dataclasses.dataclass(frozen=True, eq=False)
class Declared:
    """What `whole`, `halo`, `inout` and `reduce` return."""

    array: Any
    _role: Role
    _split: bool = True
    _halo: tuple[int, int] = (0, 0)
    _operation: np.ufunc = np.add
    _identity: Any = None


def whole(array: Any) -> Declared:
    """An input of which every call gets all, such as a table or weights. It travels once."""
    if isinstance(array, int | float | complex):
        raise TypeError("whole takes an array; give numbers to the function by a closure")
    return Declared(array, Role.IN, _split=False)


def halo(array: Any, before: int, after: int | None = None) -> Declared:
    """An input whose chunks come with neighbouring rows: by default as many after as before.

    The array, and so each of its chunks, has `before + after` more rows than the others.
    """
    margins = (operator.index(before), operator.index(before if after is None else after))
    if min(margins) < 0:
        raise ValueError(f"a halo cannot be negative, and this one is {margins}")
    return Declared(array, Role.IN, _halo=margins)


def inout(array: Any) -> Declared:
    """An output that the function also reads, or writes only in part."""
    return Declared(array, Role.INOUT)


def reduce(target: Any, operation: np.ufunc = np.add, identity: Any = None) -> Declared:
    """An output on the host that combines a partial result of its shape from each chunk.

    The function gets a partial result that holds `identity`, by default the operation's own. The
    target's old value is ignored.
    """
    if not isinstance(operation, np.ufunc) or (operation.nin, operation.nout) != (2, 1):
        raise TypeError(f"the operation is a ufunc such as numpy.add, not {operation!r}")
    return Declared(target, Role.REDUCE, _split=False, _operation=operation, _identity=identity)


class Reduction:
    """A `reduce` on the bytes that the engine has."""

    def __init__(self, declared: Declared, dtype: np.dtype[Any]) -> None:
        self._operation = declared._operation
        self._dtype = dtype
        given = self._own_identity() if declared._identity is None else declared._identity
        if dtype.kind in "iu" and not float(given).is_integer():
            raise ValueError(f"the identity {given} is no value of {dtype}")
        self.identity = np.asarray(given).astype(dtype).reshape(()).tobytes()
        # Unsuitable types fail here too, before anything runs.
        if self.combine(self.identity, self.identity) != self.identity:
            raise ValueError(
                f"{given} is no identity of {self._operation.__name__}: every chunk starts from it"
            )

    def _own_identity(self) -> Any:
        if self._operation.identity is not None:
            return self._operation.identity
        if self._operation not in (np.minimum, np.fmin, np.maximum, np.fmax):
            raise ValueError(f"{self._operation.__name__} has no identity, so give reduce one")
        lowest: Any = False if self._dtype.kind == "b" else -np.inf
        highest: Any = np.inf
        if self._dtype.kind in "iu":
            lowest, highest = np.iinfo(self._dtype).min, np.iinfo(self._dtype).max
        return highest if self._operation in (np.minimum, np.fmin) else lowest

    def combine(self, total: bytes, partial: bytes) -> bytes:
        combined = np.frombuffer(total, self._dtype).copy()
        self._operation(combined, np.frombuffer(partial, self._dtype), out=combined)
        return combined.tobytes()
