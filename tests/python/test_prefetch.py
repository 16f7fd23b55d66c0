import collections
import itertools
import types

import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

import xferkit as xk


@pytest.mark.parametrize("depth", [1, 3])
def test_a_source_may_reuse_its_buffer(side, depth):
    def source():
        buffer = np.empty(300_000, np.int32)
        for i in range(12):
            buffer[:] = i
            yield [buffer, {"index": i, "label": np.array([i / 2])}]

    items = list(xk.prefetch(source(), depth, **side.options))
    assert [more["index"] for _, more in items] == list(range(12))
    for i, (values, more) in enumerate(items):
        assert_equal(side.get(values), i)
        assert_equal(side.get(more["label"]), [i / 2])


@pytest.mark.parametrize("pinned", [(), (0,), (0, 1)])
def test_so_it_may_large_buffers_of_any_kind(side, pinned):
    buffers = np.empty(3_000_000, np.int32), np.empty(2_000_000, np.int32)

    def source():
        for i in range(5):
            for each in buffers:
                each[-1000:] = each[:-1000] = i
            yield buffers

    with xk.pin(*(buffers[i] for i in pinned), context=side.options.get("context")):
        items = list(xk.prefetch(source(), **side.options))
    assert [[np.unique(side.get(each)).tolist() for each in item] for item in items] == [
        [[i], [i]] for i in range(5)
    ]


def test_the_items_of_a_list_can_be_used_at_once(computing, numbers):
    layers = [numbers(500_000) for _ in range(8)]
    total = sum(each * 2 for each in xk.prefetch(layers, **computing.options))
    assert_equal(computing.get(total), 2 * sum(layers))


@pytest.mark.parametrize(
    ("last", "kind"), [(lambda: 1 / 0, ZeroDivisionError), (lambda: np.ones(1, object), TypeError)]
)
def test_an_exception_comes_in_its_turn(side, last, kind):
    def source():
        yield from (np.ones(3), "no array", np.ones(3))
        yield last()

    got = []
    with pytest.raises(kind):
        got.extend(xk.prefetch(source(), 5, **side.options))
    assert len(got) == 3
    assert got[1] == "no array"


def test_leaving_early_ends_the_source_and_the_copies(side):
    asked, closed = [], []

    def source():
        try:
            while True:
                asked.append(1)
                yield np.ones(100_000)
        finally:
            closed.append(True)

    for _ in xk.prefetch(source(), 2, **side.options):
        break
    assert closed == [True]
    assert len(asked) <= 3
    assert not (side.context or xk.default_context())._session.release_ended()


def test_a_bad_depth_is_refused_at_once():
    with pytest.raises(ValueError, match="depth"):
        xk.prefetch([], 0)


def test_a_source_may_reuse_its_containers(side):
    def source():
        batch = {"ids": [0], "values": np.zeros(1)}
        for i in range(4):
            batch["ids"][0] = batch["values"][0] = i
            yield batch

    got = [
        (each["ids"], side.get(each["values"])) for each in xk.prefetch(source(), **side.options)
    ]
    assert got == [([i], [i]) for i in range(4)]


def test_so_it_may_containers_without_arrays(host):
    def source():
        notes = collections.OrderedDict(), types.SimpleNamespace()
        for i in range(4):
            notes[0]["number"] = notes[1].number = i
            yield np.full(1, i), notes

    items = xk.prefetch(source(), context=host)
    got = [(values[0], a["number"], b.number) for values, (a, b) in items]
    assert got == [(i, i, i) for i in range(4)]


def test_an_iterator_with_a_length_loses_nothing_between_loops(host):
    class Batches(itertools.chain):
        def __len__(self):
            return 9

    items = xk.prefetch(Batches(np.arange(9)[:, None]), context=host)
    assert [each[0] for _ in range(3) for each in itertools.islice(items, 3)] == list(range(9))


def test_it_has_its_source_s_length_and_epochs(side):
    items = xk.prefetch([np.full(1, i) for i in range(3)], **side.options)
    assert len(items) == 3
    assert side.get(next(items)) == 0
    for expected in ([1, 2], [0, 1, 2]):
        assert [side.get(each)[0] for each in items] == expected
