"""What a function can read besides its arrays. If that changes, so may its check's verdict."""

import argparse
import collections
import contextlib
import enum
import functools
import gc
import hashlib
import inspect
import itertools
import marshal
import operator
import os
import sys
import types
from collections.abc import Container, Hashable, Iterable, Mapping
from typing import Any

import numpy as np

from ._bytecode import read_code
from ._fingerprint import LIBRARIES, attributes_of

_NAMESPACES = (types.SimpleNamespace, argparse.Namespace)
_CONTAINERS = (dict, list, tuple, set, frozenset, collections.deque)
_WRAPPERS = (
    types.MethodType,
    staticmethod,
    classmethod,
    property,
    slice,
    functools.partial,
    type(functools.cache(id)),
    operator.methodcaller,
)
_TOLD_BY_TEXT = (
    np.generic,
    np.ufunc,
    np.dtype,
    types.BuiltinFunctionType,
    itertools.count,
    type(os.environ),
)
_TALLIES = frozenset(
    (int, float, list, set, dict, collections.deque, collections.Counter, collections.defaultdict)
)
_OPERATORS = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"
_IMPLIED = (
    "call getattr getattribute getitem setitem setattr missing get len bool iter next reversed "
    "contains enter exit index int float array neg abs lt le gt ge"
)
# Python calls most of these without code that names them.
_ALWAYS_READ = (
    *(f"__{name}__" for name in _IMPLIED.split()),
    *(f"__{side}{name}__" for name in _OPERATORS.split() for side in ("", "r", "i")),
    "forward",
)
_READING_ALL = frozenset(
    ("getattr", "attrgetter", "vars", "__dict__", "__match_args__", "asdict", "astuple")
)
_LAYERS_OWN = ("_modules", "_buffers", "_forward_hooks", "_forward_pre_hooks")
# Beyond these, containers hold data. Only their length counts, and the keys that code names.
_MOST_MEMBERS = 256
_MOST_IN_ALL = 16384


@functools.lru_cache(maxsize=1024)
def _is_users(module: str) -> bool:
    file = attributes_of(sys.modules.get(module)).get("__file__")
    return module == "__main__" or (isinstance(file, str) and not file.startswith(LIBRARIES))


@functools.lru_cache(maxsize=1024)
def _names_read_by(_function: Hashable) -> tuple[set[str], set[str]]:
    """All, and those that are more than a tally. They grow as they are found."""
    return set(_ALWAYS_READ), set(_ALWAYS_READ)


def _is_tally(name: str, value: object, consulted: Container[str]) -> bool:
    return name not in consulted and type(value) in _TALLIES


def _is_store(kind: type) -> bool:
    """Whether a library's class may give out any name's value, as those for configurations do."""
    return any(
        each is Mapping or ("__getattr__" in vars(each) and not _is_users(each.__module__))
        for each in kind.__mro__
    )


def _parameters_of(kind: type) -> set[str]:
    """The attributes in which libraries' classes usually keep what they were made with."""
    names: set[str] = set()
    for base in kind.__mro__:
        made_by = vars(base).get("__init__")
        if type(made_by) is types.FunctionType and not _is_users(base.__module__):
            code = getattr(inspect.unwrap(made_by), "__code__", made_by.__code__)
            names.update(code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount])
    return names | {f"_{name}" for name in names}


