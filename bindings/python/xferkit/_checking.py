"""Tries a function on a few rows, to learn whether `map` may cut its arrays.

Outputs start out filled with one of two bytes, so that what is left unwritten shows.
"""

import dataclasses
import itertools
import math
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _core, _dtypes
from ._buffers import over
from ._calling import Function
from ._core import Role

_MOST_ROWS = 16
_LEAST_ROWS = 5
_SAMPLE_BYTES = 16 << 20
_POISONS = (0x7B, 0x00)  # As a floating-point number of any width, the first is large and finite.
_EPSILONS = {"float16": 2**-10, "bfloat16": 2**-7, "float32": 2**-23, "complex64": 2**-23}

Bytes = npt.NDArray[np.uint8]


@dataclasses.dataclass(frozen=True)
class Verdict:
    may_cut: bool
    is_final: bool = True
    """False if the rows were too few or too alike to tell."""
    failure: Exception | None = None
    """What the function raised on a part of its rows."""


def _columns(values: npt.NDArray[Any]) -> list[npt.NDArray[Any]]:
    """Without the gaps between fields, which hold anything."""
    names = values.dtype.names
    return [values] if names is None else [c for name in names for c in _columns(values[name])]


@dataclasses.dataclass
class _Output:
    name: str
    role: Role
    dtype: _dtypes.DType
    data: Bytes
    """Its elements' bytes are on the last axis."""

    def with_data(self, data: Bytes) -> "_Output":
        return dataclasses.replace(self, data=data)

    def columns(self) -> list[npt.NDArray[Any]]:
        data = np.ascontiguousarray(self.data)
        return [data] if isinstance(self.dtype, str) else _columns(data.view(self.dtype))

    def holds(self, byte: int) -> npt.NDArray[np.bool_]:
        """For each number in it, whether that is made of this byte."""
        columns = [np.ascontiguousarray(each).reshape(-1, 1) for each in self.columns()]
        if isinstance(self.dtype, str):
            return np.asarray((self.data == byte).all(-1)).ravel()
        return np.concatenate([(each.view(np.uint8) == byte).all(-1) for each in columns])

    def is_near(self, other: "_Output", tolerance: tuple[float, float], loosely: bool) -> bool:
        """Within rounding, or `loosely` within what another batch size may make of that."""
        if self.data.shape != other.data.shape or not _dtypes.same(self.dtype, other.dtype):
            return False
        if np.array_equal(self.data, other.data):
            return True
        for a, b in zip(self.columns(), other.columns(), strict=True):
            name = self.dtype if isinstance(self.dtype, str) else a.dtype.name
            if name == "bfloat16" and isinstance(self.dtype, str):
                a, b = (
                    (x.view(np.uint16).astype(np.uint32) << 16).view(np.float32) for x in (a, b)
                )
            elif isinstance(self.dtype, str) or _dtypes.family_of(name) not in ("float", "complex"):
                if a.tobytes() != b.tobytes():
                    return False
                continue
            wide = np.complex128 if a.dtype.kind == "c" else np.float64
            a, b = a.astype(wide), b.astype(wide)
            epsilon = _EPSILONS.get(name, 2**-3 if name.startswith("float8") else 2**-52)
            share = epsilon**0.75
            if loosely:  # Other kernels, which may compute in fewer bits than they store.
                share = max(2 * share, 0.05 if epsilon > 2**-52 else 1e-4)
            sizes = np.where(np.isfinite(a), abs(a), 0)
            scale = sizes.max(None if loosely or self.role is Role.REDUCE else 0, initial=0)
            allowed = share * scale + tolerance[1]
            if not np.isclose(b, a, tolerance[0], allowed, equal_nan=True).all():
                return False
        return True


def _unwritten(first: _Output, second: _Output) -> npt.NDArray[np.bool_]:
    return first.holds(_POISONS[0]) & second.holds(_POISONS[1])


