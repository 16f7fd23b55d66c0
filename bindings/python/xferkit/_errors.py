"""The exception that is xferkit's own."""

from . import _core


class Error(RuntimeError):
    """A failure of the device or the engine."""

    __module__ = "xferkit"

    code: str
    """The kind of failure, such as "no_device" or "out_of_memory"."""


_core.raise_errors_as(Error)
