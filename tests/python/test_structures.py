"""Structures of arrays, and what new arrays keep: layouts, ties and types."""

import argparse
import collections
import dataclasses
import os
import tracemalloc
import types

import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

import xferkit as xk
from xferkit import _converting

Pair = collections.namedtuple("Pair", "left right")


@dataclasses.dataclass(frozen=True)
class Batch:
    values: object
    name: str = "mine"


@pytest.fixture
def nested(numbers):
    return lambda: {
        "layer3": [numbers(4, 5), (numbers(3, dtype=np.int64), 7)],
        "pair": Pair(Batch(numbers(2, 2, dtype=bool)), None),
        5: collections.OrderedDict(scalar=np.array(2.5), text="text", empty=numbers(0, 3)),
    }


def arrays(nested):
    layer, rest = nested["layer3"], nested[5]
    return [layer[0], layer[1][0], nested["pair"].left.values, rest["scalar"], rest["empty"]]


@pytest.mark.parametrize("stream", [None, 0])
def test_a_structure_keeps_its_shape(side, nested, stream):
    given = nested()
    there = xk.to_device(given, stream=stream, **side.options)
    back = xk.to_host(there, stream=stream, context=side.context)
    (side.context or xk.default_context()).synchronize()
    assert {type(each) for each in arrays(there)} == {type(side.put([1]))}
    assert repr(back) == repr(given)
    assert [each.dtype for each in arrays(back)] == [each.dtype for each in arrays(given)]


def test_a_copy_matches_members_by_their_keys(side, nested):
    source, target = nested(), dict(reversed(nested().items()))
    target["pair"] = tuple(target["pair"])
    there = xk.to_device(nested(), **side.options)
    side.copy(source, there)
    side.copy(there, target)
    target["pair"] = Pair(*target["pair"])
    for got, expected in zip(arrays(target), arrays(source), strict=True):
        assert_equal(got, expected)


@pytest.mark.parametrize(
    ("change", "kind", "cause"),
    [
        (
            lambda s: s["layer3"].__setitem__(0, np.zeros(20, "f4")),
            ValueError,
            r'\["layer3"\]\[0\]',
        ),
        (lambda s: s.update(pair=Pair(Batch(np.zeros((2, 2))), 0)), TypeError, r"\.left\.values"),
        (lambda s: s[5].pop("scalar"), ValueError, r'\[5\]\["scalar"\].*destination has no such'),
        (lambda s: s.update(more=[np.zeros(1)]), ValueError, r'\["more"\].*source has no such'),
    ],
)
def test_an_error_names_the_member_and_nothing_is_written(host, nested, change, kind, cause):
    target = nested()
    change(target)
    before = repr(target)
    with pytest.raises(kind, match=cause):
        xk.copy(nested(), target, context=host)
    assert repr(target) == before


def test_a_member_that_cannot_move_is_named(host):
    with pytest.raises(TypeError, match=r'\["a"\]\[1\]: .*Python objects'):
        xk.to_device({"a": [np.ones(1), np.ones(1, object)]}, context=host)


def test_layouts_are_kept(computing, numbers):
    values = numbers(6, 5, 4, 3)
    for source in (values, values.T, values.transpose(0, 3, 1, 2), values.T[::2, ::-1]):
        back = xk.to_host(xk.to_device(source, **computing.options), context=computing.context)
        assert_equal(back, source)
        assert back.strides == source.copy("K").strides


def test_tied_arrays_stay_tied(computing, numbers):
    weights = numbers(30, 20)
    tied = {"in": weights, "out": weights[:], "transposed": weights.T, "part": weights[:2]}
    there = xk.to_device(tied, **computing.options)
    assert there["in"] is there["out"]
    there["in"] += 1
    assert_equal(computing.get(there["transposed"]), weights.T + 1)
    expected = weights + 1
    del there["part"], tied["part"]
    computing.copy(there, tied)
    assert_equal(weights, expected)
    with pytest.raises(ValueError, match=r"\[1\]: .*tied to \[0\]"):
        computing.copy((numbers(30, 20), numbers(30, 20)), (weights, weights))


@pytest.mark.parametrize("stream", [None, 0])
def test_dtype_converts_an_array_or_the_members_of_its_kind(side, numbers, monkeypatch, stream):
    monkeypatch.setattr(_converting, "_BATCH_BYTES", 4096)
    values, counts = numbers(3, 2000, dtype=">f8"), numbers(9, dtype=np.int64)
    for source, expected in [
        (values.T, values.T),
        (counts, counts),
        ([values[:1], values[2:]], values[::2]),
        (xk.take(values, [2, 0]), values[[2, 0]]),
    ]:
        there = xk.to_device(source, dtype="float32", stream=stream, **side.options)
        assert_equal(side.get(there), expected.astype("f4"), strict=True)
    there = xk.to_device((values, counts), dtype=np.float16, stream=stream, **side.options)
    back = xk.to_host(there, dtype=np.float32, context=side.context)
    assert_equal(back[0], values.astype("f4"), strict=True)
    assert_equal(back[1], counts, strict=True)


