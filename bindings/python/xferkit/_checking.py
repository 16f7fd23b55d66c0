"""Tries a function on a few rows, to learn whether `map` may cut its arrays.

Outputs start out filled with one of two bytes, so that what is left unwritten shows.
"""

import dataclasses
import itertools
import math
from collections.abc import Callable

import numpy as np
import numpy.typing as npt

from . import _core, _slabs
from ._buffers import Buffer, over
from ._calling import Function
from ._core import Role
from ._samples import Bytes, Output, halved, unusual

_LEAST_ROWS, _USUAL_ROWS, _MOST_ROWS = 5, 16, 512
_LEAST_BYTES, _MOST_BYTES = 32 << 10, 16 << 20
_POISONS = (0x7B, 0x00)  # As a floating-point number of any width, the first is large and finite.


@dataclasses.dataclass(frozen=True)
class Verdict:
    may_cut: bool
    is_final: bool = True
    """False if the rows were too few or too alike to tell."""
    failure: Exception | None = None
    """What the function raised on a part of its rows."""


def _unwritten(first: Output, second: Output) -> npt.NDArray[np.bool_]:
    return first.holds(_POISONS[0]) & second.holds(_POISONS[1])


class _Trial:
    def __init__(
        self, function: Function, rows: int, batch: int | None, tolerance: tuple[float, float]
    ) -> None:
        self._function = function
        self._tolerance = tolerance
        self._buffers = function.buffers[: max(function.parameters, default=-1) + 1]
        row_bytes = max(sum(each.row_bytes for each in self._buffers if each.split), 1)
        wanted = min(max(_LEAST_BYTES // row_bytes, _USUAL_ROWS), _MOST_ROWS)
        self.count = min(rows, batch or max(min(wanted, _MOST_BYTES // row_bytes), _LEAST_ROWS))
        self._poisons_states = False
        seen = self.count if batch else max(_slabs.SLAB_BYTES // 8 // row_bytes, self.count)
        self._samples = self._choose(min(seen, rows), rows)
        self.has_variety = any(s is not None and (s != s[:1]).any() for s in self._samples)

    def _choose(self, seen: int, rows: int) -> list[Bytes | None]:
        """Of `seen` rows it takes some at even steps, and the unusual ones: in sparse data, and in
        a search for outliers, only those set anything off."""
        pools = [self._read(each, seen, rows) for each in self._buffers]
        if seen == self.count:
            return pools
        wanted = [
            min(max(row - buffer.declared._halo[0], 0), seen - 1)
            for buffer, pool in zip(self._buffers, pools, strict=True)
            if pool is not None
            for row in unusual(pool, buffer.dtype)
        ]
        wanted = list(dict.fromkeys(wanted))[: self.count // 2]
        chosen = np.arange(self.count) * seen // self.count
        chosen[self.count // 4 :][: len(wanted)] = wanted  # Where `ignores_other_rows` looks.

        def taken(buffer: Buffer, pool: Bytes) -> Bytes:
            before = buffer.declared._halo[0]
            return np.concatenate([pool[:before], pool[chosen + before], pool[seen + before :]])

        pairs = zip(self._buffers, pools, strict=True)
        return [None if pool is None else taken(buffer, pool) for buffer, pool in pairs]

    def _read(self, buffer: Buffer, count: int, rows: int) -> Bytes | None:
        """Runs of rows from all over the array, as its ends are often blank."""
        function = self._function
        place = function.framework, function.context
        if buffer.role is not Role.OUT:
            buffer.make_whole()
        if not buffer.split or buffer.role is Role.OUT:
            buffer.make_resident(*place)
            return None
        sample = np.empty((count + buffer.extra_rows, buffer.row_bytes), np.uint8)
        runs = min(count, 4 if any(each.array is None for each in self._buffers) else 16)
        bounds = [count * i // runs for i in range(runs + 1)]
        sides: list[_core.Array] = []
        for i, (first, last) in enumerate(itertools.pairwise(bounds)):
            begin = first + (rows - count) * (2 * i + 1) // (2 * runs)
            part = buffer.part(begin, begin + last - first, *place)
            length = last - first + (buffer.extra_rows if last == count else 0)
            part = _core.part_of(part, 0, length)
            sides += part, over(sample[first : first + length], part.shape, buffer)
        function.context._session.copy(sides)
        return sample

    def run(self, poison: int, begin: int = 0, end: int | None = None) -> list[Output]:
        last = self.count if end is None else end
        return self._run(poison, last - begin, lambda b, rows: rows[begin : last + b.extra_rows])

    def run_among_others(self, poison: int, begin: int, end: int) -> list[Output]:
        """All rows, but those that `begin` to `end` do not need are replaced by ones they do."""

        def replaced(buffer: Buffer, rows: Bytes) -> Bytes:
            return rows[(np.arange(len(rows)) - begin) % (end + buffer.extra_rows - begin) + begin]

        return self._run(poison, self.count, replaced)

    def ignores_other_rows(self) -> bool:
        """A few rows of a large array have much the same mean and extremes as a few others. So some
        are run once among larger numbers, and once among smaller ones."""
        begin = self.count // 4
        end = max(self.count // 2, begin + 1)

        def among(halvings: int) -> list[Output]:
            def changed(buffer: Buffer, rows: Bytes) -> Bytes:
                made = halved(rows, buffer.dtype, halvings)
                own = slice(begin, end + buffer.extra_rows)
                made[own] = halved(rows, buffer.dtype, 1)[own]
                self.has_variety |= bool((made != made[:1]).any())
                return made

            return _rows_of(self._run(_POISONS[0], self.count, changed), begin, end)

        try:
            with np.errstate(all="ignore"):
                return self.agree(among(0), among(2))
        except Exception:
            return True  # It was not made for those numbers.

    def treats_equal_rows_alike(self, whole: list[Output]) -> bool:
        """A sample's rows all differ, which hides a comparison of sorted neighbours."""

        def repeated(_buffer: Buffer, rows: Bytes) -> Bytes:
            return np.repeat(rows[-1:], len(rows), 0)

        try:
            with np.errstate(all="ignore"):
                made = self._run(_POISONS[0], self.count, repeated)
        except Exception:
            return True  # It was not made for those rows.
        if [each.data.shape for each in made] != [each.data.shape for each in whole]:
            return False
        # The usual results set the scale, since these may be mere rounding.
        usual = _rows_of(whole, 0, self.count)

        def from_row(first: int) -> list[Output]:
            rows = zip(_rows_of(made, first, first + self.count - 1), usual, strict=True)
            return [a.with_data(np.concatenate([a.data, b.data])) for a, b in rows]

        return self.agree(from_row(0), from_row(1), loosely=True)

    def _run(self, poison: int, count: int, rows: Callable[[Buffer, Bytes], Bytes]) -> list[Output]:
        function = self._function
        parts = []
        for buffer, sample in zip(self._buffers, self._samples, strict=True):
            shape = buffer.chunk_shape(count)
            if buffer.role is Role.IN and buffer.array is not None and not buffer.split:
                parts.append(buffer.array)
                continue
            if sample is not None:
                memory = rows(buffer, sample)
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
            outputs.append(Output(name, role, result.dtype, data))
            sides += result, over(data, result.shape, result)
        function.context._session.copy(sides)
        return outputs

    def joined(self, first: list[Output], second: list[Output]) -> list[Output] | None:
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

    def agree(self, a: list[Output], b: list[Output] | None, loosely: bool = False) -> bool:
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

    def _nothing_written(self, output: Output) -> ValueError:
        return ValueError(
            f"{self._function.name} writes nothing to {output.name}: assign to its elements, as in "
            "y[...] = result. check=False waives this check"
        )

    def require_written(self, first: list[Output]) -> None:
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


def _rows_of(outputs: list[Output], begin: int, end: int) -> list[Output]:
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
    may_cut = trial.agree(whole, pieces)
    if not may_cut:
        trial.require_written(whole)
        # A small difference may be another kernel's rounding. At one size the kernels are the same,
        # so then a row's result changes with the other rows only if it depends on them.
        may_cut = trial.agree(whole, pieces, loosely=True) and all(
            trial.agree(
                _rows_of(whole, *span), _rows_of(trial.run_among_others(_POISONS[0], *span), *span)
            )
            for span in ((0, cut), (cut, count))
        )
    may_cut = may_cut and trial.ignores_other_rows() and trial.treats_equal_rows_alike(whole)
    function.forms = forms
    return Verdict(may_cut, not may_cut or (count >= _LEAST_ROWS and trial.has_variety))
