"""Which names a function's code uses, and how."""

import collections
import dis
import functools
import hashlib
import re
import types
from collections.abc import Iterator
from typing import NamedTuple

_ATTRIBUTE_LOADS = ("LOAD_ATTR", "LOAD_METHOD")
_LOADS = (
    *_ATTRIBUTE_LOADS,
    "LOAD_SUPER_ATTR",
    "LOAD_GLOBAL",
    "LOAD_NAME",
    "LOAD_DEREF",
    "LOAD_CLASSDEREF",
    "LOAD_FROM_DICT_OR_DEREF",
)
_STORES = ("STORE_ATTR", "STORE_GLOBAL", "STORE_DEREF")
# A string that is one word, or an attribute in a field of a format string.
_NAME_IN_STRING = re.compile(r"^\w+$|(?<=\.)\w+(?=[\w.]*[!:}])")


class Code(NamedTuple):
    digest: str
    """It ignores line numbers."""
    globals: tuple[str, ...]
    attributes: tuple[str, ...]
    assigned: tuple[str, ...]
    assigned_attributes: tuple[str, ...]
    imports: tuple[str, ...]
    quoted: tuple[str, ...]
    """The keys and attributes that its strings may name."""
    consulted: frozenset[str]
    """The variables and attributes that it loads for more than to keep a tally in them, as
    `n += 1`, `counts["rows"] += 1` and `sizes.append(n)` do."""

    @property
    def unassigned_attributes(self) -> tuple[str, ...]:
        return tuple(each for each in self.attributes if each not in self.assigned_attributes)


def _instructions(code: types.CodeType) -> Iterator[dis.Instruction]:
    yield from (each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG")
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _instructions(inner)


def _tallies(steps: list[dis.Instruction]) -> Iterator[str]:
    """A name for each tally. Unknown bytecode has none, which only costs more checks."""
    for a, b, c, d in zip(steps, steps[1:], steps[2:], steps[3:], strict=False):
        if a.opname.startswith("INPLACE_") or (a.opname == "BINARY_OP" and "=" in a.argrepr):
            store = c if b.opname in ("SWAP", "ROT_TWO") else b
            if store.opname in _STORES:
                yield store.argval
        elif a.opname in _LOADS:
            appends = b.opname in _ATTRIBUTE_LOADS and b.argval in ("append", "extend", "add")
            updates_a_member = b.opname in ("LOAD_CONST", "LOAD_SMALL_INT") and (
                c.opname == "DUP_TOP_TWO" or c.opname == d.opname == "COPY"
            )
            if appends or updates_a_member:
                yield a.argval


def _constant_text(value: object) -> str:
    if isinstance(value, types.CodeType):
        return read_code(value).digest
    # The order of a set differs from process to process.
    return repr(sorted(map(repr, value)) if isinstance(value, frozenset) else value)


@functools.lru_cache(maxsize=1024)
def read_code(code: types.CodeType) -> Code:
    text = repr((code.co_code, code.co_names, [_constant_text(each) for each in code.co_consts]))
    steps = [*_instructions(code)]

    def names(*operations: str) -> tuple[str, ...]:
        return tuple(sorted({each.argval for each in steps if each.opname in operations}))

    loads = collections.Counter(each.argval for each in steps if each.opname in _LOADS)
    loads["__match_args__"] += any(each.opname == "MATCH_CLASS" for each in steps)
    strings = [each.argval for each in steps if each.opname == "LOAD_CONST"]
    return Code(
        hashlib.sha256(text.encode()).hexdigest(),
        names("LOAD_GLOBAL"),
        names(*_ATTRIBUTE_LOADS),
        names("STORE_GLOBAL", "STORE_DEREF"),
        names("STORE_ATTR"),
        names("IMPORT_NAME"),
        tuple(
            name for each in strings if type(each) is str for name in _NAME_IN_STRING.findall(each)
        ),
        frozenset(loads - collections.Counter(_tallies(steps))),
    )
