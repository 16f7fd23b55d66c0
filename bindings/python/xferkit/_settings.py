"""What a function can read besides its arrays. If that changes, so may its check's verdict."""

import argparse
import contextlib
import functools
import hashlib
import sys
import types
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, cast

import numpy as np

from ._fingerprint import LIBRARIES, read_code

_PLAIN = frozenset((bool, int, float, str, type(None)))
_NAMESPACES = (types.SimpleNamespace, argparse.Namespace)
_ALWAYS_READ = ("__call__", "__getitem__", "__wrapped__", "forward")
_MOST_MEMBERS = 256
"""A longer container holds data."""
_MOST_OBJECTS = 8192


def _is_users_module(module: object) -> bool:
    file = getattr(module, "__dict__", {}).get("__file__")
    return isinstance(file, str) and not file.startswith(LIBRARIES)


@functools.lru_cache(maxsize=1024)
def _users_classes(kind: Any) -> list[Mapping[str, Any]]:
    def is_users(name: str) -> bool:
        return name == "__main__" or _is_users_module(sys.modules.get(name))

    return [vars(each) for each in kind.__mro__ if is_users(each.__module__)]


@functools.lru_cache(maxsize=1024)
def _attributes_read_by(_function: object) -> set[str]:
    """It grows as they are found."""
    return set(_ALWAYS_READ)


class Settings:
    """The numbers, strings, code and kinds of objects that a function can reach: through short
    containers, the layers of models, and those attributes of the user's objects that code names."""

    def __init__(self, function: object, identity: object) -> None:
        self._names = _attributes_read_by(identity)
        known = 0
        while known != len(self._names):
            known = len(self._names)
            parts = self._walk(function)
        self.digest = hashlib.sha256(repr(parts).encode()).digest()

    def _walk(self, function: object) -> list[object]:
        self.objects = [function]
        seen = {id(function)}
        parts: list[object] = []
        for value in self.objects:  # It grows by their members.
            parts.append(type(value).__name__)
            for member in self._members(value):
                if type(member) in _PLAIN or isinstance(member, np.generic):
                    parts.append(member)
                elif id(member) not in seen and len(seen) < _MOST_OBJECTS:
                    seen.add(id(member))
                    self.objects.append(member)
        return parts

    def _members(self, value: Any) -> Iterable[object]:
        kind: type = type(value)
        if kind is types.FunctionType:
            return self._named_by(value)
        if kind is types.MethodType:
            return value.__func__, value.__self__
        if kind in (staticmethod, classmethod, property):
            return (value.fget if kind is property else value.__func__,)
        if kind is functools.partial:
            return value.func, value.args, value.keywords
        if kind in (types.BuiltinFunctionType, np.ufunc):
            return (value.__name__,)
        if issubclass(kind, dict | list | tuple):
            members = dict.values(value) if issubclass(kind, dict) else value
            return list(members) if len(members) <= _MOST_MEMBERS else ()
        if issubclass(kind, type):
            return self._read_from(_users_classes(value))
        if kind is types.ModuleType:
            return self._read_from([vars(value)] if _is_users_module(value) else [])
        classes = _users_classes(cast(Hashable, kind))
        own = getattr(value, "__dict__", {})
        if hasattr(kind, "named_modules"):  # A layer. Its other attributes are weights and hooks.
            public = [each for name, each in own.items() if name[0] != "_"]
            return [*public, *own.get("_modules", {}).values(), *self._read_from(classes)]
        if not classes and not issubclass(kind, _NAMESPACES):
            return (own.get("__wrapped__"),)
        return [
            getattr(value, each.__name__, None)
            if isinstance(each, types.MemberDescriptorType)
            else each
            for each in self._read_from([own, *classes])
        ]

    def _read_from(self, spaces: list[Mapping[str, Any]]) -> list[object]:
        return [each for space in spaces for name, each in [*space.items()] if name in self._names]

    def _named_by(self, function: types.FunctionType) -> list[object]:
        code = read_code(function.__code__)
        found: list[object] = [code.digest, function.__defaults__, function.__kwdefaults__]
        for cell in function.__closure__ or ():
            with contextlib.suppress(ValueError):  # It is empty.
                found.append(cell.cell_contents)
        if not function.__code__.co_filename.startswith(LIBRARIES):
            self._names.update(code.attributes, code.assigned_attributes)
            found += map(function.__globals__.get, code.globals)
        return found
