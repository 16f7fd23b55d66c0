"""Time steps, and arrays that stay on the device."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

import xferkit as xk


def step(now, after, k):
    after[:, 1:] = (now[:-3, 1:] + now[1:-2, :-1] + now[3:, 1:] * k[:, 1:]) % 1009


def stepped(u, k, steps):
    u = u.copy()
    for _ in range(steps):
        step(u.copy(), u[1:-2], k)
    return u


@pytest.mark.parametrize("steps", [0, 1, 7])
@pytest.mark.parametrize("limit", [None, 1 << 20])
def test_steps_give_what_a_loop_gives(computing, numbers, steps, limit):
    context = xk.Context(computing.device, device_limit=limit)
    u, k = numbers(8003, 32, dtype=int), numbers(8000, 32, dtype=int)
    expected = stepped(u, k, steps)
    given = xk.state(u, halo=(1, 2)), k
    assert xk.map(step, *given, steps=steps, like=computing.like, context=context) is u
    assert_equal(u, expected)


def test_two_states_and_the_last_step_s_reduction(computing, numbers):
    def swap(a, next_a, b, next_b, total):
        next_a[...], next_b[...] = b, a + b
        total += next_b.sum()

    a, b, total = numbers(5000, dtype=int), numbers(5000, dtype=int), np.zeros((), int)
    expected = 2 * a + 3 * b
    xk.map(swap, xk.state(a), xk.state(b), out=xk.reduce(total), steps=3, **computing.options)
    assert_equal(b, expected)
    assert total == expected.sum()


def test_a_step_that_depends_on_the_cut_runs_whole(computing, numbers):
    def lowered(now, after):
        after[...] = now - now.max() // 2

    u = numbers(1 << 20, dtype=int) + np.arange(1 << 20)
    expected = u.copy()
    for _ in range(2):
        lowered(expected, expected)
    assert_equal(xk.map(lowered, xk.state(u), steps=2, **computing.options), expected)


def test_bad_steps_are_refused(host):
    u = np.arange(100.0)
    with pytest.raises(ValueError, match="writes nothing to the next values"):
        xk.map(lambda now, after: None, xk.state(u), steps=3, context=host)
    with pytest.raises(TypeError, match="state"):
        xk.map(np.negative, u, steps=3, context=host)
    with pytest.raises(ValueError, match="negative"):
        xk.map(np.negative, xk.state(u), steps=-1, context=host)
    with pytest.raises(ValueError, match="read-only"):
        xk.map(np.negative, xk.state(np.broadcast_to(u, 100)), context=host)
    assert_equal(u, np.arange(100))


@pytest.fixture(params=[None, 0, 300_000])
def keeping(request, computing):
    """Keeps all of an array, nothing, or a part."""
    return lambda array: xk.keep(array, request.param, context=computing.context)


def test_a_kept_array_carries_values_from_map_to_map(computing, numbers, keeping):
    def add(x, y):
        y[...] = x + 1

    x = numbers(8000, 32, dtype=int)
    expected, kept = x + 2, keeping(x)
    for _ in range(2):
        assert xk.map(add, kept, out=kept, like=computing.like) is kept
    assert np.count_nonzero(x != expected) * x.itemsize <= kept.nbytes
    doubled = xk.map(lambda x: 2 * x, kept, like=computing.like)
    assert_equal(doubled, 2 * expected)
    assert kept.fetch() is x
    assert_equal(x, expected)
    x += 5
    kept.update()
    assert_equal(xk.map(lambda x: 2 * x, kept, like=computing.like), 2 * x)


def test_a_kept_array_goes_wherever_an_array_does(computing, numbers, keeping):
    def fill(x, y):
        y[...] = x

    x, like = numbers(8000, 32, dtype=int), computing.like
    kept = keeping(np.zeros_like(x))
    uses = [
        lambda: xk.map(lambda x: x[2:], xk.halo(kept, 1, mode="wrap"), like=like)[:-1] - x[1:],
        lambda: xk.map(lambda x, all: x - all[7], x, xk.whole(kept), like=like) - (x - x[7]),
        lambda: xk.map(lambda a, b: a - b, x.astype(">i8"), kept, like=like),
    ]
    for order in ("=i8", ">i8"):  # The second is read in slabs.
        for use in uses:
            x += 1
            xk.map(fill, x.astype(order), out=kept, like=like)
            assert not use().any()
    assert_equal(kept.fetch(), x)


def test_steps_on_a_kept_state(computing, numbers, keeping):
    u, k = numbers(8003, 32, dtype=int), numbers(8000, 32, dtype=int)
    expected = stepped(u, k, 7)
    given = xk.state(keeping(u), halo=(1, 2)), keeping(k)
    xk.map(step, *given, steps=3, like=computing.like)
    assert_equal(xk.map(step, *given, steps=4, like=computing.like).fetch(), expected)


def test_keep_takes_what_fits_and_refuses_what_it_cannot_keep(numbers):
    context = xk.Context("host", device_limit=4 << 20)
    x = numbers(1 << 21)
    kept = xk.keep(x, context=context)
    assert 2 << 20 <= kept.nbytes <= 3 << 20
    assert_equal(xk.map(np.negative, kept), -x)
    with pytest.raises(TypeError, match="fetch"):
        xk.to_host(kept, context=context)
    with pytest.raises(ValueError, match="contiguous"):
        xk.keep(x[::2], context=context)
    with pytest.raises(ValueError, match="read-only"):
        xk.map(np.negative, x[:4], out=xk.keep(np.frombuffer(bytes(16), "f4"), context=context))


def test_steps_are_tuned_on_copies(computing, numbers):
    u, k = numbers(8003, 32, dtype=int), numbers(8000, 32, dtype=int)
    expected, given = stepped(u, k, 6), (xk.state(u, halo=(1, 2)), k)
    report = xk.tune(step, *given, steps=6, budget_seconds=0.5, **computing.options)
    assert report.best.status == "ok"
    assert_equal(xk.map(step, *given, steps=6, **computing.options), expected)
