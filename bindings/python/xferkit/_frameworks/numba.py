"""Numba has no current stream: each array carries its own."""

import contextlib
from typing import Any

from numba import cuda
from numba.cuda.cudadrv.devicearray import DeviceNDArray

from .. import _core, _protocols
from .._context import Context
from .._dtypes import DType, for_gpu
from .numpy import empty_on_host as empty_on_host

ARRAY = DeviceNDArray


def describe(array: Any, stream: int | None) -> _core.Array:
    return _protocols.from_cuda_interface(array, stream, usual_stream=0)


def current_device() -> int:
    return int(cuda.current_context().device.id)


def current_stream(_device: int) -> int:
    return 0


def using(context: Context) -> contextlib.AbstractContextManager[object]:
    device = context._session.device
    return contextlib.nullcontext() if device == current_device() else cuda.gpus[device]


def empty(shape: tuple[int, ...], dtype: DType, context: Context) -> Any:
    with using(context):
        return cuda.device_array(shape, for_gpu(dtype))


def lend(
    address: int, shape: tuple[int, ...], dtype: DType, context: Context, owner: object
) -> Any:
    facts = {
        "version": 3,
        "data": (address, False),
        "shape": shape,
        "typestr": for_gpu(dtype),
        "stream": context._session.stream,
    }
    return cuda.from_cuda_array_interface(facts, owner, sync=False)
