"""Calls of a user's function on chunks."""

import contextlib
import ctypes
import math
from collections.abc import Callable, Sequence
from typing import Any

from . import _core, _dtypes, _frameworks, _structures
from ._buffers import Buffer
from ._context import Context
from ._core import Role
from ._frameworks import Framework, Layout, Shape

Form = tuple[Shape, Layout, _dtypes.DType]
Forms = list[tuple[tuple[int, ...], _dtypes.DType]]
"""Of each array that a function returns: the shape of a row, and the type."""

_AS_IT_IS = contextlib.nullcontext()


class OtherForms(Exception):  # noqa: N818
    """A function's first result is not of the forms that were expected. It has the real ones."""


class _Copy(bytearray):
    """On the host device a chunk is a copy, so that one that is kept, if only by a traceback, can
    still be read."""

    def __init__(self, address: int, nbytes: int, owner: object) -> None:
        self._original = memoryview((ctypes.c_char * nbytes).from_address(address)).cast("B")
        self._owner = owner
        super().__init__(self._original)

    def write_back(self) -> None:
        self._original[:] = self


class Function:
    """Without `out`, it `returns` its results, and buffers for them follow its parameters'."""

    def __init__(
        self,
        function: Callable[..., object],
        name: str,
        buffers: list[Buffer],
        parameters: list[int],
        returns: bool,
        framework: Framework,
        context: Context,
    ) -> None:
        self._function = function
        self.name = name
        self.buffers = buffers
        self.parameters = parameters
        self.returns = returns
        self.framework = framework
        self.context = context
        self.forms: Forms = []
        self._switch = contextlib.ExitStack()
        self.restart()

    def restart(self) -> None:
        self._called = False
        self.outline: Any = None
        """The first result, in a tuple of one, without its arrays' memory."""
        self._others: list[tuple[_structures.Path, Any]] = []

    def hosted(self) -> contextlib.ExitStack:
        """Switches the framework to the context's stream for a whole job, as that takes longer
        than a call. The host device calls on a thread of its own, and so switches each time."""
        if self.context._device >= 0:
            self._switch.enter_context(self.framework.calling(self.context, True))
        return self._switch

    def outside(self, action: Callable[[], object]) -> None:
        """Within `hosted`, runs other code of the user's as it would run without it."""
        self._switch.close()
        action()
        self.hosted()

    def on_addresses(self, rows: int, addresses: list[int], owner: object) -> None:
        """For the engine's chunks, which are on the context's stream. Call it within `hosted`."""
        chunks, written = [], []
        for each, address in zip(self.buffers, addresses, strict=True):
            start = address - each.declared._halo[0] * each.row_bytes
            shape = each.chunk_shape(rows)
            if self.context._device >= 0:
                chunks.append(self.framework.lend(start, shape, each.dtype, self.context, owner))
                continue
            memory = _Copy(start, math.prod(shape) * each.itemsize, owner)
            chunks.append(self.framework.empty_on_host(shape, None, each.dtype, lambda _: memory))  # noqa: B023
            if each.role is not Role.IN:
                written.append(memory)
        on_gpu = self.context._device >= 0
        with _AS_IT_IS if on_gpu else self.framework.calling(self.context, True):
            is_first = not self._called
            expected = self.forms
            results = self._call(chunks, rows)
            if self.returns:
                if not _are_equal(self.forms, expected):
                    if is_first:
                        raise OtherForms
                    raise ValueError(
                        f"{self.name} returned rows of {expected} for one chunk, "
                        f"and of {self.forms} for another"
                    )
                for target, result in zip(chunks[len(self.parameters) :], results, strict=True):
                    self.framework.assign(target, result)
        for memory in written:
            memory.write_back()

    def on_copies(self, parts: Sequence[_core.Array], rows: int) -> list[_core.Array]:
        """Calls it once without the engine, on the current stream, and gives its outputs where they
        are. `parts` has one for each parameter's buffer, outputs included."""
        framework, context = self.framework, self.context
        chunks, outputs = [], []
        sides: list[_core.Array] = []
        for each, part in zip(self.buffers, parts, strict=False):
            if not each.split and part.device >= 0 and part.is_dense:
                context._session.wait_for_array(part)
                chunks.append(framework.lend(part.address, part.shape, part.dtype, context, part))
                continue
            chunks.append(framework.empty(part.shape, None, part.dtype, context))
            chunk = framework.describe(chunks[-1], None)
            sides += part, chunk
            if each.role is not Role.IN:
                outputs.append(chunk)
        context._session.copy(sides)
        with framework.calling(context, False):
            results = self._call(chunks, rows)
            return [framework.describe(each, None) for each in results] if self.returns else outputs

    def _call(self, chunks: list[Any], rows: int) -> list[Any]:
        if self.context._device < 0:
            protect([c for b, c in zip(self.buffers, chunks, strict=False) if b.role is Role.IN])
        result = self._function(*[chunks[index] for index in self.parameters])
        was_called, self._called = self._called, True
        if self.returns:
            return self._accept(result, rows, was_called)
        if not was_called:
            refuse_new_arrays(self.name, self.framework, result, chunks)
        return []

    def _accept(self, result: object, rows: int, was_called: bool) -> list[Any]:
        others: list[tuple[_structures.Path, Any]] = []
        found = _structures.arrays_of((result,), others)
        described = checked_results(self.name, self.framework, found, rows)
        self.forms = [(each.shape[1:], each.dtype) for each in described]
        # Any object that counts as an array would do.
        outline = _structures.replaced((result,), (bytearray() for _ in found))
        places = [(path, None) for path, _ in found] + others
        if not was_called:
            self.outline, self._others = outline, places
        elif places != self._others:
            raise ValueError(
                f"{self.name}'s results differ between chunks in more than their arrays, "
                "and only those can be joined"
            )
        return [array for _, array in found]


