"""Pairs of arrays that travel together."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _core, _dtypes, _frameworks, _queued
from ._context import Context
from ._progress import Progress
from ._protocols import stream_handle

SHOWN_BYTES = 256 << 20
"""A copy of no more than this is too short for a progress bar."""


def _words(
    source: np.dtype[Any], destination: np.dtype[Any], offset: int = 0
) -> Iterator[tuple[int, int, int, bool]]:
    """The runs of equal words in an element: offset, count, size, and whether each is reversed."""
    base = source.base
    if base.fields is None:
        size = {"c": base.itemsize // 2, "U": 4}.get(base.kind, base.itemsize)
        yield offset, source.itemsize // size, size, base != destination.base
        return
    for index in range(math.prod(source.shape)):
        for name in base.names or ():
            start = offset + index * base.itemsize + base.fields[name][1]
            yield from _words(base[name], destination.base[name], start)


def sides_of(source: _core.Array, destination: _core.Array) -> list[_core.Array]:
    """What a session's `copy` takes for these two. Raises unless their types and shapes agree."""
    _core.require_fit(source, destination)
    read, written = source.dtype, destination.dtype
    if read is written or _dtypes.same(read, written):
        return [source, destination]
    if not _dtypes.same(_dtypes.native(read), _dtypes.native(written)):
        raise TypeError(
            f"the source has type {read}, but the destination {written}; "
            "to_device and to_host convert, with dtype="
        )
    # Another byte order is only another layout: one more axis, which runs backwards.
    return [
        side
        for one, other in _core.split(source, destination)
        for offset, count, size, backwards in _words(read, written)
        for side in (
            _core.bytes_of(one, offset, count, size, backwards),
            _core.bytes_of(other, offset, count, size, False),
        )
    ]


class Transfer:
    """It blocks, or with a stream is queued there."""

    def __init__(self, stream: Any) -> None:
        self.stream = stream
        self.handle = None if stream is None else stream_handle(stream)
        self._sides: dict[Context, list[_core.Array]] = {}
        self._used: list[tuple[object, _core.Array]] = []
        self._nbytes = 0

    def add(self, context: Context, source: _core.Array, destination: _core.Array) -> None:
        self._sides.setdefault(context, []).extend(sides_of(source, destination))
        self._nbytes += source.nbytes

    def uses(self, array: object, described: _core.Array) -> None:
        """Its memory must live until a queued copy has ended."""
        if self.stream is not None:
            self._used.append((array, described))

    def run(self, progress: bool | None) -> list[tuple[Context, int]]:
        """Returns the numbers of the copies that it has queued."""
        if self.handle is not None:
            kept = [self.stream, *(each.owner for a, each in self._used if not self._entrust(a))]
            return [self._queue(context, self.handle, kept) for context in self._sides]
        for context, sides in self._sides.items():
            if self._nbytes <= SHOWN_BYTES:
                context._session.copy(sides)
                continue
            style = {"unit": "B", "unit_scale": True, "unit_divisor": 1024}
            total = sum(each.nbytes for each in sides[::2])
            with Progress(progress, desc="copy", total=total, **style) as bar:
                context._session.copy(sides, bar.show)
        return []

    def _entrust(self, array: object) -> bool:
        entrust = getattr(_frameworks.of(array), "entrust", None)
        return entrust is not None and bool(entrust(array, self.stream))

    def _queue(self, context: Context, handle: int, kept: object) -> tuple[Context, int]:
        number = context._session.queue_copy(self._sides[context], handle, kept)
        _queued.watch(context._session)
        return context, number
