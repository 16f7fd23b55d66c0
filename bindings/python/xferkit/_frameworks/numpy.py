"""NumPy's arrays stand in for a framework's on the host device."""

import contextlib
import ctypes
import math
from typing import Any

import numpy as np

from .. import _core
from .._context import Context
from .._dtypes import DType, for_numpy

ARRAY = np.ndarray
describe = _core.from_numpy


def empty_on_host(shape: tuple[int, ...], dtype: DType) -> Any:
    return np.empty(shape, for_numpy(dtype))


def current_stream(_device: int) -> int:
    return 0


def empty(shape: tuple[int, ...], dtype: DType, context: Context) -> Any:
    known = for_numpy(dtype)
    memory = context._session.allocate_on_device(math.prod(shape) * known.itemsize)
    return np.ndarray(shape, known, memory)


def using(_context: Context) -> contextlib.AbstractContextManager[object]:
    return contextlib.nullcontext()


class _Copy(bytearray):
    """A chunk is a copy, so that one that is kept, if only by a traceback, can still be read."""

    def __init__(self, address: int, nbytes: int, owner: object) -> None:
        self._original = memoryview((ctypes.c_char * nbytes).from_address(address)).cast("B")
        self._owner = owner
        super().__init__(self._original)

    def write_back(self) -> None:
        self._original[:] = self


def lend(
    address: int, shape: tuple[int, ...], dtype: DType, _context: Context, owner: object
) -> Any:
    known = for_numpy(dtype)
    return np.ndarray(shape, known, _Copy(address, math.prod(shape) * known.itemsize, owner))
