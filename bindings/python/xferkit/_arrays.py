"""From whatever a user passes as an array to the engine's description of it."""

import dataclasses
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _core, _frameworks, _protocols

Describer = Callable[[Any, int | None], _core.Array]


@dataclasses.dataclass(frozen=True, eq=False)
class Rows:
    """What `take` returns."""

    table: Any
    indices: npt.NDArray[np.int64]


def take(table: Any, indices: npt.ArrayLike) -> Rows:
    """Stands for `table[indices]` as a source or a destination. Only those rows travel.

    The table is contiguous. The indices are integers on the host, and are copied now.
    """
    given = np.asarray(indices)
    if given.size != 0 and given.dtype.kind not in "iu":
        raise TypeError(f"indices are integers, not {given.dtype}")
    rows = given.astype(np.int64, order="C")
    if given.dtype.kind == "i" and given.size != 0 and rows.min() < 0:
        count = sum(describe(table).shape[:1])
        rows[(rows < 0) & (rows >= -count)] += count
    return Rows(table, rows)


def _describe_rows(rows: Rows, stream: int | None) -> _core.Array:
    indices = np.asarray(rows.indices, np.int64, order="C")
    return _core.taken(describe(rows.table, stream), _core.from_numpy(indices, None))


def _describe_list(members: list[Any], stream: int | None) -> _core.Array:
    return _core.joined([describe(each, stream) for each in members])


_BUILT_IN: dict[type, Describer] = {
    np.ndarray: _core.from_numpy,
    list: _describe_list,
    tuple: _describe_list,
    Rows: _describe_rows,
}
_describers = dict(_BUILT_IN)


def _find_describer(array: object) -> Describer:
    if "numpy.ma" in sys.modules and isinstance(array, np.ma.MaskedArray):
        raise TypeError("a masked array would lose its mask; copy its data and its mask")
    for kind, describer in _BUILT_IN.items():
        if isinstance(array, kind):
            return describer
    owner = _frameworks.of(array)
    return owner.describe if owner else _protocols.describe


def describe(array: object, stream: int | None = None) -> _core.Array:
    """`stream` is the one that will use the array, if that is known."""
    describer = _describers.get(type(array))
    if describer is None:
        describer = _describers[type(array)] = _find_describer(array)
    return describer(array, stream)


def describe_written(array: object, stream: int | None = None) -> _core.Array:
    """The same for an array that is about to be written."""
    described = describe(array, stream)
    if type(array) is not np.ndarray or array.dtype.names:
        for member in array if isinstance(array, list | tuple) else [first_member(array)]:
            _prepare_writing(member)
    return described


def _prepare_writing(array: Any) -> None:
    torch = sys.modules.get("torch")
    if torch and isinstance(array, torch.Tensor):
        torch.autograd.graph.increment_version(array)  # Or a saved tensor would change unnoticed.
    elif isinstance(array, np.ndarray) and isinstance(array.base, np.ndarray):
        # Elements move whole, so a selection of fields would overwrite those in its gaps.
        fields = array.dtype.names
        if fields and set(fields) < set(array.base.dtype.names or ()):
            raise TypeError(f"the fields {fields} have others between them; write one at a time")


def first_member(array: object) -> object:
    """An array that shows the framework of a list or of a `take`."""
    if isinstance(array, Rows):
        return array.table
    return array[0] if isinstance(array, list | tuple) and array else array
