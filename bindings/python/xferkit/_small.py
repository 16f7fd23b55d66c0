"""A `map` of small arrays is an upload, one call and a download.

Nothing could overlap there, and declaring a job would take longer than running it.
"""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from . import _calling, _core, _dtypes, _frameworks, _structures
from ._arrays import describe, describe_written
from ._context import Context
from ._fingerprint import Fingerprint

_MOST_BYTES = 1 << 20

checked: set[Hashable] = set()
"""The code of the functions that have passed their checks, which a first call must."""


def identify(function: Any, out: object) -> tuple[str, Hashable]:
    """A function's name, and its entry in `checked`."""
    inner = function
    while inner is not None:
        function = inner
        is_partial = isinstance(function, functools.partial)
        inner = function.func if is_partial else getattr(function, "__wrapped__", None)
    name = getattr(function, "__name__", None) or type(function).__name__
    return name, (getattr(function, "__code__", None) or type(function), out is None)


def try_map(
    function: Callable[..., object],
    inputs: Sequence[Any],
    out: Any,
    like: object,
    context: Context | None,
) -> Any:
    """Gives None, and has written nothing, unless the arrays are small, plain and fit together,
    and the function has memory for all their rows."""
    name, code = identify(function, out)
    if code not in checked or not inputs:
        return None
    arrays = inputs if out is None else (*inputs, out)
    for each in arrays:
        if type(each) is not np.ndarray and _frameworks.of(each) is None:
            return None
    parts = [describe(each) for each in inputs]
    if out is not None:
        target = describe_written(out)
        if not target.writable or target.address in [each.address for each in parts]:
            return None
        parts.append(target)
    rows = parts[0].shape[:1]
    nbytes, device = 0, -1
    forms = []
    for part in parts:
        shape, dtype = part.shape, part.dtype
        if shape[:1] != rows or _dtypes.native(dtype) is not dtype:
            return None
        nbytes += part.nbytes
        device = max(device, part.device)
        forms.append((shape, None, dtype))
    if not (rows and 0 < nbytes <= _MOST_BYTES):
        return None

    framework, context = _frameworks.choose(
        like, context, arrays, device, lambda: Fingerprint(function).modules
    )
    chunks = [framework.empty(*form, context) for form in forms]
    sides: list[_core.Array] = []
    for i in range(len(inputs)):
        sides += parts[i], framework.describe(chunks[i], None)
    context._session.copy(sides)
    if context._device < 0:
        _calling.protect(chunks[: len(inputs)])
    try:
        with framework.calling(context, False):
            result = function(*chunks)
    except framework.OUT_OF_MEMORY:
        checked.discard(code)
        return None
    if out is not None:
        _calling.refuse_new_arrays(name, framework, result, chunks)
        context._session.copy([framework.describe(chunks[-1], None), target])
        return out

    is_one = isinstance(result, framework.ARRAY)
    found = _structures.arrays_of((result,))
    made, sides = [], []
    for each in _calling.checked_results(name, framework, found, rows[0]):
        form = each.shape, None, each.dtype
        made.append(_calling.new_result(inputs[0], parts[0].device >= 0, form, framework, context))
        sides += each, describe(made[-1])
    context._session.copy(sides)
    return made[0] if is_one else _structures.replaced((result,), iter(made))[0]
