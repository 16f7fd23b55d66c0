"""What `map` and `tune` are told about an array that is not simply cut into chunks."""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from ._core import Role


@dataclasses.dataclass(frozen=True, eq=False)
class Declared:
    """What `whole`, `halo`, `state`, `inout` and `reduce` return.

    Those calls only hold on to the array: they neither read it nor wait. `map` checks it.
    """

    array: Any
    _role: Role
    _split: bool = True
    _halo: tuple[int, int] = (0, 0)
    _is_state: bool = False
    _mode: str | None = None
    _value: Any = 0
    _operation: np.ufunc = np.add
    _identity: Any = None


def whole(array: Any) -> Declared:
    """An input of which every call gets all, such as a table or weights. It travels once.

    Raises:
        TypeError: It is a plain number.
    """
    if isinstance(array, int | float | complex):
        raise TypeError("whole takes an array; give numbers to the function by a closure")
    return Declared(array, Role.IN, _split=False)


def _folded(index: int, period: int, last: int) -> int:
    index %= period
    return min(index, last - index)


BOUNDARIES: dict[str, Callable[[int, int], int]] = {
    "reflect": lambda index, count: _folded(index, 2 * count, 2 * count - 1),
    "mirror": lambda index, count: _folded(index, max(2 * count - 2, 1), 2 * count - 2),
    "nearest": lambda index, count: min(max(index, 0), count - 1),
    "wrap": lambda index, count: index % count,
}
"""For each mode, the row that stands for an index beyond an array of so many."""


def _margins(before: int, after: int) -> tuple[int, int]:
    margins = operator.index(before), operator.index(after)
    if min(margins) < 0:
        raise ValueError(f"a halo cannot be negative, and this one is {margins}")
    return margins


def halo(
    array: Any, before: int, after: int | None = None, *, mode: str | None = None, value: Any = 0
) -> Declared:
    """An input whose chunks come with neighbouring rows: by default as many after as before.

    Without a `mode`, the array has `before + after` more rows than the others. With one it has as
    many, and those beyond its ends are as in scipy.ndimage: "reflect", "mirror", "nearest", "wrap",
    or "constant" for rows of `value`.

    Raises:
        ValueError: The halo is negative, or the mode is none of these.
    """
    margins = _margins(before, before if after is None else after)
    if mode not in (None, "constant", *BOUNDARIES):
        raise ValueError(f"the mode is {', '.join(BOUNDARIES)} or constant, not {mode!r}")
    return Declared(array, Role.IN, _halo=margins, _mode=mode, _value=value)


def state(array: Any, halo: int | tuple[int, int] = 0) -> Declared:
    """An input that each of `map`'s steps changes in place. The function gets two chunks for it.

    The first has the values now, with `halo` more rows at each end, or (before, after). The second
    is for the next values. The array includes those rows at its ends, which stay as they are, as do
    elements that the function does not write.

    Raises:
        ValueError: The halo is negative.
    """
    margins = _margins(*halo) if isinstance(halo, tuple) else _margins(halo, halo)
    return Declared(array, Role.IN, _halo=margins, _is_state=True)


def inout(array: Any) -> Declared:
    """An output that the function also reads, or writes only in part."""
    return Declared(array, Role.INOUT)


def reduce(target: Any, operation: np.ufunc = np.add, identity: Any = None) -> Declared:
    """An output on the host that combines a partial result of its shape from each chunk.

    The function gets a partial result that holds `identity`, by default the operation's own. The
    target's old value is ignored.

    Raises:
        TypeError: The operation is no ufunc of two arguments.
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
