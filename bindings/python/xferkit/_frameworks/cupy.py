"""CuPy."""

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import cupy

from .. import _core
from .._context import Context
from .._dtypes import DType, for_numpy
from . import Layout, Shape
from .numpy import assign as assign
from .numpy import converted as converted
from .numpy import empty_on_host as empty_on_host

ARRAY = cupy.ndarray
OUT_OF_MEMORY = cupy.cuda.memory.OutOfMemoryError
COMPUTES = True
current_device = cupy.cuda.runtime.getDevice


def current_stream(device: int) -> int:
    handle: int = cupy.cuda.get_current_stream(device).ptr
    return handle


def new_stream(device: int) -> Any:
    with cupy.cuda.Device(device):
        return cupy.cuda.Stream(non_blocking=True)


def describe(array: Any, _stream: int | None) -> _core.Array:
    memory = array.data
    device = memory.device_id
    return _core.Array(
        array,
        memory.ptr,
        array.shape,
        array.strides,
        array.dtype,
        array.itemsize,
        True,
        device,
        current_stream(device),
    )


describe_new = describe


def empty(shape: Shape, layout: Layout, dtype: DType, context: Context) -> Any:
    with cupy.cuda.Device(context._device):
        made = cupy.empty(shape, for_numpy(dtype))
        return restrided(made, shape, layout) if layout else made


def restrided(array: Any, shape: Shape, layout: Sequence[int]) -> Any:
    strides = tuple(step * array.itemsize for step in layout)
    return cupy.ndarray(shape, array.dtype, array.data, strides)


class _Stream:
    def __init__(self, handle: int) -> None:
        self._handle = handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle


@functools.cache
def _adopted(handle: int) -> Any:
    if hasattr(cupy.cuda.Stream, "from_external"):  # Since CuPy 14.
        return cupy.cuda.Stream.from_external(_Stream(handle))
    return cupy.cuda.ExternalStream(handle)


@contextlib.contextmanager
def _on_own_stream(context: Context) -> Iterator[None]:
    with cupy.cuda.Device(context._device), _adopted(context._session.stream):
        yield


def calling(context: Context, own_stream: bool) -> contextlib.AbstractContextManager[object]:
    return _on_own_stream(context) if own_stream else cupy.cuda.Device(context._device)


def lend(address: int, shape: Shape, dtype: DType, context: Context, owner: object) -> Any:
    known = for_numpy(dtype)
    nbytes = math.prod(shape) * known.itemsize
    memory = cupy.cuda.UnownedMemory(address, nbytes, owner, context._device)
    return cupy.ndarray(shape, known, cupy.cuda.MemoryPointer(memory, 0))
