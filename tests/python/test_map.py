import traceback

import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

import xferkit as xk

pytestmark = pytest.mark.filterwarnings("error:.*kept a chunk")

CHUNKED = "pipelined:chunk=64KiB"


def affine(x, y):
    y[...] = 2 * x + 1


@pytest.mark.parametrize("plan", [None, CHUNKED, "pageable", "pinned", "zero_copy"])
@pytest.mark.parametrize("shape", [(0,), (1,), (300_001,), (999, 10, 7)])
def test_every_row_is_mapped(computing, numbers, plan, shape):
    x, y = numbers(*shape), np.zeros(shape, np.float32)
    assert xk.map(affine, x, out=y, plan=plan, **computing.options) is y
    assert_equal(y, 2 * x + 1)


def test_chunks_are_the_framework_s_arrays(computing, numbers):
    seen = []

    def note(x, y):
        seen.append((type(x), len(x), tuple(x.shape[1:]), tuple(y.shape[1:])))
        y[...] = x.sum(1)

    x = numbers(100_000, 3)
    options = {"plan": CHUNKED, "check": False, **computing.options}
    y = xk.map(note, x, out=np.empty(100_000, np.float32), **options)
    assert_equal(y, x.sum(1))
    assert len(seen) > 10
    assert sum(rows for _, rows, _, _ in seen) == 100_000
    assert {(kind, a, b) for kind, _, a, b in seen} == {(type(computing.put([1])), (3,), ())}


@pytest.mark.parametrize(("mib", "fewest", "most"), [(2, 1, 1), (64, 8, 16)])
def test_an_untuned_map_makes_few_calls(computing, mib, fewest, most):
    calls = []
    x = np.random.default_rng(1).random(mib << 17)
    unmeasured = xk.Context(computing.device, cache_dir="")
    options = {"out": np.empty_like(x), "check": False, **computing.options, "context": unmeasured}
    xk.map(lambda x, y: calls.append(len(x)), x, **options)
    assert fewest <= len(calls) <= most


def test_arrays_may_be_larger_than_the_device(computing, numbers):
    context = xk.Context(computing.device, device_limit=4 << 20)
    x = numbers(5 << 20)
    y = xk.map(affine, x, out=np.empty_like(x), like=computing.like, context=context)
    assert_equal(y, 2 * x + 1)
    assert context.held("device") <= 4 << 20


def test_inputs_and_outputs_may_be_views_and_anywhere(computing, numbers):
    def mix(a, b, c, weights, total, difference):
        total[...] = a + b + c * weights
        difference[...] = a - b

    a, table, parts = numbers(8, 9000).T[::-1], numbers(50, 8), [numbers(1, 8), numbers(8999, 8)]
    indices, weights = numbers(9000, dtype=int) % 50, numbers(8)
    wide, on_device = np.zeros((9000, 16), np.float32), computing.put(np.zeros((9000, 8), "f4"))
    inputs = (a, xk.take(table, indices), parts, xk.whole(weights))
    xk.map(mix, *inputs, out=(wide[:, ::2], on_device), plan=CHUNKED, **computing.options)
    assert_equal(wide[:, ::2], a + table[indices] + np.concatenate(parts) * weights)
    assert not wide[:, 1::2].any()
    assert_equal(computing.get(on_device), a - table[indices])


def test_arrays_may_change_in_place(computing, numbers):
    def accumulate(x, y):
        y += x

    x, y = numbers(100_000), numbers(100_000)
    expected = 2 * (x + y) + 1
    xk.map(accumulate, x, out=xk.inout(y), plan=CHUNKED, **computing.options)
    xk.map(affine, y, out=y[:], plan=CHUNKED, **computing.options)
    assert_equal(y, expected)


def test_a_halo_brings_neighbours(computing, numbers):
    def stencil(u, v):
        v[...] = u[:-3] + 2 * u[1:-2] - u[3:]

    u = numbers(5000, 64)
    v, expected = np.zeros_like(u), np.zeros_like(u)
    stencil(u, expected[1:-2])
    for source in (u, computing.put(u)):
        xk.map(stencil, xk.halo(source, 1, 2), out=v[1:-2], plan=CHUNKED, **computing.options)
        assert_equal(v, expected)


@pytest.mark.parametrize("count", [1, 3, 5000])
@pytest.mark.parametrize(
    ("mode", "padding"),
    [
        ("reflect", {"mode": "symmetric"}),
        ("mirror", {"mode": "reflect"}),
        ("nearest", {"mode": "edge"}),
        ("wrap", {"mode": "wrap"}),
        ("constant", {"constant_values": 7}),
    ],
)
def test_a_halo_with_a_mode_keeps_the_shape(computing, numbers, mode, padding, count):
    def stencil(u):
        return u[:-6] + 2 * u[1:-5] + 3 * u[4:-2] - u[6:]

    u = numbers(count, 16)
    expected = stencil(np.pad(u, [(4, 2), (0, 0)], **padding))
    for source in (u, computing.put(u)):
        given = xk.halo(source, 4, 2, mode=mode, value=7)
        result = xk.map(stencil, given, plan=CHUNKED, **computing.options)
        assert_equal(result if source is u else computing.get(result), expected)


