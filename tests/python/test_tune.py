import functools
import html
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

import xferkit as xk
from xferkit import _frameworks
from xferkit._fingerprint import Fingerprint

CHUNKED = "pipelined:chunk=64KiB"


def affine(x, y):
    y[...] = 2 * x + 1


def status_of(report, plan):
    return next(each.status for each in report.candidates if each.plan == plan)


def test_tune_ranks_plans_and_writes_nothing(computing, numbers):
    x, y = numbers(1 << 18), np.zeros(1 << 18, np.float32)
    report = xk.tune(affine, x, out=y, budget_seconds=1, **computing.options)
    assert not y.any()
    assert (report.job, report.items, report.best.status) == ("affine", 1 << 18, "ok")
    assert report.best.median_seconds > 0
    assert report.best.scaled_from_items == 0
    assert sum(each.status == "ok" for each in report.candidates) > 1
    assert not [each.reason for each in report.candidates if each.status in ("wrong", "failed")]
    assert report.best.plan in str(report)
    assert_equal(xk.map(affine, x, out=y, **computing.options), 2 * x + 1)


def test_a_function_that_cannot_be_cut_then_runs_whole(computing, numbers):
    def running_sum(x, y):
        y[...] = x.cumsum(0)

    x = numbers(1 << 21, dtype=np.int64)
    y = np.empty_like(x)
    report = xk.tune(running_sum, x, out=y, plans=["pipelined:chunk=1MiB"], **computing.options)
    assert status_of(report, "pipelined:chunk=1MiB") == "wrong"
    assert_equal(xk.map(running_sum, x, out=y, **computing.options), x.cumsum())


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "float64", "complex64"])
def test_a_tolerance_admits_that_much_and_no_more(host, numbers, dtype):
    if dtype == "bfloat16":
        pytest.importorskip("ml_dtypes")
    x = (numbers(100_000) + 1).astype(dtype)

    def drifting(x, y):
        y[...] = -x if len(x) == 100_000 else -1.05 * x

    for rtol, status in [(0.07, "ok"), (0.03, "wrong")]:
        report = xk.tune(drifting, x, out=x.copy(), rtol=rtol, plans=[CHUNKED], context=host)
        assert status_of(report, CHUNKED) == status


def test_a_floating_point_reduction_is_cut_if_it_has_a_tolerance(computing):
    x, total, calls = np.random.default_rng(1).random(1 << 21), np.empty(()), []

    def add_up(x, total):
        calls.append(len(x))
        total += x.sum()

    xk.map(add_up, x, out=xk.reduce(total), check=False, **computing.options)
    assert calls == [1 << 21]
    options = {"out": xk.reduce(total), "rtol": 1e-9, **computing.options}
    plan = "pipelined:chunk=1MiB"
    assert status_of(xk.tune(add_up, x, plans=[plan], **options), plan) == "ok"
    assert total == pytest.approx(x.sum())


def test_a_stored_decision_holds_until_the_function_changes(python, tmp_path):
    def was_tuned(factor, padding=""):
        program = f"""{padding}
            def scaled(x):
                return {factor} * x
            def f(x, y):
                y[...] = scaled(x) if "a" in {{"a", "b", "c"}} else 0
            x = np.arange(100_000.0)
            context = xk.Context("host")
            report = xk.tune(f, x, out=x.copy(), once=True, context=context)
            print(len(report.candidates) > 1)
        """
        return python(program, XFERKIT_CACHE_DIR=str(tmp_path)) == "True"

    assert [was_tuned(2), was_tuned(2, padding="\n\n"), was_tuned(3)] == [True, False, True]


def test_a_fingerprint_covers_what_a_function_is_made_of():
    def closing_over(factor):
        return lambda x: factor * x

    class Layer:
        def __call__(self, x):
            return x

    class Kernel:
        def __init__(self, code):
            self.code = code

        def __call__(self):
            pass

    def with_default(factor):
        return lambda x, factor=factor: factor * x

    def all_kinds():
        inner = [2, 3, np.float32(2), np.sin, np.cos, affine, Layer(), Kernel("a"), Kernel("b")]
        return [
            *map(closing_over, inner),
            *map(with_default, (2, 3)),
            *(functools.partial(affine, y=each) for each in (2, 3)),
            lambda x: np.sin(x),
            lambda x: np.cos(x),
        ]

    digests = [Fingerprint(each).digest() for each in all_kinds()]
    assert len(set(digests)) == len(digests)
    assert digests == [Fingerprint(each).digest() for each in all_kinds()]


def test_a_fingerprint_leaves_out_what_the_function_itself_changes():
    calls, sizes = 0, []

    def counting(x):
        nonlocal calls
        calls += 1
        sizes.append(x)

    before = Fingerprint(counting).digest()
    counting(1)
    assert Fingerprint(counting).digest() == before


