"""Contexts, and the one that each GPU gets by default."""

import atexit
import os
import weakref
from typing import Literal

from . import _core


class Context:
    """One device, with the streams, threads, staging memory and decisions that calls share.

    `device` is CUDA's number for a GPU, None for the current one, or "host" for a simulated device
    that needs no GPU. `threads` includes the caller's, and the limits are in bytes; what is left
    out comes from the XFERKIT_ variables. An empty `cache_dir` stores no decisions.

    Threads may share a context; their calls take turns.
    """

    def __init__(
        self,
        device: int | Literal["host"] | None = None,
        *,
        threads: int | None = None,
        pinned_limit: int | None = None,
        device_limit: int | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
    ) -> None:
        if isinstance(device, str) and device != "host":
            raise ValueError(f'a device is the number of a GPU or "host", not {device!r}')
        counts = {"threads": threads, "pinned_limit": pinned_limit, "device_limit": device_limit}
        for name, count in counts.items():
            if isinstance(count, float):
                raise TypeError(f"{name} is an integer, not {count!r}")
            if count is not None and count < 1:
                raise ValueError(f"{name} must be at least 1, not {count}")
        self._session = _core.Session(
            device == "host",
            None if isinstance(device, str) else device,
            threads or 0,
            pinned_limit or 0,
            device_limit or 0,
            None if cache_dir is None else os.fspath(cache_dir),
        )
        _live.add(self)

    def synchronize(self) -> None:
        """Waits for every copy that was given a stream, and raises what went wrong in them."""
        self._session.synchronize()

    def held(self, kind: Literal["pinned", "device"]) -> int:
        """The bytes of staging memory that the context holds now."""
        if kind not in ("pinned", "device"):
            raise ValueError(f'the kind is "pinned" or "device", not {kind!r}')
        return self._session.held(kind == "pinned")

    def release_memory(self) -> None:
        """Frees that memory, which waits for all work on the card."""
        self._session.release_memory()

    def __repr__(self) -> str:
        return f"<xferkit.Context on {self._session.name}>"


_live: weakref.WeakSet[Context] = weakref.WeakSet()
_defaults: dict[int, Context] = {}


def default_context(device: int | None = None) -> Context:
    """The context of calls that name none: one for each GPU, by default the current one."""
    if device is None or device < 0:
        device = _core.current_device()
    return _defaults.get(device) or _defaults.setdefault(device, Context(device))


def context_for(given: Context | None, device: int) -> Context:
    """The context of a call whose arrays are on `device`, or -1 if none is on a GPU."""
    if given is None:
        return _defaults.get(device) or default_context(device)
    if not isinstance(given, Context):
        raise TypeError(f"context is an xferkit.Context, not {given!r}")
    return given


@atexit.register
def _finish_copies() -> None:
    # The frameworks free their memory as the interpreter ends, whoever holds their arrays.
    for context in list(_live):
        if context._session.has_work_in_flight:
            context.synchronize()


os.register_at_fork(after_in_child=_live.clear)
