"""Moves arrays between host and GPU at the link's rate, and runs functions on them in chunks."""

from . import _core
from ._arrays import Rows, take
from ._context import Context, default_context
from ._copying import copy, to_device, to_host
from ._declaring import Declared, halo, inout, reduce, state, whole
from ._errors import Error
from ._keeping import Kept, keep
from ._mapping import map, tune
from ._pinning import pin
from ._prefetching import prefetch
from ._report import Candidate, Report

__version__ = _core.VERSION

__all__ = [
    "Candidate",
    "Context",
    "Declared",
    "Error",
    "Kept",
    "Report",
    "Rows",
    "copy",
    "default_context",
    "halo",
    "inout",
    "keep",
    "map",
    "pin",
    "prefetch",
    "reduce",
    "state",
    "take",
    "to_device",
    "to_host",
    "tune",
    "whole",
]
