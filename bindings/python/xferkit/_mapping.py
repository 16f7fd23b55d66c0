"""`map` and `tune`."""

import gc
import itertools
import math
import threading
import warnings
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np

from . import _core, _dtypes, _frameworks
from ._arrays import describe, describe_written, first_member
from ._context import Context
from ._core import Candidate, Report, Role
from ._declaring import Declared, Reduction
from ._fingerprint import Fingerprint
from ._progress import Progress

Result = TypeVar("Result")


class _Buffer:
    """One array of a job."""

    def __init__(self, given: object, role: Role, name: str) -> None:
        self.declared = given if isinstance(given, Declared) else Declared(given, role)
        self.role = self.declared._role
        if (self.role is Role.IN) != (role is Role.IN):
            raise TypeError(f"{name}: whole and halo are for inputs, inout and reduce for out=")
        self.name = name
        self.array = (describe if role is Role.IN else describe_written)(self.declared.array)
        self.shape = self.array.shape
        self.dtype = self.array.dtype
        self.split = self.declared._split
        if self.split and not self.shape:
            raise ValueError(f"{name} has no rows to cut into chunks; see xferkit.whole")
        self.extra_rows = sum(self.declared._halo)
        self.row_elements = math.prod(self.shape[1:])
        self.lead_bytes = self.declared._halo[0] * self.row_elements * self.array.itemsize

    def is_same(self, other: "_Buffer") -> bool:
        plain = self.split and other.split and self.extra_rows == other.extra_rows == 0
        return plain and (
            self.declared.array is other.declared.array or self.array.is_same(other.array)
        )

    def add_to(self, job: _core.Job, tolerance: tuple[float, float] | None) -> None:
        exact = isinstance(self.dtype, np.dtype) and self.dtype.kind in "biumM"
        alignment = self.array.itemsize if isinstance(self.dtype, str) else self.dtype.alignment
        per_item = self.row_elements if self.split else None
        job.add(self.array, self.name, self.role, per_item, self.declared._halo, alignment, exact)
        if tolerance and self.role is not Role.IN:
            job.tolerate(_dtypes.name_of(self.dtype), tolerance)
        if self.role is Role.REDUCE:
            reduction = Reduction(self.declared, _dtypes.for_numpy(self.dtype))
            job.reduce(reduction.identity, reduction.combine)


def _count_rows(buffers: list[_Buffer]) -> int:
    split = [each for each in buffers if each.split]
    if not split:
        raise ValueError("there is no array to cut into chunks")
    first = min(split, key=lambda each: each.extra_rows)
    rows = max(first.shape[0] - first.extra_rows, 0)
    for each in split:
        if each.shape[0] != rows + each.extra_rows:
            with_halo = f", and its halo needs {each.extra_rows} more" if each.extra_rows else ""
            is_list = each.name == "out" and isinstance(each.declared.array, list)
            raise ValueError(
                f"{each.name} has {each.shape[0]} rows, but {first.name} has {rows}{with_halo}"
                + ("; a list is one joined array, and several outputs are a tuple" * is_list)
            )
    return rows


class _Loan:
    """What every chunk refers to. It keeps their memory, and shows whether one is left."""

    def __init__(self, *kept: object) -> None:
        self.kept = kept


