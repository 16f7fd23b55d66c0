"""NumPy's arrays are the results on the host, and the arrays of the host device."""

import contextlib
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _core
from .._context import Context
from .._dtypes import DType, for_numpy
from . import Allocate, Layout, Shape

ARRAY = np.ndarray
OUT_OF_MEMORY = MemoryError
COMPUTES = True
describe = describe_new = _core.from_numpy

_handles = itertools.cycle(range(0x7F0000, 0x7F0100, 16))


def current_stream(_device: int) -> int:
    return 0


def new_stream(_device: int) -> Any:
    """The host device takes any number for a stream."""
    return next(_handles)


def empty_on_host(shape: Shape, layout: Layout, dtype: DType, allocate: Allocate) -> Any:
    known = for_numpy(dtype)
    strides = layout and [step * known.itemsize for step in layout]
    return np.ndarray(shape, known, allocate(math.prod(shape) * known.itemsize), 0, strides)


def empty(shape: Shape, layout: Layout, dtype: DType, context: Context) -> Any:
    return empty_on_host(shape, layout, dtype, context._session.allocate_on_device)


def calling(_context: Context, _own_stream: bool) -> contextlib.AbstractContextManager[object]:
    return contextlib.nullcontext()


def assign(target: Any, values: Any) -> None:
    target[...] = values


def converted(array: Any, dtype: DType) -> Any:
    return array.astype(for_numpy(dtype))


def restrided(array: Any, shape: Shape, layout: Sequence[int]) -> Any:
    return np.ndarray(shape, array.dtype, array.base, 0, [step * array.itemsize for step in layout])
