"""Numba has no current stream: each array carries its own."""

import contextlib
import itertools
from typing import Any

import numpy as np
from numba import cuda
from numba.cuda.cudadrv.devicearray import DeviceNDArrayBase

from .. import _core, _protocols
from .._context import Context
from .._dtypes import DType, for_numpy
from . import Layout, Shape
from .numpy import empty_on_host as empty_on_host

ARRAY = DeviceNDArrayBase
OUT_OF_MEMORY = MemoryError
COMPUTES = False


def describe(array: Any, stream: int | None) -> _core.Array:
    if not isinstance(array, np.ndarray):
        return _protocols.from_cuda_interface(array, stream, usual_stream=0)
    # It is managed or mapped. A view of it names no stream, but the array that it is cut from does.
    described = _core.from_numpy(array, stream)
    owner: Any = array
    while isinstance(owner, ARRAY) and not hasattr(owner, "gpu_data"):
        owner = owner.base
    described.follow(getattr(owner, "__cuda_array_interface__", {}).get("stream") or 0)
    return described


describe_new = describe


def current_device() -> int:
    return int(cuda.current_context().device.id)


def current_stream(_device: int) -> int:
    return 0


def _on(device: int) -> contextlib.AbstractContextManager[object]:
    return contextlib.nullcontext() if device == current_device() else cuda.gpus[device]


def new_stream(device: int) -> Any:
    with _on(device):
        return cuda.stream()


def calling(context: Context, _own_stream: bool) -> contextlib.AbstractContextManager[object]:
    return _on(context._device)


def empty(shape: Shape, layout: Layout, dtype: DType, context: Context) -> Any:
    # Numba's own copies know no other order than C's and Fortran's.
    fortran = layout is not None and all(a <= b for a, b in itertools.pairwise(layout))
    with _on(context._device):
        return cuda.device_array(shape, for_numpy(dtype), order="F" if fortran else "C")


def assign(target: Any, values: Any) -> None:
    target.copy_to_device(values, stream=target.stream)


def lend(address: int, shape: Shape, dtype: DType, context: Context, owner: object) -> Any:
    facts = {
        "version": 3,
        "data": (address, False),
        "shape": shape,
        "typestr": for_numpy(dtype),
        "stream": context._session.stream,
    }
    return cuda.from_cuda_array_interface(facts, owner, sync=False)
