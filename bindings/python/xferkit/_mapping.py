"""`map` and `tune`."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

from . import _core, _small
from ._context import Context
from ._progress import Progress
from ._report import Candidate, Report, report_of
from ._task import Task


def map(
    function: Callable[..., object],
    /,
    *inputs: Any,
    out: Any = None,
    rows: int | None = None,
    steps: int = 1,
    like: Any = None,
    rtol: float = 0,
    atol: float = 0,
    tag: str | None = None,
    plan: str | Candidate | None = None,
    check: bool = True,
    context: Context | None = None,
    progress: bool | None = None,
) -> Any:
    """Calls a function on the GPU, with a chunk of each input, and returns when all are done.

    Arrays are cut along their first axis. They may be larger than the card, and lazy ones, such as
    h5py's, larger than the host's memory. A chunk's memory is valid only during its call.

    On its first use, the function is also called a few times on copies of some rows. If its results
    depend on the cut, it runs on all rows at once.

    Args:
        function: Without `out`, it returns an array or a structure with a row for each that it got.
        inputs: Arrays, or what `whole`, `halo`, `state` and `keep` return.
        out: An array, `inout` or `reduce`, or a tuple of them. The function gets their chunks after
            the inputs', and writes every element of an array's.
        rows: The size of every chunk but the last.
        steps: Repeats the function, each time on the values that the last left in each `state`.
        like: The module cupy, torch or numba.cuda, whose arrays the chunks are.
        rtol: How far rounding may change floating-point outputs, relative to their size.
        atol: The same as an absolute amount.
        tag: Names the function's version for stored decisions, in place of a digest of its code.
        plan: Replaces the one that `tune` found, or the default.
        check: False waives the calls on copies.
        context: By default, that of the arrays' GPU, or of the current one.
        progress: Whether to show a bar. By default a terminal gets one after two seconds.

    Returns:
        `out` if it is given, or else the states, or else the function's results joined.

    Raises:
        TypeError: An argument is of the wrong kind, or the function returns what would be lost.
        ValueError: The arrays' rows do not match, or the function leaves an output unwritten.
        Error: The device has failed, or the job does not fit. After this, or an exception of the
            function's own, outputs may be partly written.
    """
    if plan is None and rows is None and steps == 1:
        result = _small.try_map(function, inputs, out, like, context)
        if result is not None:
            return result
    task = Task(function, inputs, out, like, context, rows, steps, (rtol, atol), tag)
    text = plan.plan if isinstance(plan, Candidate) else plan
    total, unit = (task.rows, " rows") if steps == 1 else (steps, " steps")
    with Progress(progress, desc=task.name, total=total, unit=unit, unit_scale=True) as bar:
        return task.map(text, check, bar.show)


def tune(
    function: Callable[..., object],
    /,
    *inputs: Any,
    out: Any = None,
    rows: int | None = None,
    steps: int = 1,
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
    """Times plans for this `map`, checks their results, and stores the best one for `map`.

    It takes the arguments of `map`, and raises as that does. It writes only to copies, and returns
    when the search has ended.

    Args:
        once: Reports a stored decision that still holds, in place of a search.
        budget_seconds: Ends the search after about this long.
        exhaustive: Times every plan that the policies can reach, and not only the promising ones.
        cold_cache: Pushes the data out of the CPU's and the GPU's caches before each sample.
        plans: Limits the search to these.
        between_runs: What your loop does between two calls. It runs before each sample, untimed.
    """
    task = Task(function, inputs, out, like, context, rows, steps, (rtol, atol), tag)
    done = itertools.count(1)
    plans = [plans] if isinstance(plans, str) else plans
    if between_runs is not None:
        between_runs = functools.partial(task.function.outside, between_runs)
    with Progress(progress, desc=f"tuning {task.name}", unit=" steps") as bar:

        def search(job: _core.Job) -> _core.Report:
            def show(step: str) -> None:
                bar.show(next(done), step)

            return job.tune(once, budget_seconds, exhaustive, cold_cache, plans, show, between_runs)

        return report_of(task.tune(search))
