"""Copies."""

from typing import Any

from . import _core, _frameworks
from ._arrays import describe, describe_written, first_member
from ._context import Context, context_for
from ._frameworks import numpy as host_device
from ._progress import Progress
from ._protocols import stream_handle


def _copy_now(
    source: _core.Array, destination: _core.Array, context: Context, progress: bool | None
) -> None:
    if source.nbytes <= _core.SLICE_BYTES:
        return context._session.copy(source, destination, None)
    style = {"unit": "B", "unit_scale": True, "unit_divisor": 1024}
    with Progress(progress, desc="copy", total=source.nbytes, **style) as bar:
        context._session.copy(source, destination, bar.show)


def copy(
    source: Any,
    destination: Any,
    stream: Any = None,
    context: Context | None = None,
    *,
    progress: bool | None = None,
) -> None:
    """Copies between two arrays of one shape and type, wherever they are.

    It follows the work on their frameworks' current streams. Without `stream` it blocks. With one
    it returns at once: leave both arrays alone until that stream has got past the copy.
    """
    handle = None if stream is None else stream_handle(stream)
    read = describe(source, handle)
    written = describe_written(destination, handle)
    context = context_for(context, max(read.device, written.device))
    if handle is None:
        _copy_now(read, written, context, progress)
    else:
        context._session.copy_async(read, written, handle, stream)


def to_device(
    array: Any, like: Any = None, *, context: Context | None = None, progress: bool | None = None
) -> Any:
    """A new array on the GPU, from the pool of `like`: the module cupy, torch or numba.

    By default that is the array's own framework, or else the first of these that is imported.
    """
    source = describe(array)
    framework, context = _frameworks.choose(like, context, [first_member(array)], source.device)
    made = framework.empty(source.shape, source.dtype, context)
    _copy_now(source, describe(made), context, progress)
    return made


def to_host(
    array: Any, like: Any = None, *, context: Context | None = None, progress: bool | None = None
) -> Any:
    """A new NumPy array, or with `like=torch` a new tensor on the CPU."""
    source = describe(array)
    owner = host_device if like is None else _frameworks.named(like)
    made = owner.empty_on_host(source.shape, source.dtype)
    _copy_now(source, describe(made), context_for(context, source.device), progress)
    return made
