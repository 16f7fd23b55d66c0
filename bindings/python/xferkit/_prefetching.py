"""`prefetch`."""

import collections
import operator
from collections.abc import Callable, Generator, Iterable, Iterator, Sized
from typing import Any

from . import _frameworks, _structures
from ._arrays import first_member
from ._context import Context
from ._moving import Move
from ._protocols import stream_handle


class _Flight:
    """One item on its way."""

    def __init__(self, item: Any, copies: list[tuple[Context, int]]) -> None:
        self.item = item
        self._copies = copies

    def is_being_read(self) -> bool:
        return any(context._session.is_reading(number) for context, number in self._copies)

    def wait_until_read(self) -> None:
        for context, number in self._copies:
            context._session.wait_until_read(number)

    def wait(self) -> None:
        for context, number in self._copies:
            context._session.wait_for_copy(number)


class _Sender:
    def __init__(self, like: Any, dtype: Any, context: Context | None) -> None:
        self._like, self._dtype, self._context = like, dtype, context
        self._streams: collections.deque[Any] = collections.deque()

    def send(self, item: Any) -> _Flight:
        hint = type(self._dtype).__module__
        if not self._streams:
            arrays = [first_member(array) for _, array in _structures.arrays_of((item,))]
            if not arrays:
                return _Flight(_structures.replaced((item,), iter(()), True)[0], [])
            framework, self._context = _frameworks.choose(
                self._like, self._context, arrays, -1, lambda: [hint]
            )
            # While one copy fills its first block, the other keeps the link busy.
            self._streams += (framework.new_stream(self._context._device) for _ in range(2))
        self._streams.rotate()
        # By its handle, so no pool takes note of the stream: the arrays are held until they arrive.
        move = Move((item,), self._dtype, stream_handle(self._streams[0]), wrapped=True)
        return _Flight(move.to_device(self._like, self._context, False, hint)[0], move.queued)


class _Passes:
    """Like its source, it has a length, and each loop over it starts anew."""

    def __init__(self, source: Sized, start: Callable[[], Generator[Any, None, None]]) -> None:
        self._source, self._start = source, start
        self._begun: Generator[Any, None, None] | None = None

    def __len__(self) -> int:
        return len(self._source)

    def __next__(self) -> Any:
        self._begun = self._begun or self._start()
        return next(self._begun)

    def __iter__(self) -> Iterator[Any]:
        """It goes on from where `next` has got to."""
        begun, self._begun = self._begun, None
        return begun or self._start()

    def close(self) -> None:
        self._begun = None


def prefetch(
    iterable: Iterable[Any],
    depth: int = 2,
    *,
    like: Any = None,
    dtype: Any = None,
    context: Context | None = None,
) -> Iterator[Any]:
    """Yields `to_device` of each item once it has arrived, while up to `depth` later ones travel.

    The iterable runs on the caller's thread, and may reuse its buffer: it is asked for an item only
    once the last has left its memory. An item that is a list stays one, as a DataLoader's batch
    needs. Leaving the loop waits for the copies under way. Around a container, such as a list or
    a DataLoader, the result has a length, and each loop over it starts anew. `like`, `dtype` and
    `context` are as for `to_device`.

    Raises:
        ValueError: `depth` is less than 1. What the iterable or `to_device` raises for an item
            comes in that item's turn.
    """
    if operator.index(depth) < 1:
        raise ValueError(f"depth must be at least 1, not {depth}")
    all_exist = type(iterable) in (list, tuple)

    def start() -> Generator[Any, None, None]:
        return _prefetch(iter(iterable), depth, all_exist, _Sender(like, dtype, context))

    # An iterator cannot start anew, even if it has a length.
    if isinstance(iterable, Sized) and not isinstance(iterable, Iterator):
        return _Passes(iterable, start)
    return start()


def _prefetch(
    items: Iterator[Any], depth: int, all_exist: bool, sender: _Sender
) -> Generator[Any, None, None]:
    flights: collections.deque[_Flight] = collections.deque()
    end: Exception | None = None
    try:
        while True:
            while end is None and len(flights) <= depth:
                if flights and not all_exist:
                    if len(flights) == 1:
                        flights[0].wait_until_read()  # The caller is about to wait, anyway.
                    elif flights[-1].is_being_read():
                        break
                try:
                    flights.append(sender.send(next(items)))
                except Exception as failure:
                    end = failure
            if not flights:
                break
            flights[0].wait()
            yield flights.popleft().item
    finally:
        for each in flights:
            each.wait()
    if end is not None and not isinstance(end, StopIteration):
        raise end
