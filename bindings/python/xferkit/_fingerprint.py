"""What tells one function from another, in this process and the next."""

import contextlib
import functools
import hashlib
import inspect
import site
import sysconfig
import types
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np

from ._bytecode import read_code

LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
_CONSTANTS = (bool, int, float, complex, str, type(None), np.generic, np.dtype, np.ufunc)
# Where wrappers and the frameworks' kernels and layers keep their code.
_INNER = ("__wrapped__", "__func__", "py_func", "fn", "forward", "code", "operation", "preamble")


def attributes_of(value: object) -> Mapping[str, Any]:
    """Its `__dict__`, without waking a proxy or a module that loads lazily."""
    try:
        own: Mapping[str, Any] = object.__getattribute__(value, "__dict__")
    except AttributeError:
        return {}
    return own


class Fingerprint:
    """Covers a function's code, the user's functions and methods that it calls, and the numbers
    and strings that those name and do not assign. It leaves out arrays, lists and dictionaries."""

    def __init__(self, function: object) -> None:
        self.modules: list[str] = []
        """The packages that it names."""
        self.objects: list[tuple[weakref.ref[Any], bool]] = []
        """For this process: the models and kernels that it calls, and which are training."""
        self._parts: list[str] = []
        self._seen: dict[int, object] = {}
        self._add(function)

    def digest(self, *more: str) -> str:
        return hashlib.sha256(repr((self._parts, more)).encode()).hexdigest()[:16]

    def _add(self, value: Any, names: tuple[str, ...] = ()) -> None:
        """`names` are the attributes that may be taken from it."""
        if issubclass(type(value), _CONSTANTS):
            self._parts.append(repr(value))
        elif issubclass(type(value), types.ModuleType):
            self._add_module(attributes_of(value), names)
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            # A proxy may refuse any question.
            with contextlib.suppress(LookupError, ReferenceError, RuntimeError, TypeError):
                self._add_new(value, names)

    def _add_new(self, value: Any, names: tuple[str, ...]) -> None:
        if isinstance(value, tuple):
            for each in value:
                self._add(each)
        elif isinstance(value, types.FunctionType):
            self._add_function(value)
        elif isinstance(value, functools.partial):
            self._add((value.func, value.args, tuple(value.keywords.items())))
        elif isinstance(value, types.MethodType):
            self._add(value.__func__)
            self._note(value.__self__)
            self._add_members(value.__self__, (value.__name__,))
        elif callable(value) or hasattr(type(value), "__getitem__"):
            self._add_object(value)
            self._add_members(value, ("__call__", "forward", *names))
        else:
            self._add_members(value, names)

    def _add_module(self, module: Mapping[str, Any], names: tuple[str, ...]) -> None:
        self.modules.append(module.get("__name__", "").partition(".")[0])
        if not (module.get("__file__") or LIBRARIES[0]).startswith(LIBRARIES):
            for name in filter(module.__contains__, names):
                self._add(module[name], tuple(each for each in names if each != name))

    def _add_function(self, function: types.FunctionType) -> None:
        code = function.__code__
        read = read_code(code)
        attributes, assigned = read.unassigned_attributes, read.assigned
        self._parts.append(read.digest)
        self._add((function.__defaults__, tuple((function.__kwdefaults__ or {}).values())))
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with contextlib.suppress(ValueError):  # The cell is empty.
                if name not in assigned:
                    self._add(cell.cell_contents, attributes)
        # A library's own helpers would take long to follow.
        if not code.co_filename.startswith(LIBRARIES):
            for name in read.globals:
                if name in function.__globals__ and name not in assigned:
                    self._add(function.__globals__[name], attributes)

    def _add_members(self, value: object, names: tuple[str, ...]) -> None:
        wanted = list(names)
        assigned: set[str] = set()
        constants = {}
        for name in wanted:  # It grows by what the methods take from the object.
            member = inspect.getattr_static(value, name, None)
            member = getattr(member, "fget", None) if isinstance(member, property) else member
            member = member.__func__ if isinstance(member, staticmethod | classmethod) else member
            if isinstance(member, _CONSTANTS):
                constants[name] = member
            elif isinstance(member, types.FunctionType):
                if member.__code__.co_filename.startswith(LIBRARIES):
                    continue
                self._add(member)
                code = read_code(member.__code__)
                wanted += [each for each in code.unassigned_attributes if each not in wanted]
                assigned.update(code.assigned_attributes)
        self._parts += [repr(each) for each in constants.items() if each[0] not in assigned]

    def _note(self, value: object) -> None:
        if callable(value):
            with contextlib.suppress(TypeError):  # It cannot be referred to, or hashed.
                reference = weakref.ref(value)
                hash(reference)
                self.objects.append((reference, getattr(value, "training", None) is True))

    def _add_object(self, value: Any) -> None:
        self._note(value)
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
