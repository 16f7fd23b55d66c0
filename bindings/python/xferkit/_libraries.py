"""Where other libraries' objects keep their settings. Their code is too large to follow, so this
goes by how such classes are written."""

import contextlib
import functools
import inspect
import os
import re
import sys
import types
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ._bytecode import read_code
from ._fingerprint import LIBRARIES, attributes_of


@functools.cache
def _installed_in(folder: str) -> tuple[str, ...]:
    """The packages' folders that an installer has put there, as for a cluster's modules."""
    records = [each.read_text("utf-8") for each in Path(folder).glob("*.dist-info/RECORD")]
    return tuple(f"{folder}/{x}" for x in set(re.findall(r"(?m)^\w+/", "\n".join(records))))


@functools.lru_cache(maxsize=1024)
def is_users_file(path: str) -> bool:
    if path.startswith(LIBRARIES):
        return False
    folders = {os.path.abspath(each) for each in sys.path}
    return not any(path.startswith(_installed_in(x)) for x in folders if path.startswith(x))


@functools.lru_cache(maxsize=1024)
def is_users(module: str) -> bool:
    file = attributes_of(sys.modules.get(module)).get("__file__")
    return module == "__main__" or (isinstance(file, str) and is_users_file(file))


def package_of(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


class LibraryPart:
    """What libraries' classes put into a class."""

    def __init__(self, bases: tuple[type, ...]) -> None:
        self._members = {name: x for base in bases[::-1] for name, x in vars(base).items()}
        self._slots = {
            name: each
            for name, each in self._members.items()
            if type(each) is types.MemberDescriptorType and hasattr(each.__objclass__, "__slots__")
        }
        self._properties = {name for name, x in self._members.items() if type(x) is property}
        is_array = any(name in self._members for name in ("__array__", "__cuda_array_interface__"))
        self.is_store = not is_array and (Mapping in bases or "__getattr__" in self._members)
        """It may give out any name's value, as the classes for configurations do."""
        self.calls_back = any(package_of(each) not in sys.stdlib_module_names for each in bases)
        """It may call any method of a derived class."""
        self._parameters = set() if is_array else _parameters_of(bases)

    def settings(self, value: object, own: Mapping[str, Any], named: set[str]) -> list[object]:
        """All attributes of a store. Otherwise those that are named, those behind named properties,
        and those that are called like the constructor's parameters."""
        if self._slots:
            own = {**own}
            for name, slot in self._slots.items():
                with contextlib.suppress(AttributeError):  # It is empty.
                    own[name] = slot.__get__(value)
        if self.is_store or not own:
            return [*own.values()]
        wanted = named | self._parameters | self._behind(named & self._properties)
        return [own.get(name) for name in sorted(own.keys() & wanted)]

    def _behind(self, properties: Iterable[str]) -> set[str]:
        names = [*properties]
        for name in names:  # It grows by what the getters and their helpers read.
            member = self._members.get(name)
            member = member.fget if type(member) is property else member
            if type(member) is types.FunctionType:
                names += [x for x in read_code(member.__code__).attributes if x not in names]
        return set(names)


def _parameters_of(bases: tuple[type, ...]) -> set[str]:
    names: set[str] = set()
    for made_by in (vars(base).get("__init__") for base in bases):
        if type(made_by) is types.FunctionType:
            code = getattr(inspect.unwrap(made_by), "__code__", made_by.__code__)
            names.update(code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount])
    return names | {f"_{name}" for name in names}


_cached_part = functools.lru_cache(maxsize=1024)(LibraryPart)


def library_part(kind: type) -> LibraryPart:
    bases = tuple([each for each in kind.__mro__ if not is_users(each.__module__)])
    # The cache would keep a local class alive, and all that its methods refer to.
    return LibraryPart(bases) if "<locals>" in bases[0].__qualname__ else _cached_part(bases)
