"""Arrays within tuples, lists, mappings and dataclasses, nested at will."""

import argparse
import array
import collections
import contextlib
import copy
import dataclasses
import functools
import types
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from ._arrays import Rows

Path = tuple[object, ...]

_PROTOCOLS = ("__dlpack__", "__cuda_array_interface__", "__array__", "__array_interface__")
_SEQUENCES = (tuple, list, collections.deque, collections.UserList)
_CHANGING = (dict, list, collections.deque, collections.UserDict, collections.UserList)
_NAMESPACES = (types.SimpleNamespace, argparse.Namespace)
_PLAIN = frozenset((bool, int, float, str, type(None)))
_BUFFERS = (np.ndarray, Rows, bytearray, memoryview, array.array)


class _Field(str):
    """The key of a dataclass's or a named tuple's member."""


class _Containers(dict[type, bool]):
    def __missing__(self, kind: type) -> bool:
        holds = issubclass(kind, (*_SEQUENCES, Mapping, *_NAMESPACES)) or (
            dataclasses.is_dataclass(kind)
            and not issubclass(kind, _BUFFERS)
            and not any(hasattr(kind, name) for name in _PROTOCOLS)
        )
        return self.setdefault(kind, holds)


_is_container = _Containers()


def is_structure(value: object) -> bool:
    """For a whole argument, where a list is one array in pieces."""
    return _is_container[type(value)] and not isinstance(value, list)


@functools.lru_cache(maxsize=256)
def _is_array_type(kind: type) -> bool:
    has_protocol = any(hasattr(kind, name) for name in _PROTOCOLS)
    return issubclass(kind, _BUFFERS) or (has_protocol and not issubclass(kind, np.generic))


def _is_array(value: Any) -> bool:
    kind: type = type(value)
    if _is_array_type(kind):
        return True
    if kind in _PLAIN or issubclass(kind, np.generic | type):
        return False
    try:
        return any(getattr(value, name, None) is not None for name in _PROTOCOLS)
    except Exception:  # A configuration's `__getattr__` may raise anything.
        return False


def _is_plain_list(value: Any) -> bool:
    """Such lists can be long, as of labels or file names."""
    return type(value) is list and _PLAIN.issuperset(map(type, value))


def _is_record(value: object) -> bool:
    return not isinstance(value, _CHANGING) and dataclasses.is_dataclass(value)


def _children(value: Any) -> Iterable[tuple[object, Any]]:
    if isinstance(value, Mapping) and not _is_record(value):
        return value.items()
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return zip(map(_Field, value._fields), value, strict=True)
    if isinstance(value, _SEQUENCES):
        return enumerate(value)
    if isinstance(value, _NAMESPACES):
        return [(_Field(name), member) for name, member in vars(value).items()]
    names = (each.name for each in dataclasses.fields(value))
    return [(_Field(name), getattr(value, name)) for name in names if hasattr(value, name)]


def text_of(path: Path) -> str:
    """Such as `["layer3"][0]`."""

    def step(key: object) -> str:
        if isinstance(key, _Field):
            return f".{key}"
        return f'["{key}"]' if isinstance(key, str) else f"[{key!r}]"

    return "".join(map(step, path))


def at(path: Path, failure: Exception) -> Exception:
    """The same refusal, with the member that it is about."""
    if path and type(failure) in (TypeError, ValueError):
        failure.args = (f"{text_of(path)}: {failure}",)
    return failure


def arrays_of(
    value: Any, others: list[tuple[Path, Any]] | None = None, path: Path = ()
) -> list[tuple[Path, Any]]:
    """The arrays in a container. Its other members are added to `others`."""
    found: list[tuple[Path, Any]] = []
    if others is None and _is_plain_list(value):
        return found
    for key, member in _children(value):
        if _is_container[type(member)]:
            found += arrays_of(member, others, (*path, key))
        elif _is_array(member):
            found.append(((*path, key), member))
        elif others is not None:
            others.append(((*path, key), member))
    return found


def replaced(value: Any, arrays: Iterator[Any], anew: bool = False) -> Any:
    """A container like this one, with other arrays in the order of `arrays_of`. With `anew`, even
    those without arrays are copied, since their maker may fill them again."""
    if _is_plain_list(value):
        return value.copy()
    members = {}
    changed = type(value) in _CHANGING or (anew and not isinstance(value, tuple))
    for key, member in _children(value):
        if _is_container[type(member)]:
            members[key] = replaced(member, arrays, anew)
        else:
            members[key] = next(arrays) if _is_array(member) else member
        changed = changed or members[key] is not member
    if not changed:
        return value
    if isinstance(value, _CHANGING):
        with contextlib.suppress(TypeError):  # It is frozen, or cannot be copied.
            return _with_items(value, members)
    if isinstance(value, tuple):
        # A constructor that is written in Python may take other arguments than the members.
        is_python = isinstance(type(value).__new__, types.FunctionType)
        made = (tuple if is_python else type(value)).__new__(type(value), members.values())
        getattr(made, "__dict__", {}).update(getattr(value, "__dict__", {}))
        return made
    if isinstance(value, (Mapping, *_CHANGING)) and not _is_record(value):
        # A copy of it might write to the same store.
        plain = members if isinstance(value, Mapping) else list(members.values())
        return plain if arrays_of(value) else value
    made = copy.copy(value)
    for key, member in members.items():
        object.__setattr__(made, str(key), member)
    return made


def _with_items(value: Any, members: dict[Any, Any]) -> Any:
    """A copy with its attributes, such as a state dict's versions. Those may mirror its items."""
    made = copy.copy(value)
    attributes = getattr(value, "__dict__", {})
    if attributes is value:
        made.__dict__ = made
    for key, member in members.items():
        if member is not made[key]:
            made[key] = member
            if attributes is not value and attributes.get(key, attributes) is value[key]:
                vars(made)[key] = member
    return made


def matched(source: Any, destination: Any, path: Path = ()) -> Iterator[tuple[Path, Any, Any]]:
    """The arrays at the same places in two structures. Raises if one lacks the other's."""

    def holds_arrays(member: object) -> bool:
        return bool(arrays_of(member)) if _is_container[type(member)] else _is_array(member)

    if not (_is_container[type(source)] and _is_container[type(destination)]):
        if _is_array(source) and _is_array(destination):
            yield path, source, destination
        elif not path or holds_arrays(source) or holds_arrays(destination):
            if source is None or destination is None:
                lacking = "source" if source is None else "destination"
                raise at(path, ValueError(f"the {lacking} has no such member, or None for it"))
            kinds = [type(x).__name__ for x in (source, destination)]
            raise at(path, ValueError("the source has {}, but the destination {}".format(*kinds)))
        return
    sources, targets = dict(_children(source)), dict(_children(destination))
    are_sequences = isinstance(source, tuple | list) and isinstance(destination, tuple | list)
    if are_sequences and type(source) is not type(destination):  # As a named tuple and a plain one.
        sources, targets = dict(enumerate(source)), dict(enumerate(destination))
    for key in {**sources, **targets}:
        yield from matched(sources.get(key), targets.get(key), (*path, key))
