"""Arrays that are the same memory under different names."""

import os
import types
from typing import Any

import numpy as np
import numpy.typing as npt


def unwrapped(array: Any) -> Any:
    """The NumPy array inside one of xarray's, if that has its values in memory; else the array."""
    if not hasattr(array, "dims") or getattr(array, "chunks", ()) is not None or not array.shape:
        return array
    is_loaded = np.shares_memory(np.asarray(array[:1]), np.asarray(array[:1]))
    return np.asarray(array) if is_loaded else array


def are_one_data_set(a: Any, b: Any) -> bool:
    """h5py makes a new object for a data set each time. Objects without a hash, such as zarr's,
    may be equal merely because their values are."""
    try:
        return a is b or (type(a) is type(b) and hash(a) == hash(b) and (a == b) is True)
    except TypeError:
        return False


def _mapping_of(array: npt.NDArray[Any]) -> "np.memmap[Any, Any] | None":
    while isinstance(array.base, np.ndarray):
        array = array.base
    return array if isinstance(array, np.memmap) and array.filename else None


def overwrites(written: npt.NDArray[Any], read: npt.NDArray[Any]) -> bool:
    """Also through two mappings of one file."""
    ours, theirs = _mapping_of(written), _mapping_of(read)
    if ours is None or theirs is None or ours.mode == "c" or not _is_one_file(ours, theirs):
        return bool(np.shares_memory(written, read))
    # Where `read` would lie in the other mapping. Nothing is read there.
    shift = (ours.ctypes.data - ours.offset) - (theirs.ctypes.data - theirs.offset)
    moved = read.__array_interface__ | {"data": (read.ctypes.data + shift, True)}
    return bool(np.shares_memory(written, types.SimpleNamespace(__array_interface__=moved)))


def _is_one_file(a: Any, b: Any) -> bool:
    try:
        return os.path.samefile(a.filename, b.filename)
    except OSError:  # A mapping outlives its file's name.
        return bool(a.filename == b.filename)
