"""`pin`."""

import contextlib
from collections.abc import Iterator
from typing import Any

from . import _queued, _structures
from ._arrays import describe
from ._context import Context, context_for


@contextlib.contextmanager
def pin(*arrays: Any, context: Context | None = None) -> Iterator[None]:
    """Keeps these arrays, or those in these structures, pinned for a `with` block.

    They then travel at the link's rate, with no work for the CPU. Pinning takes as long as several
    copies, and the end of the block waits for all work on the card. Arrays on a GPU, and those that
    are pinned already, stay as they are. Do not resize an array inside the block.

    Raises:
        TypeError: An argument is neither an array nor a structure.
        Error: The memory cannot be pinned.
    """
    for each in arrays:
        if not (_structures.is_structure(each) or isinstance(each, list)):
            describe(each)  # This refuses what is no array.
    described = [describe(array) for _, array in _structures.arrays_of(arrays)]
    session = context_for(context, -1)._session
    # CUDA refuses ranges that overlap, as those of views and of tied weights do.
    ranges: list[list[int]] = []
    for low, high in sorted(span for each in described if each.device < 0 for span in each.spans):
        if ranges and low < ranges[-1][1]:
            ranges[-1][1] = max(ranges[-1][1], high)
        else:
            ranges.append([low, high])
    with contextlib.ExitStack() as pins:
        for low, high in ranges:
            pins.callback(session.pin(low, high - low).release)
        pins.callback(_queued.finish, session)
        yield
