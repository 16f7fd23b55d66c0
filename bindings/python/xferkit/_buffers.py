"""The arrays of one `map`."""

import copy
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _aliases, _core, _dtypes, _frameworks
from ._arrays import describe, describe_written, first_member
from ._context import Context
from ._core import Role
from ._declaring import BOUNDARIES, Declared, Reduction
from ._frameworks import Framework
from ._keeping import Kept


def _is_lazy(array: Any) -> bool:
    """Whether its rows must be asked for, and cannot just be pointed at."""
    if isinstance(array, np.ndarray):
        return _dtypes.native(array.dtype) is not array.dtype and not np.ma.isMaskedArray(array)
    if _frameworks.of(array) or isinstance(array, list):
        return False
    if hasattr(array, "__array__") and not isinstance(getattr(array, "dtype", None), np.dtype):
        return False  # Only its library knows what its type is to NumPy.
    # pandas is in memory, and may take a slice for labels.
    others = ("__dlpack__", "__cuda_array_interface__", "iloc")
    needed = ("shape", "dtype", "__getitem__")
    return all(hasattr(type(array), n) or hasattr(array, n) for n in needed) and not any(
        hasattr(array, name) for name in others
    )


class Buffer:
    """One array of a job. Its rows are counted as the job's are, without any halo."""

    def __init__(self, given: object, role: Role, name: str) -> None:
        declared = self.declared = given if isinstance(given, Declared) else Declared(given, role)
        self.role = declared._role
        if (self.role is Role.IN) != (role is Role.IN):
            raise TypeError(
                f"{name}: whole, halo and state are for inputs, inout and reduce for out="
            )
        if isinstance(declared.array, dict | tuple | int | float):
            raise TypeError(
                f"{name} is of type {type(declared.array).__name__}, and not an array: give each "
                "array as an argument of its own, and numbers by functools.partial"
            )
        self.name = name
        self.split = declared._split
        self.extra_rows = sum(declared._halo)
        self.array: _core.Array | None = None
        """None if it is lazy."""
        self.now: Buffer | None = None
        """If this is for the next values of a state, the buffer of its present ones."""
        self.is_read = role is Role.IN and not declared._is_state
        self.kept = declared.array if isinstance(declared.array, Kept) else None
        self.partly_kept: Kept | None = None
        """If so, `array` is the one on the host."""
        self.values = _aliases.unwrapped(declared.array)
        self._beyond_ends: dict[int, _core.Array] = {}
        if self.kept:
            self._take_kept(self.kept)
        elif not _is_lazy(self.values):
            self.array = (describe if self.is_read else describe_written)(self.values)
            if not (self.is_read or self.array.writable):
                raise ValueError(f"{name} is read-only")
        elif declared._is_state:
            raise TypeError(f"{name}: a state is an array in memory, in native byte order")
        elif role is Role.IN and not self.split:
            self.array = self._read(...)
        elif self.role is Role.REDUCE:
            raise TypeError(f"{name}: a reduction's target is an array in memory")
        elif role is not Role.IN and not hasattr(declared.array, "__setitem__"):
            raise ValueError(f"{name} is read-only")
        elif role is not Role.IN and _aliases.is_labelled(self.values):
            raise ValueError(
                f"{name} is not loaded, and xarray would not write to its file: call load(), "
                "or open the file with h5py or zarr"
            )
        described = self.array or describe(np.empty(0, _dtypes.given(declared.array.dtype)))
        self.shape = described.shape if self.array else tuple(map(int, declared.array.shape))
        self.dtype, self.itemsize, self.device = (
            described.dtype,
            described.itemsize,
            described.device,
        )
        if self.split and not self.shape:
            raise ValueError(f"{name} has no rows to cut into chunks; see xferkit.whole")
        self.row_bytes = math.prod(self.shape[1:]) * self.itemsize
        if declared._mode == "constant" and getattr(self.dtype, "kind", None) in ("b", "i", "u"):
            value = np.asarray(declared._value)
            if (value.astype(self.dtype) != value).any():
                raise ValueError(f"{name} has type {self.dtype}, which cannot hold {value}")

    def _take_kept(self, kept: Kept) -> None:
        if self.role is Role.REDUCE:
            raise TypeError(f"{self.name}: a reduction's target cannot be kept on the GPU")
        if not self.is_read:
            kept._require_writable()
        self.array = kept._on_device()
        if self.array is None:
            self.array, self.partly_kept = kept._host, kept

    def example(self) -> object:
        """An array that shows its framework."""
        return self.kept.array if self.kept else first_member(self.declared.array)

    def make_whole(self) -> None:
        """Before `array` is read by anything but a job that knows of the kept part."""
        if self.partly_kept and self.partly_kept._is_newer:
            self.partly_kept.fetch()

    def next(self) -> "Buffer":
        """For a state. The engine has one buffer for both."""
        before, after = self.declared._halo
        end = max(self.shape[0] - after, 0)
        rows = self._rows(min(before, end), end)
        made = copy.copy(self)
        made.declared = Declared(self.declared.array, Role.OUT)
        made.role, made.extra_rows, made.array, made.shape = Role.OUT, 0, rows, rows.shape
        made.name, made.now = f"the next values of {self.name}", self
        return made

    @property
    def is_row_by_row(self) -> bool:
        """Whether a row is read only for its own result, which may then take its place."""
        return self.split and not (self.extra_rows or self.declared._is_state)

    def is_same(self, other: "Buffer") -> bool:
        if self.array and other.array:
            return self.values is other.values or self.array.is_same(other.array)
        return _aliases.are_one_data_set(self.values, other.values)

    def chunk_shape(self, rows: int) -> tuple[int, ...]:
        return (rows + self.extra_rows, *self.shape[1:]) if self.split else self.shape

    def _read(self, where: Any) -> _core.Array:
        values = np.asanyarray(self.declared.array[where])
        may_change = bool(self.extra_rows) and not values.flags.owndata  # When a slab is written.
        return describe(values.astype(_dtypes.native(values.dtype), copy=may_change))

    def _rows(self, begin: int, end: int) -> _core.Array:
        if self.array is not None:
            is_all = begin == 0 and end == self.shape[0]
            return self.array if is_all else _core.part_of(self.array, begin, end)
        rows = self._read(slice(begin, end))
        if rows.shape != (end - begin, *self.shape[1:]) or not _dtypes.same(rows.dtype, self.dtype):
            raise ValueError(
                f"{self.name}[{begin}:{end}] has shape {rows.shape} and type {rows.dtype}, "
                f"but the whole has {self.shape} and {self.dtype}"
            )
        return rows

    def part(self, begin: int, end: int, framework: Framework, context: Context) -> _core.Array:
        """What these rows of the job need of it. A lazy array is read now."""
        if not self.split and self.array is not None:
            return self.array
        mode, count = self.declared._mode, self.shape[0]
        if mode is None:
            return self._rows(begin, min(end + self.extra_rows, count))
        if count == 0:
            return self._constant(self.extra_rows, framework, context)
        before, after = self.declared._halo
        low, high = begin - before, end + after
        if mode != "constant" and not self._beyond_ends:  # Now, as nothing has been written yet.
            for indices in filter(None, [range(-before, 0), range(count, count + after)]):
                rows = [BOUNDARIES[mode](index, count) for index in indices]
                first = min(rows)
                read = self._rows(first, max(rows) + 1)
                for index, row in zip(indices, rows, strict=True):
                    self._beyond_ends[index] = _core.part_of(read, row - first, row - first + 1)

        def beyond(indices: range) -> list[_core.Array]:
            if mode == "constant":
                return [self._constant(len(indices), framework, context)] if indices else []
            return [self._beyond_ends[index] for index in indices]

        inside = self._rows(max(low, 0), min(high, count))
        pieces = [*beyond(range(low, 0)), inside, *beyond(range(count, high))]
        return _core.joined(pieces) if len(pieces) > 1 else inside

    def _constant(self, rows: int, framework: Framework, context: Context) -> _core.Array:
        shape = (rows, *self.shape[1:])
        values = describe(np.full(shape, self.declared._value, _dtypes.for_numpy(self.dtype)))
        return values if self.device < 0 else uploaded(values, framework, context)

    def make_resident(self, framework: Framework, context: Context) -> None:
        """For an input that is not cut, so that it travels once for several runs."""
        if self.array and not self.split and self.role is Role.IN:
            is_far = self.device < 0 <= context._device and not self.kept
            self.array = uploaded(self.array, framework, context) if is_far else self.array
            self.device = self.array.device

    def add_to(
        self, job: _core.Job, part: _core.Array, tolerance: tuple[float, float] | None
    ) -> None:
        if self.now is not None:
            return
        role = Role.INOUT if self.declared._is_state else self.role
        known = isinstance(self.dtype, np.dtype)
        exact = known and self.dtype.kind in "biumM"
        alignment = self.dtype.alignment if known else self.itemsize
        per_item = self.row_bytes // self.itemsize if self.split else None
        job.add(part, self.name, role, per_item, self.declared._halo, alignment, exact)
        if self.partly_kept and part is self.array:
            job.keep_part(self.partly_kept._copy)
        if self.declared._is_state:
            job.make_state()
        if tolerance and role is not Role.IN:
            job.tolerate(_dtypes.name_of(self.dtype), tolerance)
        if self.role is Role.REDUCE:
            reduction = self.reduction()
            job.reduce(reduction.identity, reduction.combine)

    def reduction(self) -> Reduction:
        return Reduction(self.declared, _dtypes.for_numpy(self.dtype))


