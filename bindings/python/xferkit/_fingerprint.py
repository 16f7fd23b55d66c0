"""What tells one function from another, in this process and the next."""

import contextlib
import dis
import functools
import hashlib
import site
import sysconfig
import types
from typing import Any, NamedTuple

import numpy as np

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_CONSTANTS = (bool, int, float, complex, str, type(None), np.generic, np.dtype, np.ufunc)
# Where wrappers and the frameworks' kernels and layers keep their code.
_INNER = ("__wrapped__", "__func__", "py_func", "fn", "forward", "code", "operation", "preamble")


def _constant_text(value: object) -> str:
    if isinstance(value, types.CodeType):
        return _read_code(value).digest
    # The order of a set differs from process to process.
    return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)


class _Code(NamedTuple):
    digest: str
    """It ignores line numbers."""
    globals: tuple[str, ...]
    attributes: tuple[str, ...]
    assigned: tuple[str, ...]


def _names(code: types.CodeType, *operations: str) -> tuple[str, ...]:
    names = {each.argval for each in dis.get_instructions(code) if each.opname in operations}
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            names.update(_names(inner, *operations))
    return tuple(sorted(names))


@functools.lru_cache(maxsize=1024)
def _read_code(code: types.CodeType) -> _Code:
    text = repr((code.co_code, code.co_names, [_constant_text(each) for each in code.co_consts]))
    return _Code(
        hashlib.sha256(text.encode()).hexdigest(),
        _names(code, "LOAD_GLOBAL"),
        _names(code, "LOAD_ATTR", "LOAD_METHOD"),
        _names(code, "STORE_GLOBAL", "STORE_DEREF"),
    )


class Fingerprint:
    """Covers a function's code, the user's functions that it calls, and the numbers and strings
    that those name. It leaves out arrays and other things that can change in place."""

    def __init__(self, function: object) -> None:
        self.modules: list[str] = []
        """The packages that it names."""
        self._parts: list[str] = []
        self._seen: dict[int, object] = {}
        self._add(function)

    def digest(self, *more: str) -> str:
        return hashlib.sha256(repr((self._parts, more)).encode()).hexdigest()[:16]

    def _add(self, value: Any, names: tuple[str, ...] = ()) -> None:
        """`names` are the attributes that may be taken from it."""
        if isinstance(value, _CONSTANTS):
            self._parts.append(repr(value))
        elif isinstance(value, types.ModuleType):
            self._add_module(value, names)
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            if isinstance(value, tuple):
                for each in value:
                    self._add(each)
            elif isinstance(value, types.FunctionType):
                self._add_function(value)
            elif isinstance(value, functools.partial):
                self._add((value.func, value.args, tuple(value.keywords.items())))
            elif callable(value) or hasattr(type(value), "__getitem__"):
                self._add_object(value)

    def _add_module(self, module: types.ModuleType, names: tuple[str, ...]) -> None:
        self.modules.append(module.__name__.partition(".")[0])
        if not (vars(module).get("__file__") or _LIBRARIES[0]).startswith(_LIBRARIES):
            for name in filter(vars(module).__contains__, names):
                self._add(vars(module)[name], tuple(each for each in names if each != name))

    def _add_function(self, function: types.FunctionType) -> None:
        code = function.__code__
        digest, global_names, attributes, assigned = _read_code(code)
        self._parts.append(digest)
        self._add((function.__defaults__, tuple((function.__kwdefaults__ or {}).values())))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # The cell is empty.
                if name not in assigned:
                    self._add(cell.cell_contents, attributes)
        # A library's own helpers would take long to follow.
        if not code.co_filename.startswith(_LIBRARIES):
            for name in global_names:
                if name in function.__globals__ and name not in assigned:
                    self._add(function.__globals__[name], attributes)

    def _add_object(self, value: Any) -> None:
        kind = value if isinstance(value, type) else type(value)
        self.modules.append(kind.__module__.partition(".")[0])
        self._parts.append(kind.__qualname__)
        for name in _INNER:
            if hasattr(kind, name) or name in getattr(value, "__dict__", ()):
                inner = getattr(value, name, None)
                if callable(inner) or isinstance(inner, str):
                    self._add(inner)
        if isinstance(kind.__call__, types.FunctionType):
            self._add(kind.__call__)
