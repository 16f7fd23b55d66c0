"""Lazy arrays are read and written a slab of rows at a time, while another slab is mapped."""

import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from . import _core
from ._arrays import describe
from ._buffers import Buffer, over
from ._calling import Function
from ._core import Role
from ._errors import Error
from ._frameworks import numpy

SLAB_BYTES = 64 << 20


def slab_rows(buffers: list[Buffer], batch: int | None) -> int:
    lazy = [each for each in buffers if each.array is None]
    rows = SLAB_BYTES // max(max(each.row_bytes for each in lazy), 1)
    rows = max(rows, 4 * max(each.extra_rows for each in buffers), 1)
    # A file that is stored in blocks reads and writes only whole ones.
    blocks = [getattr(each.declared.array, "chunks", None) for each in lazy]
    block = max((b[0] for b in blocks if isinstance(b, tuple) and isinstance(b[0], int)), default=1)
    for step in (block if block <= 16 * rows else 1, batch or 1):
        rows = max(rows // step, 1) * step
    return rows


def require_room(buffers: list[Buffer], limit: int) -> None:
    """Before all rows are read at once, for which the host may have no room either."""
    nbytes = sum(each.shape[0] * each.row_bytes for each in buffers if each.array is None)
    if nbytes > limit:
        failure = Error(f"its arrays need {nbytes} bytes on the device, whose budget is {limit}")
        failure.code = "out_of_memory"
        raise failure


def parts_of(function: Function, begin: int, end: int) -> list[_core.Array]:
    """A part of each buffer for these rows. That of a lazy output is new memory."""
    parts = []
    allocate = function.context._session.allocate_result
    for each in function.buffers:
        if each.array is not None or each.role is Role.IN:
            parts.append(each.part(begin, end, function.framework, function.context))
            continue
        made = numpy.empty_on_host(each.chunk_shape(end - begin), None, each.dtype, allocate)
        if each.role is Role.INOUT:
            made[...] = each.part(begin, end, function.framework, function.context).owner
        parts.append(describe(made))
    return parts


def run_in_slabs(
    function: Function, rows: int, step: int, run: Callable[[list[_core.Array], int, int], None]
) -> None:
    """Calls `run(parts, begin, end)` for each slab. One other thread does all reading and writing,
    in order, and has ended when this returns. A slab is read before the previous one is written,
    so its halo has the old values even if the output is the same file."""
    buffers = function.buffers
    totals = {
        i: each.reduction().identity * math.prod(each.shape)
        for i, each in enumerate(buffers)
        if each.role is Role.REDUCE
    }
    if step < rows:
        for each in buffers:
            each.make_resident(function.framework, function.context)

    def write(parts: list[_core.Array], begin: int, end: int) -> None:
        for each, part in zip(buffers, parts, strict=True):
            if each.array is None and each.role is not Role.IN:
                each.declared.array[begin:end] = part.owner

    written: Future[None] | None = None
    with ThreadPoolExecutor(1, "xferkit") as files:
        ahead = files.submit(parts_of, function, 0, min(step, rows))
        for begin in range(0, rows, step):
            end = min(begin + step, rows)
            parts = ahead.result()
            if end < rows:
                ahead = files.submit(parts_of, function, end, min(end + step, rows))
            partials = {i: np.empty(buffers[i].shape, buffers[i].dtype) for i in totals}
            for i, partial in partials.items():
                parts[i] = describe(partial)
            run(parts, begin, end)
            for i, partial in partials.items():
                totals[i] = buffers[i].reduction().combine(totals[i], partial.tobytes())
            if written is not None:
                written.result()
            written = files.submit(write, parts, begin, end)
        if written is not None:
            written.result()
    for i, total in totals.items():
        source = over(np.frombuffer(total, np.uint8), buffers[i].shape, buffers[i])
        function.context._session.copy([source, buffers[i].array])
