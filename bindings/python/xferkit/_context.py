"""Contexts, and the one that each GPU gets by default."""

import os
import weakref
from typing import Literal

from . import _core, _queued


class Context:
    """One device, with the streams, threads, staging memory and decisions that calls share.

    Threads may share a context. Their copies run side by side, and their maps take turns. Dropping
    it waits for its queued copies. A limit that is left out comes from the `XFERKIT_` variables.

    Args:
        device: CUDA's number for a GPU, None for the current one, or "host" for a simulated device
            that needs no GPU.
        threads: How many copy the bytes, with the caller's.
        pinned_limit: The most bytes of pinned memory that it takes.
        device_limit: The same on the GPU. The frameworks' arrays do not count.
        pageable_limit: The most bytes of dropped results that it keeps for reuse. By default that
            is an eighth of the host's memory.
        cache_dir: Where decisions are stored. An empty one stores none.

    Raises:
        Error: There is no such GPU, which the code "no_device" says.
    """

    def __init__(
        self,
        device: int | Literal["host"] | None = None,
        *,
        threads: int | None = None,
        pinned_limit: int | None = None,
        device_limit: int | None = None,
        pageable_limit: int | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
    ) -> None:
        if isinstance(device, str) and device != "host":
            raise ValueError(f'a device is the number of a GPU or "host", not {device!r}')
        counts = {
            "threads": threads,
            "pinned_limit": pinned_limit,
            "device_limit": device_limit,
            "pageable_limit": pageable_limit,
        }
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
            pageable_limit or 0,
            None if cache_dir is None else os.fspath(cache_dir),
        )
        self._device = self._session.device
        # Also at exit, when the frameworks free their memory whoever holds their arrays.
        weakref.finalize(self, _queued.finish, self._session)

    def synchronize(self) -> None:
        """Waits for every copy that was given a stream, and raises what went wrong in them."""
        self._session.synchronize()

    def held(self, kind: Literal["pinned", "device", "pageable"]) -> int:
        """The bytes that the context holds now: for staging, or as "pageable" for new results."""
        if kind == "pageable":
            return self._session.idle_result_bytes
        if kind not in ("pinned", "device"):
            raise ValueError(f'the kind is "pinned", "device" or "pageable", not {kind!r}')
        return self._session.held(kind == "pinned")

    def release_memory(self) -> None:
        """Frees that memory, which waits for all work on the card."""
        self._session.release_memory()

    def __repr__(self) -> str:
        return f"<xferkit.Context on {self._session.name}>"


_defaults: dict[int, Context] = {}


def default_context(device: int | None = None) -> Context:
    """The context of calls that name none: one for each GPU, by default the current one.

    It is made on first use, which raises `Error` if there is no such GPU, and lives until the
    process ends.
    """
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
