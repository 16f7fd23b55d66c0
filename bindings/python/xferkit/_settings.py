"""What a function can read besides its arrays. If that changes, so may its check's verdict."""

import argparse
import collections
import contextlib
import enum
import functools
import gc
import hashlib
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
from ._fingerprint import attributes_of
from ._libraries import is_users, is_users_file, library_part, package_of

_NAMESPACES = (types.SimpleNamespace, argparse.Namespace)
_PLAIN = frozenset((int, float, bool, str, type(None)))
_CONTAINERS = (dict, list, tuple, set, frozenset, collections.deque)
_BASES = {each: each for each in _CONTAINERS} | dict.fromkeys(
    (collections.defaultdict, collections.OrderedDict), dict
)
_WRAPPERS = (
    types.MethodType,
    types.MappingProxyType,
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
_MOST_IN_A_STORE = 2048
_MOST_IN_ALL = 16384


@functools.lru_cache(maxsize=1024)
def _names_read_by(_function: Hashable) -> tuple[set[str], set[str]]:
    """All, and those that are more than a tally. They grow as they are found."""
    return set(_ALWAYS_READ), set(_ALWAYS_READ)


def _is_tally(name: str, value: object, consulted: Container[str]) -> bool:
    return name not in consulted and type(value) in _TALLIES


def _methods_of(kind: type) -> list[object]:
    """The user's, for when a library may call them. What `__init__` sets may be only a tally."""
    members = [x for base in kind.__mro__ if is_users(base.__module__) for x in vars(base).items()]
    return [x for name, x in members if type(x) is types.FunctionType and name != "__init__"]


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
        self._attributes = self._names & self._consulted
        numbers = {id(function): 0}
        parts: list[Any] = []
        for value in self.objects:  # It grows by their members.
            parts.append(type(value).__name__)
            for member in self._members(value):
                kind = type(member)
                if kind in _PLAIN:
                    parts.append(hash(member) if kind is str else member)
                    continue
                number = numbers.setdefault(id(member), len(numbers))
                parts.append(number)
                if number == len(self.objects):
                    self.objects.append(member)
        return parts

    def _members(self, value: Any) -> Iterable[object]:
        kind = type(value)
        if kind is tuple:
            return self._counted_contents(value, tuple)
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
                vars(each).get("__init__") for each in value.__mro__ if is_users(each.__module__)
            ]
            return [value.__qualname__, *made_by, *self._read_from_classes(value)]
        own = attributes_of(value)
        if issubclass(kind, types.ModuleType):
            if is_users(own.get("__name__", "")):
                return self._read_from(own)
            named = [own.get(name) for name in sorted(own.keys() & self._attributes)]
            return [x for x in named if not callable(x) or library_part(type(x)).is_store]
        found = self._read_from_classes(kind, value)
        if issubclass(kind, _CONTAINERS):
            base = next(each for each in _CONTAINERS if issubclass(kind, each))
            return [*self._counted_contents(value, base), *found]
        if issubclass(kind, enum.Enum):
            return [own.get("_name_"), *found]
        if "_forward_hooks" in own:  # A layer of PyTorch's, whose own code reads any attribute.
            settings = [
                each
                for name, each in [*own.items()]
                if (name[0] != "_" or name in self._names) and not self._is_named_tally(name, each)
            ]
            inner = [each for name in _LAYERS_OWN for _, each in [*own[name].items()]]
            return [getattr(value, "training", None), *settings, *inner, *found]
        if found or issubclass(kind, _NAMESPACES) or is_users(kind.__module__):
            found += self._read_from(own)
        return [own.get("__wrapped__"), *found, *self._read_by_libraries(value, own)]

    def _is_named_tally(self, name: str, value: object) -> bool:
        return name in self._names and _is_tally(name, value, self._consulted)

    def _read_by_libraries(self, value: object, own: Mapping[str, Any]) -> list[object]:
        part = library_part(type(value))
        own = {name: x for name, x in [*own.items()] if not self._is_named_tally(name, x)}
        found = part.settings(value, own, self._attributes)
        if found:
            found = self._unpack(found, package_of(type(value)) if part.is_store else None)
        if part.is_store:  # Its values may stand for variables.
            found.append(os.environ)
        return [*found, *_methods_of(type(value))] if part.calls_back else found

    def _unpack(self, members: list[Any], package: str | None) -> list[object]:
        """What a library holds in containers and in that package's objects. A configuration may
        have thousands of them, so this is the quick way through."""
        plain, seen = [], set()
        others: list[object] = []
        most = _MOST_IN_A_STORE if package else _MOST_MEMBERS
        for each in members:  # It grows.
            kind = type(each)
            if kind in _PLAIN:
                plain.append(each)
            elif id(each) not in seen:
                seen.add(id(each))
                if kind in _BASES:
                    members += self._contents(each, _BASES[kind], most) if each else ()
                elif package_of(kind) == package:
                    members += gc.get_referents(each)
                else:
                    others += each, *_methods_of(kind)
        return [hash(marshal.dumps(plain, 2)), *others]

    def _contents(self, value: Any, base: Any, most: int) -> list[object]:
        if base.__len__(value) <= most:
            return [*base.__iter__(value), *(dict.values(value) if base is dict else ())]
        keys = self._attributes if base is dict else ()
        named = sorted(name for name in keys if dict.__contains__(value, name))
        return [base.__len__(value), *named, *(dict.get(value, name) for name in named)]

    def _counted_contents(self, value: Any, base: Any) -> list[object]:
        most = min(_MOST_MEMBERS, self._members_left)
        if base.__len__(value) <= most:
            self._members_left -= base.__len__(value) + 8
        return self._contents(value, base, most)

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
            for each in self._read_from(vars(base)) if is_users(base.__module__) else ():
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
        if is_users_file(function.__code__.co_filename):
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