def protect(inputs: Sequence[Any]) -> None:
    """On the host device, NumPy can catch a function that writes to its inputs."""
    for each in inputs:
        if hasattr(each, "flags"):
            each.flags.writeable = False


def checked_results(
    name: str, framework: Framework, found: list[tuple[_structures.Path, Any]], rows: int
) -> list[_core.Array]:
    """`found` has the arrays in a tuple of one, which holds what a function has returned."""
    if not found:
        raise TypeError(
            f"{name} returned no array; a function that writes needs out=, "
            "and a total needs xferkit.reduce"
        )
    described = []
    for path, array in found:
        if not isinstance(array, framework.ARRAY):
            what = _structures.text_of(path[1:])
            raise TypeError(f"{name}'s result{what} is a {type(array).__name__}, unlike its chunks")
        described.append(framework.describe(array, None))
        shape = described[-1].shape
        if shape[:1] != (rows,):
            remedy = "for a total, see xferkit.reduce, and for neighbouring rows xferkit.halo"
            if shape[:1] > (rows,):
                remedy = "leave out a halo's rows, as in [1:-1]; " + remedy.partition(", and")[0]
            raise ValueError(
                f"{name}'s result{_structures.text_of(path[1:])} has shape {shape} for {rows} "
                f"rows, and must have as many; {remedy}"
            )
    return described


def refuse_new_arrays(name: str, framework: Framework, result: object, chunks: list[Any]) -> None:
    """For the result of a function that was given its outputs."""
    if result is None or result is chunks[-1]:
        return
    lent = [framework.describe(chunk, None) for chunk in chunks]
    for _, array in _structures.arrays_of((result,)):
        if not isinstance(array, framework.ARRAY):
            continue
        made = framework.describe(array, None)
        if made.nbytes and not any(0 <= made.address - c.address < c.nbytes for c in lent):
            raise TypeError(
                f"{name} returned a new array, which would be lost; write to the output's chunk, "
                "as in y[...] = result, or leave out= out"
            )


def new_result(
    first: object, is_on_gpu: bool, form: Form, framework: Framework, context: Context
) -> Any:
    """It is made where the `first` array that is cut lives, and of its kind."""
    if is_on_gpu:
        return framework.empty(*form, context)
    maker = framework if _frameworks.of(first) is framework else _frameworks.load("numpy")
    return maker.empty_on_host(*form, context._session.allocate_result)


def _are_equal(a: Forms, b: Forms) -> bool:
    return len(a) == len(b) and all(
        x[0] == y[0] and _dtypes.same(x[1], y[1]) for x, y in zip(a, b, strict=True)
    )