def uploaded(values: _core.Array, framework: Framework, context: Context) -> _core.Array:
    made = framework.describe(framework.empty(values.shape, None, values.dtype, context), None)
    context._session.copy([values, made])
    return made


def over(memory: Any, shape: Sequence[int], like: "Buffer | _core.Array") -> _core.Array:
    """The bytes of a NumPy array, as elements of another's type."""
    address = _core.from_numpy(memory, None).address
    return _core.Array(memory, address, shape, None, like.dtype, like.itemsize, True, -1, None)


def declare(inputs: Sequence[object], out: object) -> tuple[list[Buffer], list[int]]:
    """The buffers, and which of them each of the function's parameters is."""
    buffers = []
    for i, each in enumerate(inputs):
        buffers.append(Buffer(each, Role.IN, f"input {i}"))
        if buffers[-1].declared._is_state:
            buffers.append(buffers[-1].next())
    parameters = list(range(len(buffers)))
    outputs = () if out is None else out if isinstance(out, tuple) else (out,)
    for i, each in enumerate(outputs):
        added = Buffer(each, Role.OUT, "out" if len(outputs) == 1 else f"out {i}")
        for index, earlier in enumerate(buffers):
            may_merge = earlier.role is Role.IN and earlier.is_row_by_row and added.split
            if may_merge and earlier.is_same(added):
                vars(earlier).update(vars(added), role=Role.INOUT, name=earlier.name)
                parameters.append(index)
                break
        else:
            parameters.append(len(buffers))
            buffers.append(added)
    _require_apart(buffers)
    return buffers, parameters