@pytest.mark.parametrize("count", [0, 10, 100_000])
def test_returned_results_are_joined(computing, numbers, count):
    def several(x, weights):
        return {"sums": x.sum(1), "more": [x * weights, x > 50], "kind": "mine", "none": None}

    x, weights = numbers(count, 3), numbers(3)
    for plan in (CHUNKED, None):
        got = xk.map(several, x, xk.whole(weights), plan=plan, **computing.options)
        assert (got["kind"], got["none"]) == ("mine", None)
        assert_equal(got["sums"], x.sum(1), strict=True)
        assert_equal(got["more"][0], x * weights, strict=True)
        assert_equal(got["more"][1], x > 50, strict=True)


def test_results_may_change_their_form_between_calls(computing, numbers):
    x, widths = numbers(100_000, 4), [1]
    for widths[0] in (2, 3, 1):
        got = xk.map(lambda x: x[:, : widths[0]], x, check=False, **computing.options)
        assert_equal(got, x[:, : widths[0]])


@pytest.mark.parametrize(
    ("function", "kind", "cause"),
    [
        (lambda x: None, TypeError, "needs out="),
        (lambda x: {"mean": x.sum(0)}, ValueError, r'\["mean"\] has shape \(3,\).*xferkit.reduce'),
        (lambda x: (x, float(x.sum())), ValueError, "differ between chunks"),
    ],
)
def test_results_that_cannot_be_joined_are_refused(computing, numbers, function, kind, cause):
    with pytest.raises(kind, match=cause):
        xk.map(function, numbers(100_000, 3), plan=CHUNKED, **computing.options)


@pytest.mark.parametrize("call", [xk.map, xk.tune])
def test_rows_fixes_the_batch_size(computing, numbers, call):
    sizes = set()

    def note(x):
        sizes.add(len(x))
        return x + 1

    x = numbers(1000, 512)
    options = {"plans": ["pipelined:chunk=1MiB"]} if call is xk.tune else {}
    got = call(note, x, rows=300, **options, **computing.options)
    assert sizes == {300, 100}
    assert got.best.median_seconds > 0 if options else (got == x + 1).all()


def test_a_small_map_is_right_every_time(computing, numbers):
    def step(u, weights, v, total):
        v[...] = (u[:-2] + u[2:]) * weights
        total += v

    total, expected = np.zeros((8, 3), "f4"), 0
    for _ in range(3):
        u, weights, v = numbers(3, 10).T, numbers(3), np.zeros((8, 3), "f4")
        inputs = xk.halo(u, 1), xk.whole(computing.put(weights))
        xk.map(step, *inputs, out=(v, xk.inout(total)), **computing.options)
        expected += (u[:-2] + u[2:]) * weights
        assert_equal(v, (u[:-2] + u[2:]) * weights)
        assert_equal(total, expected)


def test_a_small_map_of_plain_arrays_is_one_call_after_the_first(computing, numbers):
    calls = []

    def writing(x, w, y):
        calls.append(len(x))
        y[...] = x * w

    def returning(x):
        return {"twice": 2 * x, "sums": x.sum(1), "label": "mine"}

    for _ in range(3):
        x, w, y = numbers(3, 40).T, numbers(40, 3), np.zeros((3, 40), "f4").T
        calls.clear()
        assert xk.map(writing, x, computing.put(w), out=y, **computing.options) is y
        assert_equal(y, x * w)
        got = xk.map(returning, x, **computing.options)
        assert got["label"] == "mine"
        assert_equal(got["twice"], 2 * x)
        assert_equal(got["sums"], x.sum(1))
    assert calls == [40]
    assert_equal(xk.map(writing, y, w, out=y, **computing.options), x * w * w)
    assert_equal(xk.map(returning, x.astype(">f4"), **computing.options)["twice"], 2 * x)
    with pytest.raises(ValueError, match="rows"):
        xk.map(writing, x, w[1:], out=y, **computing.options)
    with pytest.raises(ValueError, match="read-only"):
        xk.map(writing, x, w, out=np.broadcast_to(y, y.shape), **computing.options)


def test_reductions_combine_chunks(computing, numbers):
    def survey(x, sums, least, most):
        sums += x.sum(0)
        least[...] = x.min()
        most[...] = x.max()

    x = numbers(50_000, 3, dtype=np.int64) - 500
    x[[7, 30_000], 1] = -1000, -2
    sums, least, most = np.ones(3, np.int64), np.empty((), np.int64), np.empty(1, np.float32)
    out = (xk.reduce(sums), xk.reduce(least, np.minimum), xk.reduce(most, np.maximum))
    assert xk.map(survey, x, out=out, plan=CHUNKED, **computing.options)[0] is sums
    assert_equal(sums, x.sum(0))
    assert (least, most[0]) == (-1000, -2)


