"""From whatever a user passes as an array to the engine's description of it."""

import dataclasses
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _core, _frameworks, _protocols
from ._context import context_for
from ._dtypes import for_numpy

Describer = Callable[[Any, int | None], _core.Array]


@dataclasses.dataclass(frozen=True, eq=False)
class Rows:
    """What `take` returns."""

    table: Any
    indices: npt.NDArray[np.int64]


def take(table: Any, indices: Any) -> Rows:
    """Stands for `table[indices]` as a source or a destination. Only those rows travel.

    Args:
        table: An array, which may be strided. The result holds on to it, and it is read or written
            only when the result is used.
        indices: Integers, or a mask with an entry for each row. They are copied now, which waits
            for them if they are on a GPU. The call that uses them checks their range.

    Raises:
        TypeError: The indices are a tuple, or neither integers nor a mask.
        ValueError: The mask's length is not the table's.
    """
    if isinstance(indices, tuple):
        raise TypeError(
            "take() selects rows, and a tuple would index several axes; give one array of indices"
        )
    given = _on_host(indices)
    if given.dtype.kind == "b":
        shape = describe(table).shape
        if given.ndim != 1 or given.shape != shape[:1]:
            raise ValueError(f"a mask of shape {given.shape} does not fit the rows of {shape}")
        given = np.flatnonzero(given)
    if given.size != 0 and given.dtype.kind not in "iu":
        raise TypeError(f"indices are integers or a mask, not {given.dtype}")
    rows = given.astype(np.int64, order="C")
    if given.dtype.kind == "i" and given.size != 0 and rows.min() < 0:
        count = sum(describe(table).shape[:1])
        rows[(rows < 0) & (rows >= -count)] += count
    return Rows(table, rows)


def _on_host(values: Any) -> npt.NDArray[Any]:
    if hasattr(values, "__dlpack__") or hasattr(values, "__cuda_array_interface__"):
        described = describe(values)
        if described.device >= 0:
            made = np.empty(described.shape, for_numpy(described.dtype))
            context_for(None, described.device)._session.copy([described, describe(made)])
            return made
    return np.asarray(values)


def _describe_rows(rows: Rows, stream: int | None) -> _core.Array:
    indices = np.asarray(rows.indices, np.int64, order="C")
    return _core.taken(describe(rows.table, stream), _core.from_numpy(indices, None))


def _describe_list(members: list[Any], stream: int | None) -> _core.Array:
    first: object = members
    while isinstance(first, list) and first:
        first = first[0]
    if isinstance(first, int | float | complex):
        return _protocols.from_values(members)
    if any(issubclass(kind, list | Rows) for kind in set(map(type, members))):
        raise TypeError("a list of arrays cannot hold a list, or a take()")
    return _core.joined([describe(each, stream) for each in members])


_BUILT_IN: dict[type, Describer] = {
    np.ndarray: _core.from_numpy,
    list: _describe_list,
    Rows: _describe_rows,
}
_describers = dict(_BUILT_IN)


def _find_describer(array: object) -> Describer:
    if "numpy.ma" in sys.modules and isinstance(array, np.ma.MaskedArray):
        raise TypeError("a masked array would lose its mask; copy its data and its mask")
    # First, as some of Numba's arrays are NumPy's too.
    if owner := _frameworks.of(array):
        return owner.describe
    for kind, describer in _BUILT_IN.items():
        if isinstance(array, kind):
            return describer
    return _protocols.describe


def describe(array: object, stream: int | None = None) -> _core.Array:
    """`stream` is the one that will use the array, if that is known."""
    describer = _describers.get(type(array))
    if describer is None:
        describer = _describers[type(array)] = _find_describer(array)
    return describer(array, stream)


def describe_written(array: object, stream: int | None = None) -> _core.Array:
    """The same for an array that is about to be written."""
    described = describe(array, stream)
    if not described.writable and hasattr(array, "chunks"):
        raise ValueError(f"this {type(array).__name__} is read-only here; only map writes to one")
    if isinstance(array, list):
        for member in array:
            _prepare_writing(member)
    else:
        _prepare_writing(array.table if type(array) is Rows else array)
    return described


def _prepare_writing(array: Any) -> None:
    if isinstance(array, np.ndarray):
        # Elements move whole, so a selection of fields would overwrite those in its gaps.
        fields, base = array.dtype.names, array.base
        if fields and isinstance(base, np.ndarray) and set(fields) < set(base.dtype.names or ()):
            raise TypeError(f"the fields {fields} have others between them; write one at a time")
    elif (torch := sys.modules.get("torch")) and isinstance(array, torch.Tensor):
        torch.autograd.graph.increment_version(array)  # Or a saved tensor would change unnoticed.


def first_member(array: object) -> object:
    """An array that shows the framework of a list or of a `take`."""
    if isinstance(array, Rows):
        return array.table
    return array[0] if isinstance(array, list) and array else array