def _require_apart(buffers: list[Buffer]) -> None:
    """The engine refuses overlaps too, but it sees one slab at a time and knows no files. A file in
    a format of its own may be its own output: see `run_in_slabs`."""
    if all(b.array and b.is_row_by_row and _aliases.mapping_of(b.values) is None for b in buffers):
        return
    placed = [(b, p) for b in buffers if (p := _aliases.place_of(b.values, b.array)) is not None]
    for (written, here), (other, there) in itertools.permutations(placed, 2):
        if written.role is Role.IN or written.now is other:
            continue
        if _aliases.overwrites(here, there, other.role is Role.IN and other.is_row_by_row):
            remedy = ", or use xferkit.state" if other.extra_rows else ""
            raise ValueError(
                f"{written.name} overlaps {other.name}; write to another array{remedy}"
            )


def count_rows(buffers: list[Buffer]) -> int:
    def surplus(buffer: Buffer) -> int:
        return buffer.extra_rows if buffer.declared._mode is None else 0

    split = [each for each in buffers if each.split]
    if not split:
        raise ValueError("there is no array to cut into chunks")
    first = min(split, key=surplus)
    rows = max(first.shape[0] - surplus(first), 0)
    for each in split:
        if each.shape[0] != rows + surplus(each):
            with_halo = f", and its halo needs {surplus(each)} more" if surplus(each) else ""
            is_list = each.name == "out" and isinstance(each.declared.array, list)
            raise ValueError(
                f"{each.name} has {each.shape[0]} rows, but {first.name} has {rows}{with_halo}"
                + ("; a list is one joined array, and several outputs are a tuple" * is_list)
            )
    return rows