class _Task:
    """One call of `map` or `tune`."""

    def __init__(
        self,
        function: Callable[..., object],
        inputs: Sequence[object],
        out: object,
        like: object,
        context: Context | None,
        tolerance: tuple[float, float],
        tag: str | None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"the first argument is a function, not {type(function).__name__}")
        self._function = function
        self.name = getattr(function, "__name__", type(function).__name__)
        self._tolerance = tolerance if any(tolerance) else None
        self._declare(inputs, out if isinstance(out, tuple) else (out,))
        self.rows = _count_rows(self._buffers)

        fingerprint = Fingerprint(function if tag is None or like is None else None)
        members = [first_member(each.declared.array) for each in self._buffers]
        device = max(each.array.device for each in self._buffers)
        self._framework, self._context = _frameworks.choose(
            like, context, members, device, fingerprint.modules
        )
        self._device = self._context._session.device
        types = [_dtypes.name_of(each.dtype) for each in self._buffers]
        self._tag = fingerprint.digest(self._framework.__name__, *types) if tag is None else tag
        self._loan: _Loan | None = _Loan(self._context, self._buffers)
        self._called = False
        self._stopped = threading.Event()

    def _declare(self, inputs: Sequence[object], outputs: Sequence[object]) -> None:
        self._buffers = [_Buffer(each, Role.IN, f"input {i}") for i, each in enumerate(inputs)]
        self._parameters = list(range(len(inputs)))
        """The buffer of each of the function's parameters."""
        for i, each in enumerate(outputs):
            added = _Buffer(each, Role.OUT, "out" if len(outputs) == 1 else f"out {i}")
            for index, earlier in enumerate(self._buffers):
                if earlier.role is Role.IN and earlier.is_same(added) and added.array.writable:
                    earlier.role = Role.INOUT
                    self._parameters.append(index)
                    break
            else:
                self._parameters.append(len(self._buffers))
                self._buffers.append(added)

    def _call(self, size: int, addresses: list[int]) -> None:
        if self._stopped.is_set():
            raise KeyboardInterrupt
        lend = self._framework.lend
        chunks = [
            lend(
                address - each.lead_bytes,
                (size + each.extra_rows, *each.shape[1:]) if each.split else each.shape,
                each.dtype,
                self._context,
                self._loan,
            )
            for each, address in zip(self._buffers, addresses, strict=True)
        ]
        if self._device < 0:
            for each, chunk in zip(self._buffers, chunks, strict=True):
                chunk.flags.writeable = each.role is not Role.IN
        result = self._function(*[chunks[index] for index in self._parameters])
        if result is not None and not self._called:
            self._refuse_new_array(result, chunks)
        self._called = True
        if self._device < 0:
            for each, chunk in zip(self._buffers, chunks, strict=True):
                if each.role is not Role.IN:
                    chunk.base.write_back()

    def _refuse_new_array(self, result: object, chunks: list[Any]) -> None:
        if not isinstance(result, self._framework.ARRAY):
            return
        returned = describe(result)
        lent = [describe(chunk) for chunk in chunks]
        if returned.nbytes and not any(0 <= returned.address - c.address < c.nbytes for c in lent):
            raise TypeError(
                f"{self.name} returned a new array, which would be lost; "
                "write to the output's chunk, as in y[...] = result"
            )

    def perform(
        self, action: Callable[[_core.Job], Result], on_chunk: Callable[[int], None] | None
    ) -> Result:
        def call(begin: int, size: int, addresses: list[int]) -> None:
            self._call(size, addresses)
            if on_chunk:
                on_chunk(begin + size)

        session = self._context._session
        earlier = self._framework.current_stream(self._device)
        job = _core.Job(session, self.name, self._tag, self.rows, call, earlier)
        for each in self._buffers:
            each.add_to(job, self._tolerance)
        with self._framework.using(self._context):
            result = action(job) if self._device >= 0 else self._beside(lambda: action(job))
        self._warn_of_kept_chunks()
        return result

    def _beside(self, work: Callable[[], Result]) -> Result:
        """The host device calls the function on its own thread, which no signal reaches. So this
        one stays in Python, where Ctrl-C can."""
        if threading.current_thread() is not threading.main_thread():
            return work()
        with ThreadPoolExecutor(1) as pool:
            try:
                return pool.submit(work).result()
            finally:
                self._stopped.set()

    def _warn_of_kept_chunks(self) -> None:
        loan = weakref.ref(self._loan)
        self._loan = None
        for generation in range(3):
            if loan() is None:
                return
            gc.collect(generation)
        if loan() is not None:
            warnings.warn(
                f"{self.name} has kept a chunk, whose memory other data now uses; keep a copy",
                RuntimeWarning,
                stacklevel=4,
            )


def map(
    function: Callable[..., object],
    /,
    *inputs: Any,
    out: Any,
    like: Any = None,
    rtol: float = 0,
    atol: float = 0,
    tag: str | None = None,
    plan: str | Candidate | None = None,
    context: Context | None = None,
    progress: bool | None = None,
) -> Any:
    """Calls `function(*input_chunks, *output_chunks)` on the GPU, and returns `out`.

    Arrays are cut along their first axis, and may be larger than the card. `out` is an array, or
    a tuple of them. The function writes every element of its output chunks, and keeps no chunk.

    The chunks are arrays of `like`: cupy, torch or numba. `rtol` and `atol` say how far rounding
    may change floating-point outputs. `plan` replaces the one that `tune` found, or the default.
    `tag` names the function's version for stored decisions, in place of a digest of its code.
    """
    task = _Task(function, inputs, out, like, context, (rtol, atol), tag)
    text = plan.plan if isinstance(plan, Candidate) else plan
    with Progress(progress, desc=task.name, total=task.rows, unit=" rows", unit_scale=True) as bar:
        task.perform(lambda job: job.run(text), bar.show)
    if isinstance(out, tuple):
        return tuple(each.array if isinstance(each, Declared) else each for each in out)
    return out.array if isinstance(out, Declared) else out


def tune(
    function: Callable[..., object],
    /,
    *inputs: Any,
    out: Any,
    like: Any = None,
    rtol: float = 0,
    atol: float = 0,
    tag: str | None = None,
    once: bool = False,
    budget_seconds: float | None = None,
    exhaustive: bool = False,
    cold_cache: bool = False,
    plans: Sequence[str] = (),
    between_runs: Callable[[], object] | None = None,
    context: Context | None = None,
    progress: bool | None = None,
) -> Report:
    """Times the ways to run this `map`, checks their results, and stores the best one for `map`.

    It writes only to copies. With `once`, a stored decision that still holds is reported instead.
    `plans` limits the search to those. `between_runs` is what your loop does between two calls; it
    runs before each sample, and is not timed.
    """
    task = _Task(function, inputs, out, like, context, (rtol, atol), tag)
    steps = itertools.count(1)
    plans = [plans] if isinstance(plans, str) else plans
    with Progress(progress, desc=f"tuning {task.name}", unit=" steps") as bar:

        def search(job: _core.Job) -> Report:
            def show(step: str) -> None:
                bar.show(next(steps), step)

            return job.tune(once, budget_seconds, exhaustive, cold_cache, plans, show, between_runs)

        return task.perform(search, None)
