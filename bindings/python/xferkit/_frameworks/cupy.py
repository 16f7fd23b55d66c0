"""CuPy."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import cupy

from .. import _core
from .._context import Context
from .._dtypes import DType, for_gpu
from .numpy import empty_on_host as empty_on_host

ARRAY = cupy.ndarray
current_device = cupy.cuda.runtime.getDevice


def current_stream(device: int) -> int:
    handle: int = cupy.cuda.get_current_stream(device).ptr
    return handle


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


def empty(shape: tuple[int, ...], dtype: DType, context: Context) -> Any:
    with cupy.cuda.Device(context._session.device):
        return cupy.empty(shape, for_gpu(dtype))


class _Stream:
    def __init__(self, handle: int) -> None:
        self._handle = handle

    def __cuda_stream__(self) -> tuple[int, int]:
        return 0, self._handle


@contextlib.contextmanager
def using(context: Context) -> Iterator[None]:
    handle = context._session.stream
    with cupy.cuda.Device(context._session.device):
        if hasattr(cupy.cuda.Stream, "from_external"):  # Since CuPy 14.
            stream = cupy.cuda.Stream.from_external(_Stream(handle))
        else:
            stream = cupy.cuda.ExternalStream(handle)
        with stream:
            yield


def lend(
    address: int, shape: tuple[int, ...], dtype: DType, context: Context, owner: object
) -> Any:
    known = for_gpu(dtype)
    nbytes = math.prod(shape) * known.itemsize
    memory = cupy.cuda.UnownedMemory(address, nbytes, owner, context._session.device)
    return cupy.ndarray(shape, known, cupy.cuda.MemoryPointer(memory, 0))
