"""A thread that lets go of the arrays of queued copies as they end."""

import contextlib
import os
import threading
import time

from . import _core
from ._errors import Error

_PAUSE_SECONDS = 0.002


class _Watcher:
    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._busy: set[_core.Session] = set()
        self._wanted = threading.Event()
        self._unstarted = [threading.Thread(target=self._watch, name="xferkit", daemon=True)]

    def add(self, session: _core.Session) -> None:
        self._busy.add(session)
        if not self._wanted.is_set():
            self._wanted.set()
            # Another thread has started it, or the interpreter is ending and allows no more.
            with contextlib.suppress(IndexError, RuntimeError):
                self._unstarted.pop().start()

    def _watch(self) -> None:
        while self._wanted.wait():
            time.sleep(_PAUSE_SECONDS)
            self._wanted.clear()
            self._look()

    def _look(self) -> None:
        for session in list(self._busy):
            self._busy.discard(session)  # First, so that a copy that is queued meanwhile counts.
            # The context's next call meets the same failure, and reports it.
            with contextlib.suppress(Error, ValueError):
                if session.release_ended():
                    self.add(session)


_watcher = _Watcher()
os.register_at_fork(after_in_child=_watcher.reset)
watch = _watcher.add


def finish(session: _core.Session) -> None:
    if session.release_ended():
        session.synchronize()
