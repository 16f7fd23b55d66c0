"""A progress bar that appears once work has turned out to be long."""

import sys
import time
from typing import Any

_QUIET_SECONDS = 2


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Progress:
    """`wanted` is the user's `progress`, and `style` goes to tqdm."""

    def __init__(self, wanted: bool | None, **style: Any) -> None:
        self._wanted = wanted
        self._style = style
        self._start = time.monotonic()
        self._bar: Any = None

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_failure: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def show(self, done: int, step: str = "") -> None:
        if self._bar is None:
            if self._wanted is None and time.monotonic() - self._start > _QUIET_SECONDS:
                self._wanted = _is_watched()
            if not self._wanted:
                return
            from tqdm.auto import tqdm

            self._bar = tqdm(initial=done, leave=False, **self._style)
        self._bar.set_postfix_str(step, refresh=False)
        self._bar.update(done - self._bar.n)
