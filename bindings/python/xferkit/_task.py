"""One call of `map` or `tune`."""

import contextlib
import ctypes
import functools
import gc
import operator
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from . import _checking, _core, _dtypes, _frameworks, _slabs, _small, _structures
from ._buffers import Buffer, count_rows, declare
from ._calling import Forms, Function, OtherForms, new_result
from ._context import Context, context_for
from ._core import Role
from ._declaring import Declared
from ._errors import Error
from ._fingerprint import Fingerprint
from ._settings import Settings

Result = TypeVar("Result")

_MOST_REMEMBERED = 4096

_may_cut: dict[Hashable, bool] = {}
_steady: set[Hashable] = set()
"""The functions that have been seen to leave their own settings alone."""
_most_rows: dict[Hashable, int] = {}
"""For the functions that have run out of memory."""
_forms: dict[Hashable, Forms] = {}


class _Loan:
    """What every chunk refers to. It keeps their memory, and shows whether one is left."""

    def __init__(self, *kept: object) -> None:
        self.kept = kept


class Task:
    def __init__(
        self,
        function: Callable[..., object],
        inputs: Sequence[object],
        out: object,
        like: object,
        context: Context | None,
        batch: int | None,
        steps: int,
        tolerance: tuple[float, float],
        tag: str | None,
    ) -> None:
        if not callable(function):
            raise TypeError(f"the first argument is a function, not {type(function).__name__}")
        if batch is not None and operator.index(batch) < 1:
            raise ValueError(f"rows must be at least 1, not {batch}")
        if operator.index(steps) < 0:
            raise ValueError(f"steps cannot be negative, and is {steps}")
        self._callable, self._out, self._given_tag = function, out, tag
        self._batch = batch and int(batch)
        self._tolerance = tolerance
        self.name, self._code = _small.identify(function, out)
        self._buffers, parameters = declare(inputs, out)
        self.rows = count_rows(self._buffers)
        self._inputs = len(inputs)
        self._steps = int(steps)
        self._states = [each.declared.array for each in self._buffers if each.now is not None]
        self._returns = out is None and not self._states
        if self._returns and steps != 1:
            raise TypeError("steps need an xferkit.state among the inputs, or out=")
        if (self._states or steps != 1) and any(each.array is None for each in self._buffers):
            raise TypeError("steps need arrays in memory, and in native byte order")
        self._kept = [each for each in self._buffers if each.kept]
        for kept in filter(None, [each.kept for each in self._kept]):
            context = context or kept._context
            if context_for(context, -1)._device != kept._context._device:
                raise ValueError(f"an array is kept by {kept._context}, but this is {context}")
        framework, context = _frameworks.choose(
            like,
            context,
            [each.example() for each in self._buffers],
            max([each.device for each in self._buffers]),
            lambda: self._fingerprint.modules,
        )
        self.function = Function(
            function, self.name, self._buffers, parameters, self._returns, framework, context
        )
        self._session = context._session
        self._results: list[Any] = []
        self._too_many_rows = 0
        self._may_restart = not self._states and all(
            each.role is not Role.INOUT for each in self._buffers
        )

    @functools.cached_property
    def _fingerprint(self) -> Fingerprint:
        return Fingerprint(self._callable)

    @functools.cached_property
    def _settings(self) -> Settings:
        return Settings(self._callable, self._code)

    @functools.cached_property
    def _verdict_key(self) -> Hashable:
        return self._key, self._given_tag is None and self._settings.digest

    @functools.cached_property
    def _types(self) -> tuple[str, ...]:
        """By parameter, so that they are the same in place."""
        return tuple(_dtypes.name_of(self._buffers[i].dtype) for i in self.function.parameters)

    @functools.cached_property
    def _tag(self) -> str:
        if self._given_tag is not None:
            return self._given_tag
        return self._fingerprint.digest(self.function.framework.__name__, *self._types)

    @functools.cached_property
    def _key(self) -> Hashable:
        """All that a check's verdict rests on, but for the values and the function's settings."""
        buffers = self._buffers[: max(self.function.parameters) + 1]
        declared = [(b.role, b.split, b.declared._halo, b.shape[b.split :]) for b in buffers]
        objects = self._fingerprint.objects if self._given_tag is None else ()
        settings = self._tolerance, self._batch, self._returns
        return self.name, self._tag, self._types, *settings, *declared, *objects

    def map(self, plan: str | None, check: bool, show: Callable[[int], None]) -> Any:
        if self.rows == 0 and self._returns:  # One call shows the forms of its empty results.
            self.function.on_copies(_slabs.parts_of(self.function, 0, 0), 0)
            self._make_results()
            return self._result()
        verdict = self._verdict() if check and self.rows else _checking.Verdict(True)
        batch = self._batch if verdict.may_cut else self.rows

        def run(parts: list[_core.Array], begin: int, end: int) -> None:
            self._perform(parts, end - begin, batch, lambda job: job.run(plan), begin, show)
            if any(each.array is None and each.role is Role.OUT for each in self._buffers):
                self._may_restart = False  # That file may be an input's, under another name.

        def run_all() -> None:
            if all(each.array is not None for each in self._buffers):
                return run(_slabs.parts_of(self.function, 0, self.rows), 0, self.rows)
            step = _slabs.slab_rows(self._buffers, batch) if verdict.may_cut else self.rows
            if not verdict.may_cut:
                _slabs.require_room(self._buffers, self._session.device_limit)
            _slabs.run_in_slabs(self.function, self.rows, step, run)

        try:
            with self._writing_kept():
                self._within_memory(run_all, may_shrink=not batch)
        except Error as failure:
            if verdict.may_cut or failure.code != "out_of_memory":
                raise
            if verdict.failure:
                raise verdict.failure from None
            remedy = (
                f"{self.name} must run on all rows at once, as its results depend on where they "
                "are cut. Declare what a row needs by xferkit.halo, whole or reduce, allow more "
                "rounding by rtol=, or accept the cut by rows= or check=False"
            )
            cause = str(failure).partition("; the job cannot be cut")[0]
            failure.args = (f"{remedy}: {cause}",)
            raise
        if check and self.rows:
            self._keep_verdict()
        return self._result()

    def _keep_verdict(self) -> None:
        # An output that may be read has not been checked for being written.
        if self._key not in _most_rows and all(b.role is not Role.INOUT for b in self._buffers):
            _remember(_small.checked).add(self._code)
        known = _may_cut.get(self._verdict_key)
        if known is not False or self._given_tag is not None or self._verdict_key in _steady:
            return
        # Running whole is right in any state, and more checks would only advance that state.
        afterwards = self._key, Settings(self._callable, self._code).digest
        _remember(_may_cut)[afterwards] = False
        if afterwards == self._verdict_key:
            _remember(_steady).add(afterwards)

    def tune(self, search: Callable[[_core.Job], Result]) -> Result:
        """Of lazy arrays it takes one slab, which is what `map` runs at a time."""
        rows = self.rows
        self._set_kept_parts_aside()
        if any(each.array is None for each in self._buffers):
            self.rows = rows = min(rows, _slabs.slab_rows(self._buffers, self._batch))

        def run() -> Result:
            parts = _slabs.parts_of(self.function, 0, rows)
            for each in parts[self._inputs :] if self._returns else ():
                if each.device < 0:  # In a loop of maps, results get memory that has been used.
                    ctypes.memset(each.address, 0, each.nbytes)
            return self._perform(parts, rows, self._batch, search, 0, None)

        return self._with_results(run)

    def _set_kept_parts_aside(self) -> list[Buffer]:
        """A job takes a kept part only with all of its array, so slabs and boundary modes use the
        host's array."""
        in_slabs = any(each.array is None for each in self._buffers)
        aside = [b for b in self._kept if b.partly_kept and (in_slabs or b.declared._mode)]
        for each in aside:
            each.make_whole()
            each.partly_kept = None
        return aside

    @contextlib.contextmanager
    def _writing_kept(self) -> Iterator[None]:
        aside = self._set_kept_parts_aside()
        try:
            yield
        finally:
            for each in self._kept:
                if each.kept and not each.is_read:
                    each.kept._is_newer = True
                    if each in aside:
                        each.kept.update()

    def _within_memory(self, run: Callable[[], None], may_shrink: bool) -> None:
        """Nobody can count a function's temporaries beforehand. If a chunk of our choosing was too
        large for them, and no input has been overwritten, it starts again with smaller ones."""
        while True:
            self._too_many_rows = 0
            try:
                return self._with_results(run)
            except self.function.framework.OUT_OF_MEMORY:
                if not may_shrink or self._too_many_rows < 2:
                    _most_rows.pop(self._key, None)  # The size was not the cause.
                    raise
                _remember(_most_rows)[self._key] = self._too_many_rows // 2
                if not self._may_restart:
                    raise

    def _verdict(self) -> _checking.Verdict:
        if (known := _may_cut.get(self._verdict_key)) is not None:
            return _checking.Verdict(known)
        function = self.function
        with contextlib.ExitStack() as undoing:
            if guard := getattr(function.framework, "leaving_no_trace", None):
                called = [reference() for reference, _ in self._fingerprint.objects]
                undoing.enter_context(guard(called + self._settings.objects, function.context))
            verdict = _checking.check(function, self.rows, self._batch, self._tolerance)
        if verdict.is_final:
            _remember(_may_cut)[self._verdict_key] = verdict.may_cut
        return verdict

    def _make_results(self) -> None:
        function = self.function
        first = next(each for each in self._buffers if each.split)
        place = first.example(), first.device >= 0 and not first.kept
        self._results = [
            new_result(
                *place, ((self.rows, *row), None, dtype), function.framework, function.context
            )
            for row, dtype in function.forms
        ]
        self._buffers[self._inputs :] = [
            Buffer(each, Role.OUT, f"result {i}") for i, each in enumerate(self._results)
        ]

    def _with_results(self, run: Callable[[], Result]) -> Result:
        """The forms of a function's results are expected to be as they last were. If its first
        chunk shows others, nothing has been written, and it starts again."""
        function = self.function
        function.restart()
        if not self._returns:
            return run()
        function.forms = function.forms or _forms.get(self._key, [])
        for _ in range(3):
            _remember(_forms)[self._key] = function.forms
            self._make_results()
            try:
                return run()
            except OtherForms:
                function.restart()
        raise ValueError(f"{self.name} returns arrays of other shapes or types in every call")

    def _result(self) -> Any:
        out = self._out
        if self._returns:
            return _structures.replaced(self.function.outline, iter(self._results))[0]
        if out is None:
            return self._states[0] if len(self._states) == 1 else tuple(self._states)
        given = out if isinstance(out, tuple) else (out,)
        arrays = [each.array if isinstance(each, Declared) else each for each in given]
        return tuple(arrays) if isinstance(out, tuple) else arrays[0]

    def _perform(
        self,
        parts: list[_core.Array],
        rows: int,
        batch: int | None,
        action: Callable[[_core.Job], Result],
        first_row: int,
        show: Callable[[int], None] | None,
    ) -> Result:
        function = self.function
        framework, device = function.framework, function.context._device
        loans = [_Loan(function.context, parts)]
        shortages: list[BaseException] = []
        stopped = threading.Event() if device < 0 else None

        def call(begin: int, size: int, addresses: list[int]) -> str | None:
            if stopped and stopped.is_set():
                raise KeyboardInterrupt
            try:
                function.on_addresses(size, addresses, loans[0])
            except framework.OUT_OF_MEMORY as failure:
                if show:
                    shortages.append(failure)
                    self._too_many_rows = size
                # The engine learns from it. `tune` goes on, and a traceback would keep arrays.
                return f"{self.name} ran out of memory on {size} rows: {failure}"
            if show and self._steps == 1:
                show(first_row + begin + size)
            return None

        earlier = framework.current_stream(device)
        job = _core.Job(self._session, self.name, self._tag, rows, call, earlier)
        for each, part in zip(self._buffers, parts, strict=True):
            each.add_to(job, part, self._tolerance if any(self._tolerance) else None)
        if self._steps != 1:
            job.repeat(self._steps, show or (lambda _done: None))
        if batch:
            job.bound_chunks(batch, batch)
        elif show and _most_rows and self._key in _most_rows:
            job.bound_chunks(1, _most_rows[self._key])
        try:
            with function.hosted():
                result = _beside(lambda: action(job), stopped) if stopped else action(job)
        except Error:
            if shortages:
                raise shortages.pop() from None
            raise
        shortages.clear()
        self._warn_of_kept_chunks(weakref.ref(loans.pop()))
        return result

    def _warn_of_kept_chunks(self, loan: Callable[[], object]) -> None:
        for generation in range(3):
            if loan() is None:
                return
            gc.collect(generation)
        if loan() is not None:
            frame, level = sys._getframe(), 1
            while frame.f_back and frame.f_globals.get("__package__") == __package__:
                frame, level = frame.f_back, level + 1
            warnings.warn(
                f"{self.name} has kept a chunk, whose memory other data now uses; keep a copy",
                RuntimeWarning,
                stacklevel=level,
            )


Memory = TypeVar("Memory", bound=set[Any] | dict[Any, Any])


def _remember(memory: Memory) -> Memory:
    """A program that makes new functions without end must not grow."""
    if len(memory) >= _MOST_REMEMBERED:
        memory.clear()
    return memory


def _beside(work: Callable[[], Result], stopped: threading.Event) -> Result:
    """The host device calls the function on its own thread, which no signal reaches. So this one
    stays in Python, where Ctrl-C can."""
    if threading.current_thread() is not threading.main_thread():
        return work()
    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(work).result()
        finally:
            stopped.set()