def test_bfloat16_is_mapped(computing, numbers):
    x = numbers(100_000, dtype=pytest.importorskip("ml_dtypes").bfloat16)
    y = xk.map(affine, x, out=np.empty_like(x), plan=CHUNKED, **computing.options)
    assert_equal(y.astype("f4"), 2 * x.astype("f4") + 1)


@pytest.mark.parametrize("call", [xk.map, xk.tune])
@pytest.mark.parametrize("kind", [ZeroDivisionError, KeyboardInterrupt])
def test_an_exception_comes_through(computing, numbers, call, kind):
    calls = []

    def fragile(x, y):
        calls.append(len(x))
        if len(calls) == 8:
            raise kind("mine")
        affine(x, y)

    x = numbers(1 << 20)
    y = np.empty_like(x)
    plan = {"plan": CHUNKED} if call is xk.map else {"plans": [CHUNKED]}
    with pytest.raises(kind, match="mine") as caught:
        call(fragile, x, out=y, **plan, **computing.options)
    assert len(calls) == 8
    assert traceback.extract_tb(caught.tb)[-1].name == "fragile"
    assert_equal(xk.map(affine, x, out=y, **computing.options), 2 * x + 1)


def test_a_kept_chunk_gets_a_warning(computing, numbers):
    kept = []
    x = numbers(1000)
    with pytest.warns(RuntimeWarning, match="kept a chunk") as caught:
        xk.map(lambda x: kept.append(x[1:]) or x, x, **computing.options)
    assert caught[0].filename == __file__


def test_a_result_must_be_written(computing, numbers):
    x = numbers(1000)
    for function in (lambda x, y: 2 * x, lambda x, y: (2 * x,), lambda x, y: {"logits": 2 * x}):
        with pytest.raises(TypeError, match="returned a new array"):
            xk.map(function, x, out=xk.inout(x.copy()), **computing.options)
    y = np.zeros_like(x)
    xk.map(lambda x, y: computing.like.add(x, x, out=y), x, out=y, **computing.options)
    assert_equal(y, 2 * x)


def test_a_function_must_not_call_its_own_context(computing, numbers):
    x = numbers(1000)
    with pytest.raises(ValueError, match="own context"):
        xk.map(lambda x, y: computing.copy(x, y), x, out=x.copy(), **computing.options)


@pytest.mark.parametrize(
    ("inputs", "out", "kind", "cause"),
    [
        (lambda y: [np.ones(9)], lambda y: y, ValueError, "out has 10 rows, but input 0 has 9"),
        (lambda y: [xk.halo(np.ones(10), 1)], lambda y: y, ValueError, "halo needs 2 more"),
        (lambda y: [np.ones(())], lambda y: y, ValueError, "xferkit.whole"),
        (lambda y: [np.ones(10, object)], lambda y: y, TypeError, "Python objects"),
        (lambda y: [np.ones(10)], lambda y: np.broadcast_to(y, 10), ValueError, "read-only"),
        (lambda y: [y[::-1]], lambda y: y, ValueError, "overlaps"),
        (lambda y: [xk.reduce(np.ones(1))], lambda y: y, TypeError, "for out="),
        (lambda y: [np.ones(10)], xk.whole, TypeError, "for inputs"),
        (lambda y: [], xk.reduce, ValueError, "no array to cut"),
        (lambda y: [np.ones(5)], lambda y: xk.reduce(y[::2]), ValueError, "contiguous"),
        (lambda y: [np.ones(5)], lambda y: xk.reduce(y, max), TypeError, "ufunc"),
        (lambda y: [np.ones(5)], lambda y: xk.reduce(y, np.subtract), ValueError, "identity"),
        (lambda y: [np.ones(5)], lambda y: xk.reduce(y, np.bitwise_or), TypeError, "bitwise_or"),
    ],
)
def test_a_bad_job_is_refused_before_it_runs(host, inputs, out, kind, cause):
    y = np.zeros(10)
    with pytest.raises(kind, match=cause):
        xk.map(lambda *_: pytest.fail("it ran"), *inputs(y), out=out(y), context=host, check=False)
    assert not y.any()


def test_a_bad_plan_is_refused(host):
    with pytest.raises(ValueError, match="teleport"):
        xk.map(affine, np.ones(3), out=np.ones(3), plan="teleport", context=host)


@pytest.mark.parametrize(("operation", "identity"), [(np.add, 5), (np.minimum, np.inf)])
def test_a_false_identity_is_refused(operation, identity):
    total = np.zeros((), np.int64)
    with pytest.raises(ValueError, match="identity"):
        out = xk.reduce(total, operation, identity)
        xk.map(lambda x, t: None, np.arange(9), out=out, context=xk.Context("host"))


def test_a_selection_of_fields_is_not_written():
    table = np.ones(9, [("x", "f4"), ("mass", "f4"), ("y", "f4")])
    source, host = np.zeros_like(table)[["x", "y"]], xk.Context("host")
    with pytest.raises(TypeError, match="one at a time"):
        xk.copy(source, table[["x", "y"]], context=host)
    with pytest.raises(TypeError, match="one at a time"):
        xk.map(lambda a, b: None, source, out=table[["x", "y"]], context=host)
    assert_equal(table["mass"], 1)