def test_a_report_is_html_in_a_notebook(host, numbers):
    def named(x, y):
        affine(x, y)

    named.__name__ = "<script>'&"
    x = numbers(1000)
    frame = xk.tune(named, x, out=x.copy(), plans=["pinned"], context=host)._repr_html_()
    assert frame.count("<") == 2
    page = html.unescape(frame.split("srcdoc='")[1].split("'")[0])
    assert "<table" in page
    assert "&lt;script&gt;" in page
    assert "<script>'" not in page


def test_a_report_can_be_pickled(host, numbers):
    report = xk.tune(lambda x: x + 1, numbers(1000), plans=["pinned"], context=host)
    again = pickle.loads(pickle.dumps(report))
    assert (again, str(again), again.best.status) == (report, str(report), "ok")


def test_what_tune_disproved_holds_in_place_and_through_partial(host, numbers):
    def centre(x, y):
        y[...] = x - x.max(0) if len(x) > 16 else x  # Too few rows do not show it.

    x = numbers(20_000, 64, dtype=np.int64) + np.arange(20_000)[:, None]
    report = xk.tune(centre, x, out=x.copy(), plans=[CHUNKED], context=host)
    assert status_of(report, CHUNKED) == "wrong"
    z = x.copy()
    for function, source, out in [
        (centre, z, z),
        (centre, x, xk.inout(x.copy())),
        (functools.partial(centre), x, x.copy()),
    ]:
        assert_equal(xk.map(function, source, out=out, context=host), x - x.max(0))


def test_between_runs_is_called_and_may_raise(host, numbers):
    def step():
        raise LookupError

    x = numbers(1000)
    with pytest.raises(LookupError):
        xk.tune(affine, x, out=x.copy(), between_runs=step, context=host)


def test_progress_is_shown_if_it_is_wanted(host, numbers, capsys):
    x = numbers(100_000)
    for progress in (None, False, True):
        xk.map(affine, x, out=x.copy(), plan=CHUNKED, context=host, progress=progress)
        xk.tune(affine, x, out=x.copy(), plans=["pinned"], context=host, progress=progress)
        shown = capsys.readouterr().err
        assert ("rows" in shown, "tuning affine" in shown) == (bool(progress),) * 2


def test_a_fingerprint_covers_methods_and_settings_but_no_counter():
    class Step:
        def __init__(self, scale):
            self.scale = scale
            self.calls = 0

        def scaled(self, x):
            self.calls += 1
            return self.scale * x

        def __call__(self, x, y):
            y[...] = self.scaled(x)

    class Other(Step):
        def scaled(self, x):
            return x.cumsum()

    def digests(step):
        functions = (step, step.scaled, lambda x: step.scaled(x))
        return [Fingerprint(each).digest() for each in functions]

    used = Step(2)
    used.scaled(1)
    assert digests(used) == digests(Step(2))
    for changed in (Step(3), Other(2)):
        assert not set(digests(changed)) & set(digests(Step(2)))


def test_a_report_speaks_python_and_its_winner_is_a_plan(computing, numbers):
    x, y = numbers(1 << 20), np.zeros(1 << 20, np.float32)
    report = xk.tune(affine, x, out=y, **computing.options)
    assert "::" not in str(report)
    assert "hybrid" not in str(report)
    assert report.untuned_seconds > 0
    assert_equal(xk.map(affine, x, out=y, plan=report.best, **computing.options), 2 * x + 1)


def test_tune_refuses_a_function_that_reads_its_output(computing, numbers):
    def adding(x, y):
        y += x

    x = numbers(1 << 16).astype(np.int32) | 1
    with pytest.raises(xk.Error, match="inout"):
        xk.tune(adding, x, out=x.copy(), plans=CHUNKED, **computing.options)


def test_map_and_tune_work_where_the_function_has_memory_only_for_chunks(computing, numbers):
    def hungry(x, y):
        if len(x) > 5000:
            raise kind(*arguments)
        y[...] = 2 * x

    kind = _frameworks.load(computing.like.__name__).OUT_OF_MEMORY
    arguments = (1 << 40, 0) if computing.name == "cupy" else ("no room",)
    x = numbers(20_000, 256)
    y = np.zeros_like(x)
    for rows in (100, 30_000, 30_000):
        narrow = numbers(rows)
        assert_equal(xk.map(hungry, narrow, out=narrow.copy(), **computing.options), 2 * narrow)
    narrow = numbers(30_000, 2)
    for options in ({"out": narrow}, {"out": narrow.copy(), "rows": 6000}):
        with pytest.raises(kind):
            xk.map(hungry, narrow, **options, **computing.options)
    report = xk.tune(hungry, x, out=y, budget_seconds=1, **computing.options)
    assert report.best.median_seconds > 0
    assert_equal(xk.map(hungry, x, out=y, **computing.options), 2 * x)
