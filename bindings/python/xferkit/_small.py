"""A `map` of small arrays is an upload, one call and a download.

Nothing could overlap there, and declaring a job would take longer than running it.
"""

import functools
import types
from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from . import _calling, _core, _dtypes, _frameworks, _structures
from ._arrays import describe, describe_written
from ._context import Context
from ._fingerprint import Fingerprint, attributes_of

_MOST_BYTES = 1 << 20

checked: set[Hashable] = set()
"""The code of the functions that have passed their checks, which a first call must."""


def identify(function: Any, out: object) -> tuple[str, Hashable]:
    """A function's name, and its entry in `checked`."""
    inner = function
    while inner is not None:
        function = inner.__func__ if type(inner) is types.MethodType else inner
        is_partial = isinstance(function, functools.partial)
        inner = function.func if is_partial else attributes_of(function).get("__wrapped__")
    try:
        name, code = function.__name__, getattr(function, "__code__", None)
    except Exception:  # Its `__getattr__` may raise anything.
        name, code = None, None
    kind = type(function)  # By its name, since a class can keep a model alive.
    name = name or kind.__name__
    return name, (code or (kind.__module__, kind.__qualname__, name), out is None)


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
    parts: list[_core.Array] = []
    forms: list[_calling.Form] = []
    rows, nbytes, device = None, 0, -1
    for each in arrays:
        if type(each) is not np.ndarray and _frameworks.of(each) is None:
            return None
        part = describe(each) if len(parts) < len(inputs) else describe_written(each)
        shape, dtype = part.shape, part.dtype
        if not shape or rows not in (None, shape[0]) or not _dtypes.is_native(dtype):
            return None
        rows = shape[0]
        nbytes += part.nbytes
        if part.device > device:
            device = part.device
        parts.append(part)
        forms.append((shape, None, dtype))
    if not rows or nbytes > _MOST_BYTES:
        return None
    if out is not None:
        target = parts.pop()
        if not target.writable or any(map(target.is_same, parts)):
            return None

    framework, context = _frameworks.choose(
        like, context, arrays, device, lambda: Fingerprint(function).modules
    )
    chunks = []
    sides: list[_core.Array] = []
    for part, form in zip(parts, forms, strict=False):
        chunks.append(framework.empty(*form, context))
        sides += part, framework.describe_new(chunks[-1], None)
    context._session.send(sides)
    if out is not None:
        chunks.append(framework.empty(*forms[-1], context))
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
    for each in _calling.checked_results(name, framework, found, rows):
        form = each.shape, None, each.dtype
        made.append(_calling.new_result(inputs[0], parts[0].device >= 0, form, framework, context))
        sides += each, describe(made[-1])
    context._session.copy(sides)
    return made[0] if is_one else _structures.replaced((result,), iter(made))[0]
