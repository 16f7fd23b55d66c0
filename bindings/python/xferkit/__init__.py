"""Moves arrays between host and GPU at the link's rate, and runs functions on them in chunks."""

from . import _core
from ._arrays import Rows, take
from ._context import Context, default_context
from ._copying import copy, to_device, to_host
from ._core import Candidate, Error, Report
from ._declaring import Declared, halo, inout, reduce, whole
from ._mapping import map, tune

__version__ = _core.VERSION

__all__ = [
    "Candidate",
    "Context",
    "Declared",
    "Error",
    "Report",
    "Rows",
    "copy",
    "default_context",
    "halo",
    "inout",
    "map",
    "reduce",
    "take",
    "to_device",
    "to_host",
    "tune",
    "whole",
]