def test_converting_makes_no_temporary_of_the_whole(host, monkeypatch):
    monkeypatch.setattr(_converting, "_BATCH_BYTES", 1 << 18)
    values = np.arange(1 << 20)
    tracemalloc.start()
    there = xk.to_device(values, dtype=np.float64, context=host)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 4
    assert_equal(there, values)


def test_results_reuse_the_memory_of_dropped_ones_only(side, numbers):
    context = xk.Context(side.device, pageable_limit=5 << 20)
    values = numbers(1 << 19)
    there = side.put(values)
    first = xk.to_host(there, context=context)
    address, view = first.ctypes.data, first[1:]
    del first
    others = [xk.to_host(there, context=context) for _ in range(3)]
    assert address not in [each.ctypes.data for each in others]
    del view
    assert xk.to_host(there, context=context).ctypes.data == address
    kept = others.pop()
    del others
    assert context.held("pageable") == 4 << 20
    context.release_memory()
    assert context.held("pageable") == 0
    del context
    assert_equal(kept, values)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_reads_a_result(host):
    result = xk.to_host(np.ones(1 << 21), context=host)
    child = os.fork()
    if child == 0:
        os._exit(0 if result.all() else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_pinned_arrays_move_and_are_unpinned_afterwards(side, numbers):
    context = xk.Context(side.device)
    values, back = numbers(1 << 22), np.zeros(1 << 22, np.float32)
    there = side.put(back)
    for _ in range(2):
        with xk.pin({"all": values, "views": [values[5:], values[::2]]}, back, context=context):
            with xk.pin(values, there if side.device is None else back, context=context):
                xk.copy(values, there, context=context)
            xk.copy(there, back, 0, context)
        assert_equal(back, values)
    assert context.held("pinned") < 1 << 20
    xk.copy(there[: 1 << 22], back, context=context)
    with pytest.raises(TypeError, match="not an array"), xk.pin(5, context=context):
        pass


def test_namespaces_queues_and_dicts_with_fields_are_containers(host):
    @dataclasses.dataclass
    class Both(dict):
        x: object = None

    x = np.ones(3)
    both = Both(x)
    both["x"] = x
    got = xk.to_host(
        types.SimpleNamespace(queue=collections.deque([x], 5), both=both), context=host
    )
    assert got.queue.maxlen == 5
    assert got.queue[0] is got.both.x is got.both["x"] is not x

    given = argparse.Namespace(listed=collections.UserList([x, "label"]))
    got = xk.to_host(given, context=host)
    assert type(got.listed) is collections.UserList
    assert got.listed[0] is not x is given.listed[0]
    assert got.listed[0].tolist() == x.tolist()


def test_containers_of_the_user_s_own_keep_their_ways(host):
    class Attributes(dict):
        def __init__(self, **members):
            super().__init__(**members)
            self.__dict__ = self

    class Pair(tuple):
        def __new__(cls, first, second):
            return super().__new__(cls, (first, second))

    given = Attributes(x=np.ones(3), pair=Pair(np.ones(2), "label"))
    got = xk.to_device(given, dtype="f4", context=host)
    assert got.x is got["x"]
    assert (got.x.dtype, given.x.dtype) == ("f4", "f8")
    assert (type(got.pair), got.pair[0].dtype, got.pair[1]) == (Pair, "f4", "label")


def test_a_view_of_another_type_does_not_untie_members(host):
    weights = np.ones(4, "f4")
    got = xk.to_device((weights, weights.view("i4"), weights), context=host)
    assert got[0] is got[2]


def test_a_configuration_passes_through_as_it_is(host):
    class Frozen(dict):
        def __setitem__(self, key, value):
            raise TypeError("it is frozen")

    class Lookup:
        def __getattr__(self, name):
            raise KeyError(name)

    settings = types.MappingProxyType({"sizes": [1, 2]}), Frozen(sizes=[1, 2]), Lookup()
    batch = (np.ones(2), *settings)
    for got in (xk.to_device(batch, context=host), next(xk.prefetch([batch], context=host))):
        assert all(a is b for a, b in zip(got[1:], settings, strict=True))
    assert xk.to_device(Frozen(x=np.ones(2)), dtype="f4", context=host)["x"].dtype == "f4"