class Settings:
    """The numbers, strings, code and kinds of objects that a function can reach: through short
    containers, the layers of models, the attributes that code names, and libraries' settings.
    It leaves out tallies that no code looks at. None of the user's code runs for that."""

    def __init__(self, function: object, identity: Hashable) -> None:
        self._names, self._consulted = _names_read_by(identity)
        known = 0
        while known != len(self._names) + len(self._consulted):
            known = len(self._names) + len(self._consulted)
            parts = self._walk(function)
        self.digest = hashlib.sha256(marshal.dumps(parts, 2)).digest()

    def _walk(self, function: object) -> list[Any]:
        self.objects = [function]
        self._members_left = _MOST_IN_ALL
        self._stores: dict[int, str | None] = {}  # The package of the store that an object is in.
        numbers = {id(function): 0}
        parts: list[Any] = []
        for value in self.objects:  # It grows by their members.
            parts.append(type(value).__name__)
            for member in self._members(value):
                kind = type(member)
                if kind is int or kind is float or kind is str or kind is bool or member is None:
                    parts.append(hash(member) if kind is str else member)
                    continue
                number = numbers.setdefault(id(member), len(numbers))
                parts.append(number)
                if number == len(self.objects):
                    self.objects.append(member)
                    self._stores[id(member)] = self._stores.get(id(value))
        return parts

    def _members(self, value: Any) -> Iterable[object]:
        kind = type(value)
        if kind is tuple:
            return self._contents(value, tuple)
        if kind is types.FunctionType:
            return self._named_by(value)
        if kind is operator.attrgetter:
            self._names.add("attrgetter")
        if kind in _WRAPPERS:
            return gc.get_referents(value)
        if issubclass(kind, _TOLD_BY_TEXT):
            return (getattr(value, "__name__", None) or repr(value),)
        if issubclass(kind, type):
            made_by = [
                vars(each).get("__init__") for each in value.__mro__ if _is_users(each.__module__)
            ]
            return [*made_by, *self._read_from_classes(value)]
        own = attributes_of(value)
        if issubclass(kind, types.ModuleType):
            if _is_users(own.get("__name__", "")):
                return self._read_from(own)
            return [x for x in self._named_in(own) if not callable(x) or _is_store(type(x))]
        found = self._read_from_classes(kind, value)
        if issubclass(kind, _CONTAINERS):
            base = next(each for each in _CONTAINERS if issubclass(kind, each))
            return [*self._contents(value, base), *found]
        if issubclass(kind, enum.Enum):
            return [own.get("_name_"), *found]
        if "_forward_hooks" in own:  # A layer of PyTorch's, whose own code reads any attribute.
            public = [
                each
                for name, each in [*own.items()]
                if name[0] != "_"
                and not (name in self._names and _is_tally(name, each, self._consulted))
            ]
            inner = [each for name in _LAYERS_OWN for _, each in [*own[name].items()]]
            return [getattr(value, "training", None), *public, *inner, *found]
        if found or issubclass(kind, _NAMESPACES) or _is_users(kind.__module__):
            return [*self._read_from(own), *found, *self._read_by_library(value, own)]
        if not own or hasattr(kind, "__cuda_array_interface__"):
            return ()
        return [own.get("__wrapped__"), *self._named_in(own), *self._read_by_library(value, own)]

    def _read_by_library(self, value: object, own: Mapping[str, Any]) -> list[object]:
        """A library's code is too large to follow, so this goes by how such classes are written."""
        package = str(type(value).__module__).partition(".")[0]
        if _is_store(type(value)):
            self._stores[id(value)] = package
        if self._stores.get(id(value)) == package:  # Its values may lie in its package's objects.
            return self._contents({**own}, dict)
        return [own.get(name) for name in sorted(own.keys() & _parameters_of(type(value)))]

    def _named_in(self, space: Mapping[str, Any]) -> list[object]:
        return [space.get(name) for name in sorted(space.keys() & self._consulted)]

    def _contents(self, value: Any, base: Any) -> list[object]:
        if base.__len__(value) > min(_MOST_MEMBERS, self._members_left):
            keys = self._consulted if base is dict else ()
            named = sorted(name for name in keys if dict.__contains__(value, name))
            return [base.__len__(value), *named, *(dict.get(value, name) for name in named)]
        self._members_left -= base.__len__(value) + 8
        return [*base.__iter__(value), *(dict.values(value) if base is dict else ())]

    def _read_from(self, space: Mapping[str, Any]) -> list[object]:
        reads_all = not _READING_ALL.isdisjoint(self._names)
        return [
            each
            for name, each in [*space.items()]
            if (name in self._names and not _is_tally(name, each, self._consulted))
            or (reads_all and not name.startswith("__"))
        ]

    def _read_from_classes(self, kind: type, instance: object = None) -> list[object]:
        found = []
        for base in kind.__mro__:
            for each in self._read_from(vars(base)) if _is_users(base.__module__) else ():
                if type(each) is not types.MemberDescriptorType or instance is None:
                    found.append(each)
                    continue
                with contextlib.suppress(AttributeError):  # The slot is empty.
                    found += self._read_from({each.__name__: each.__get__(instance)})
        return found

    def _named_by(self, function: types.FunctionType) -> list[object]:
        code = read_code(function.__code__)
        found: list[object] = [code.digest, function.__defaults__, function.__kwdefaults__]
        named = []
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        for name, cell in cells:
            with contextlib.suppress(ValueError):  # It is empty.
                named.append((name, cell.cell_contents))
        if not function.__code__.co_filename.startswith(LIBRARIES):
            self._names.update(code.attributes, code.quoted, _READING_ALL & code.consulted)
            self._consulted.update(code.consulted, code.quoted)
            if function.__name__ == "__init__":  # A library's code may read what it sets.
                self._names.update(code.assigned_attributes)
                self._consulted.update(code.assigned_attributes)
            named += [(name, function.__globals__.get(name)) for name in code.globals]
            found += map(sys.modules.get, code.imports)
            found += self._read_from(vars(function))
            if "getenv" in code.consulted:
                found.append(os.environ)
        return found + [each for name, each in named if not _is_tally(name, each, code.consulted)]