class _Trial:
    def __init__(
        self, function: Function, rows: int, batch: int | None, tolerance: tuple[float, float]
    ) -> None:
        self._function = function
        self._tolerance = tolerance
        self._buffers = function.buffers[: max(function.parameters, default=-1) + 1]
        row_bytes = sum(each.row_bytes for each in self._buffers if each.split)
        affordable = min(max(_SAMPLE_BYTES // max(row_bytes, 1), _LEAST_ROWS), _MOST_ROWS)
        self.count = min(rows, batch or affordable)
        self._poisons_states = False
        self._samples = [self._sample(index, rows) for index in range(len(self._buffers))]

    def _sample(self, index: int, rows: int) -> Bytes | None:
        """Rows from all over the array, as its ends are often blank."""
        buffer, function = self._buffers[index], self._function
        place = function.framework, function.context
        if buffer.role is not Role.OUT:
            buffer.make_whole()
        if not buffer.split or buffer.role is Role.OUT:
            buffer.make_resident(*place)
            return None
        sample = np.empty((self.count + buffer.extra_rows, buffer.row_bytes), np.uint8)
        # With a halo a run of rows stays together, and so does a batch, which may be long.
        runs = min(self.count, 4 if self.count > _MOST_ROWS or buffer.array is None else self.count)
        bounds = [self.count * i // runs for i in range(runs + 1)]
        sides: list[_core.Array] = []
        for i, (first, last) in enumerate(itertools.pairwise(bounds)):
            begin = first + (rows - self.count) * (2 * i + 1) // (2 * runs)
            part = buffer.part(begin, begin + last - first, *place)
            length = last - first + (buffer.extra_rows if last == self.count else 0)
            part = _core.part_of(part, 0, length)
            sides += part, over(sample[first : first + length], part.shape, buffer)
        function.context._session.copy(sides)
        return sample

    def has_variety(self) -> bool:
        return any(each is not None and (each != each[:1]).any() for each in self._samples)

    def run(self, poison: int, begin: int = 0, end: int | None = None) -> list[_Output]:
        end = self.count if end is None else end
        return self._run(poison, end - begin, lambda extra: np.arange(begin, end + extra))

    def run_among_others(self, poison: int, begin: int, end: int) -> list[_Output]:
        """All rows, but those that `begin` to `end` do not need are replaced by ones they do."""

        def rows(extra: int) -> npt.NDArray[np.intp]:
            return (np.arange(self.count + extra) - begin) % (end + extra - begin) + begin

        return self._run(poison, self.count, rows)

    def _run(self, poison: int, count: int, rows: Any) -> list[_Output]:
        function = self._function
        parts = []
        for buffer, sample in zip(self._buffers, self._samples, strict=True):
            shape = buffer.chunk_shape(count)
            if buffer.role is Role.IN and buffer.array is not None and not buffer.split:
                parts.append(buffer.array)
                continue
            if sample is not None:
                memory = sample[rows(buffer.extra_rows)]
            elif buffer.now is not None and not self._poisons_states:
                memory = memory[buffer.now.declared._halo[0] :][:count]  # The present values.
            elif buffer.role is Role.REDUCE:
                identity = buffer.reduction().identity
                memory = np.tile(np.frombuffer(identity, np.uint8), math.prod(shape))
            else:
                memory = np.full(math.prod(shape) * buffer.itemsize, poison, np.uint8)
            parts.append(over(memory, shape, buffer))
        function.restart()
        results = function.on_copies(parts, count)
        written = [(each.name, each.role) for each in self._buffers if each.role is not Role.IN]
        outputs = []
        sides: list[_core.Array] = []
        for result, (name, role) in zip(
            results, written or [("", Role.INOUT)] * len(results), strict=True
        ):
            data = np.empty((*result.shape, result.itemsize), np.uint8)
            outputs.append(_Output(name, role, result.dtype, data))
            sides += result, over(data, result.shape, result)
        function.context._session.copy(sides)
        return outputs

    def joined(self, first: list[_Output], second: list[_Output]) -> list[_Output] | None:
        if [each.data.shape[1:] for each in first] != [each.data.shape[1:] for each in second]:
            return None
        reductions = (each.reduction() for each in self._buffers if each.role is Role.REDUCE)
        outputs = []
        for a, b in zip(first, second, strict=True):
            if a.role is Role.REDUCE:
                total = next(reductions).combine(a.data.tobytes(), b.data.tobytes())
                outputs.append(a.with_data(np.frombuffer(total, np.uint8).reshape(a.data.shape)))
            else:
                outputs.append(a.with_data(np.concatenate([a.data, b.data])))
        return outputs

    def agree(self, a: list[_Output], b: list[_Output] | None, loosely: bool = False) -> bool:
        with np.errstate(all="ignore"):
            return (b is not None and len(a) == len(b)) and all(
                x.is_near(y, self._tolerance, loosely) for x, y in zip(a, b or (), strict=True)
            )

    def require_stepped(self) -> None:
        """A step may leave part of a state as it is, but not all."""
        written = [each for each in self._buffers if each.role is not Role.IN]
        if all(each.now is None for each in written):
            return
        self._poisons_states = True
        for buffer, a, b in zip(written, *map(self.run, _POISONS), strict=True):
            if buffer.now is not None and _unwritten(a, b).all() and a.data.size:
                raise self._nothing_written(a)
        self._poisons_states = False

    def _nothing_written(self, output: _Output) -> ValueError:
        return ValueError(
            f"{self._function.name} writes nothing to {output.name}: assign to its elements, as in "
            "y[...] = result. check=False waives this check"
        )

    def require_written(self, first: list[_Output]) -> None:
        """`first` is from a run on all rows with the first poison."""
        if all(each.role is not Role.OUT for each in first):
            return
        name = self._function.name
        second = self.run(_POISONS[1])
        for a, b in zip(first, second, strict=True):
            left = _unwritten(a, b)
            if a.role is not Role.OUT or not left.any():
                continue
            if left.all():
                raise self._nothing_written(a)
            raise ValueError(
                f"{name} leaves part of {a.name} unwritten: to keep the old values there, give "
                "out=xferkit.inout(...). check=False waives this check"
            )
        # A function that draws random numbers differs from itself too.
        if not self.agree(first, second, True) and self.agree(first, self.run(_POISONS[0])):
            raise ValueError(
                f"{name} reads an output before it writes it: to start from the old values, give "
                "out=xferkit.inout(...)"
            )


def _rows_of(outputs: list[_Output], begin: int, end: int) -> list[_Output]:
    return [a.with_data(a.data[begin:end]) for a in outputs if a.role is not Role.REDUCE]


def check(
    function: Function, rows: int, batch: int | None, tolerance: tuple[float, float]
) -> Verdict:
    """Raises if the function leaves its outputs unwritten. With a `batch` size the cut is the
    user's own choice, and is not checked."""
    trial = _Trial(function, rows, batch, tolerance)
    count = trial.count
    try:
        whole = trial.run(_POISONS[0])
    except Exception as failure:
        if function.returns or batch or count == rows:
            raise
        return Verdict(False, False, failure)  # Perhaps it works only on all rows.
    trial.require_stepped()
    if batch or count < 2:
        trial.require_written(whole)
        return Verdict(True, bool(batch))

    # An odd number, so that a pattern with a short period shows.
    cut = count // 3 | 1 if count > _LEAST_ROWS else count // 2
    forms = function.forms
    try:
        pieces = trial.joined(trial.run(_POISONS[1], 0, cut), trial.run(_POISONS[1], cut))
    except Exception as failure:
        trial.require_written(whole)
        return Verdict(False, False, failure)
    finally:
        function.forms = forms
    if trial.agree(whole, pieces):
        return Verdict(True, count >= _LEAST_ROWS and trial.has_variety())
    trial.require_written(whole)
    # A small difference may be another kernel's rounding. At one size the kernels are the same, so
    # then a row's result changes with the other rows only if it depends on them.
    may_cut = trial.agree(whole, pieces, loosely=True) and all(
        trial.agree(
            _rows_of(whole, *span), _rows_of(trial.run_among_others(_POISONS[0], *span), *span)
        )
        for span in ((0, cut), (cut, count))
    )
    return Verdict(may_cut, not may_cut or count >= _LEAST_ROWS)
