"""Arrays that are the same memory under different names."""

import os
import types
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _core


def is_labelled(array: Any) -> bool:
    """Whether it is one of xarray's."""
    return hasattr(type(array), "dims") and hasattr(type(array), "__array_ufunc__")


def unwrapped(array: Any) -> Any:
    """The NumPy array inside one of xarray's, if that has its values in memory; else the array."""
    if not is_labelled(array) or array.chunks is not None or not array.shape:
        return array
    first = np.asarray(array[:1])
    is_loaded = first.size == 0 or np.shares_memory(first, np.asarray(array[:1]))
    return np.asarray(array) if is_loaded else array


def are_one_data_set(a: Any, b: Any) -> bool:
    """h5py makes a new object for a data set each time. Objects without a hash, such as zarr's,
    may be equal merely because their values are."""
    try:
        return a is b or (type(a) is type(b) and hash(a) == hash(b) and (a == b) is True)
    except TypeError:
        return False


def _pointing_at(address: int, shape: Any, strides: Any, itemsize: int) -> npt.NDArray[Any]:
    """For NumPy to compare. Nothing may be read there."""
    interface = {"data": (address, True), "typestr": f"V{itemsize}", "version": 3}
    interface |= {"shape": tuple(shape), "strides": tuple(strides)}
    return np.asarray(types.SimpleNamespace(__array_interface__=interface))


def place_of(values: Any, described: _core.Array | None) -> npt.NDArray[Any] | None:
    """Where an array lies, unless it is in a file's own format or in pieces."""
    if isinstance(values, np.ndarray):
        return values
    if described is None or not (described.address and described.nbytes):
        return None
    return _pointing_at(described.address, described.shape, described.strides, described.itemsize)


def mapping_of(values: Any) -> Any:
    """The `np.memmap` that they are a view of, or None."""
    while isinstance(values, np.ndarray) and isinstance(values.base, np.ndarray):
        values = values.base
    return values if isinstance(values, np.memmap) and values.filename else None


def _is_one_file(a: Any, b: Any) -> bool:
    try:
        return os.path.samefile(a.filename, b.filename)
    except OSError:  # A mapping outlives its file's name.
        return bool(a.filename == b.filename)


def overwrites(written: npt.NDArray[Any], other: npt.NDArray[Any], in_place: bool) -> bool:
    """Also through two mappings of one file. `in_place` allows the very same elements."""
    ours, theirs = mapping_of(written), mapping_of(other)
    if ours is not None and theirs is not None and ours.mode != "c" and _is_one_file(ours, theirs):
        shift = (ours.ctypes.data - ours.offset) - (theirs.ctypes.data - theirs.offset)
        other = _pointing_at(other.ctypes.data + shift, other.shape, other.strides, other.itemsize)
    layouts = {(a.ctypes.data, a.shape, a.strides, a.itemsize) for a in (written, other)}
    return not (in_place and len(layouts) == 1) and bool(np.shares_memory(written, other))
