"""What `map` finds out about a function by itself."""

import configparser
import dataclasses
import enum
import functools
import importlib
import itertools
import logging
import operator
import os
import sys
import textwrap
import time
import types
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose
from numpy.testing import assert_array_equal as assert_equal

import xferkit as xk

CHUNKED = "pipelined:chunk=64KiB"


def centred(x):
    return x - x.mean(0)


def scaled(x):
    return x / x.max()  # The pieces differ from the whole by very little.


def shifted(x):
    result = x + 0
    result[1:] += x[:-1]
    return result


def by_length(x):
    return x / len(x)


def only_whole(x):
    return x.reshape(20_000, 64) - x.sum(0)


@pytest.mark.parametrize("function", [centred, scaled, shifted, by_length, only_whole])
def test_a_function_that_depends_on_the_cut_runs_whole(computing, function):
    def writing(x, y):
        y[...] = function(x)

    x = np.random.default_rng(1).random((20_000, 64))
    z = x.copy()
    assert_allclose(xk.map(writing, x, out=x.copy(), **computing.options), function(x), atol=1e-9)
    assert_allclose(xk.map(writing, z, out=z, **computing.options), function(x), atol=1e-9)
    if function is not only_whole:
        got = xk.map(function, x, plan=CHUNKED, **computing.options)
        assert_allclose(got, function(x), atol=1e-9)


def test_blank_rows_prove_nothing(computing, numbers):
    x = np.zeros((20_000, 64))
    assert not xk.map(centred, x, **computing.options).any()
    x[5000:15_000] = numbers(10_000, 64)
    assert_allclose(xk.map(centred, x, **computing.options), centred(x), atol=1e-9)


@pytest.mark.parametrize("dtype", [np.float32, np.int64])
def test_a_dependence_that_the_sampled_values_hide_is_noticed(computing, numbers, dtype):
    spotted, level = numbers(4000, 2048, dtype=dtype), numbers(4000, 2048, dtype=dtype) + 10**6
    spotted[2999, 0] = 4000
    level[:2000] += 20
    sparse = np.zeros((100_000, 16), np.float32)
    sparse[777] = 5e5
    for function, x in [
        (lambda x: x.max() - x, spotted),
        (lambda x: x > (x.min() + x.max()) // 2, level),
        (centred, sparse),
    ]:
        assert_allclose(xk.map(function, x, **computing.options), function(x), 1e-5)


def lagged(x):
    return x - np.concatenate([x[:100], x[:-100]])


def test_a_dependence_on_rare_values_or_far_rows_is_noticed(host):
    random = np.random.default_rng(2)
    normal, events = random.normal(size=1 << 21), (random.random(1 << 21) < 1e-4).astype(np.int32)
    gaps = np.where(events, np.nan, normal)
    for function, x in [
        (np.cumsum, events),
        (lambda x: abs(x - x.mean()) > 4 * x.std(), normal),
        (lambda x: np.where(np.isnan(x), np.nanmean(x), x), gaps),
        (lagged, normal),
    ]:
        assert_equal(xk.map(function, x, context=host), function(x))


def test_the_check_keeps_indices_in_range_and_counts_positive(host, numbers):
    table, seen = numbers(100), set()

    def look_up(i):
        seen.update(np.unique(np.sign(i)).tolist())
        return table[i]

    indices = numbers(100_000, 2, dtype=np.int8) % 3 + np.array([1, -100], np.int8)
    assert_equal(xk.map(look_up, indices, context=host), table[indices])
    assert seen == {-1, 1}


def test_a_halo_that_is_too_narrow_is_noticed(computing, numbers):
    def smooth(u):
        return shifted(shifted(u))[1:]

    u = numbers(5001, 64)
    assert_equal(xk.map(smooth, xk.halo(u, 1, 0), plan=CHUNKED, **computing.options), smooth(u))


@pytest.mark.parametrize("off", [False, 0])
def test_a_function_that_changes_its_own_mode_is_checked_again(host, numbers, off):
    x = numbers(20_000, 16)

    class Centring:
        rows, centres = 0, off

        def __call__(self, chunk):
            result = centred(chunk) if self.centres else chunk + 1
            self.rows += len(chunk)
            self.centres |= bool((chunk[-1] == x[-1]).all()) and self.rows >= len(x)
            return result

    function = Centring()
    assert_equal(xk.map(function, x, plan=CHUNKED, context=host), x + 1)
    assert_allclose(xk.map(function, x, plan=CHUNKED, context=host), centred(x), atol=1e-4)


def test_a_count_that_ends_a_warm_up_is_a_setting(host, numbers):
    x = numbers(20_000, 16)
    rows, state, sizes = 0, {"rows": 0}, []

    def by_variable(chunk):
        nonlocal rows
        rows += len(chunk)
        return centred(chunk) if rows > 2 * len(x) else chunk + 1

    def by_member(chunk):
        state["rows"] += len(chunk)
        return centred(chunk) if state["rows"] > 2 * len(x) else chunk + 1

    def by_list(chunk):
        sizes.append(len(chunk))
        return centred(chunk) if sum(sizes) > 2 * len(x) else chunk + 1

    class Seen:
        rows = 0

        def __bool__(self):
            return self.rows > 2 * len(x)

    def counting_in(seen, is_warm):
        def function(chunk):
            seen.rows += len(chunk)
            return centred(chunk) if is_warm(seen) else chunk + 1

        return function

    def by_pattern(seen):
        match seen:
            case types.SimpleNamespace(rows=rows):
                return rows > 2 * len(x)

    rows_of = operator.attrgetter("rows")
    for function in (
        by_variable,
        by_member,
        by_list,
        counting_in(Seen(), bool),
        counting_in(types.SimpleNamespace(rows=0), by_pattern),
        counting_in(types.SimpleNamespace(rows=0), lambda seen: rows_of(seen) > 2 * len(x)),
    ):
        assert_equal(xk.map(function, x, plan=CHUNKED, context=host), x + 1)
        xk.map(function, x, plan=CHUNKED, context=host)  # The warm-up ends within this one.
        assert_allclose(xk.map(function, x, plan=CHUNKED, context=host), centred(x), atol=1e-4)


def test_a_counter_object_and_the_length_of_a_long_list_are_settings(host, numbers):
    x = numbers(20_000, 16)
    ticks, history = itertools.count(), [0] * 1000
    for centres, change in (
        (lambda: next(ticks) > 1000, lambda: [next(ticks) for _ in range(1000)]),
        (lambda: len(history) > 1000, lambda: history.append(0)),
    ):

        def function(chunk, centres=centres):
            return centred(chunk) if centres() else chunk + 1

        assert_equal(xk.map(function, x, plan=CHUNKED, context=host), x + 1)
        change()
        assert_allclose(xk.map(function, x, plan=CHUNKED, context=host), centred(x), atol=1e-4)


def test_tallies_that_the_function_never_looks_at_are_no_settings(host, numbers):
    x = numbers(20_000, 16)
    rows, counts, log = 0, {"calls": 0}, []
    totals = types.SimpleNamespace(rows=0, last=None)

    def counting(chunk):
        nonlocal rows
        rows += len(chunk)
        counts["calls"] += 1
        log.append(f"{len(chunk)} rows")
        totals.rows += len(chunk)
        totals.last = time.monotonic()
        return chunk + 1

    xk.map(counting, x, plan=CHUNKED, context=host)
    checked = rows
    assert checked > len(x)
    for _ in range(2):
        assert_equal(xk.map(counting, x, plan=CHUNKED, context=host), x + 1)
    assert rows == checked + 2 * len(x)


def test_a_function_that_must_run_whole_is_not_checked_again_for_its_own_changes(host):
    x, step = np.ones((20_000, 16)), 0

    def advancing(chunk):
        nonlocal step
        step += 1
        return chunk * step

    first = xk.map(advancing, x, plan=CHUNKED, context=host)
    for later in 1, 2:
        assert_equal(xk.map(advancing, x, plan=CHUNKED, context=host), first + later)


def test_rounding_is_no_dependence_and_the_check_is_made_once(computing, numbers):
    sizes = []

    def rounding(x):
        sizes.append(len(x))
        return x * (1.001 if len(x) % 2 else 1)  # As another batch size picks another kernel.

    x = numbers(100_000, 4)
    xk.map(rounding, x, plan=CHUNKED, **computing.options)
    assert max(sizes) < len(x) < sum(sizes)
    sizes.clear()
    xk.map(rounding, x, plan=CHUNKED, **computing.options)
    assert sum(sizes) == len(x)


def test_a_comparison_of_equal_neighbours_is_noticed(host):
    def starts(keys):
        return np.r_[True, keys[1:] != keys[:-1]]

    keys = np.arange(600_000) // 1000
    assert_equal(xk.map(starts, keys, plan=CHUNKED, context=host), starts(keys))


@dataclasses.dataclass(slots=True)
class Step:
    options: dict
    axis: int = 1

    def apply(self, x):
        return x - x.max(self.axis, keepdims=True) if self.options["centres"] else x + 0


class Program:
    def __init__(self):
        self.step = Step({"centres": False})
        self.calls = self.epoch = 0

    def run(self, x):
        self.calls += 1
        return self.step.apply(x)


def test_the_check_is_made_again_if_a_setting_changes_and_only_then(host):
    x, program = np.arange(400_000.0).reshape(-1, 4), Program()

    def calls_for_a_map():
        before = program.calls
        got = xk.map(program.run, x, plan="pipelined:chunk=1MiB", context=host)
        assert_equal(got, program.step.apply(x))
        return program.calls - before

    first, usual = calls_for_a_map(), calls_for_a_map()
    program.epoch += 1
    assert calls_for_a_map() == usual < first
    program.step.options["centres"] = True
    assert calls_for_a_map() > usual
    program.step.axis = 0
    calls_for_a_map()


Mode = enum.Enum("Mode", ["ROWS", "ALL"])


def check_that_a_change_is_seen(host, centres, change):
    def function(x):
        return x - x.max(0) * centres()

    x = np.arange(400_000.0).reshape(-1, 4)
    assert_equal(xk.map(function, x, plan=CHUNKED, context=host), x)
    change()
    assert_equal(xk.map(function, x, plan=CHUNKED, context=host), x - x.max(0))


def test_settings_are_seen_however_they_are_held(host):
    options, flags = {"scale": True}, set()
    first, second = types.SimpleNamespace(mode=Mode.ROWS), types.SimpleNamespace(centres=False)
    cached = functools.cache(lambda: types.SimpleNamespace(centres=False))
    for centres, change in (
        (lambda: first.mode is Mode.ALL, lambda: setattr(first, "mode", Mode.ALL)),
        (lambda: any(vars(second).values()), lambda: setattr(second, "centres", True)),
        (lambda: "centre" in options, lambda: options.update(centre=options.pop("scale"))),
        (lambda: "centre" in flags, lambda: flags.add("centre")),
        (lambda: cached().centres, lambda: setattr(cached(), "centres", True)),
    ):
        check_that_a_change_is_seen(host, centres, change)


def test_settings_in_the_environment_and_in_libraries_objects_are_seen(host, monkeypatch):
    wrapper, log = textwrap.TextWrapper(), logging.Logger("own")
    parser = configparser.ConfigParser()
    parser["map"] = {"centres": "no"}
    many, step = dict.fromkeys(["centres", *range(1000)], False), Step({}, 0)
    monkeypatch.setattr(logging, "raiseExceptions", False)
    for centres, change in (
        (lambda: "CENTRE" in os.environ, lambda: monkeypatch.setenv("CENTRE", "1")),
        (lambda: os.getenv("CENTRE") == "2", lambda: monkeypatch.setenv("CENTRE", "2")),
        (lambda: logging.raiseExceptions, lambda: setattr(logging, "raiseExceptions", True)),
        (lambda: log.disabled, lambda: setattr(log, "disabled", True)),
        (lambda: len(wrapper.wrap("two words")) > 1, lambda: setattr(wrapper, "width", 5)),
        (lambda: parser.getboolean("map", "centres"), lambda: parser.set("map", "centres", "1")),
        (lambda: many["centres"], lambda: many.update(centres=True)),
        (lambda: "1" in "{.axis}".format(step), lambda: setattr(step, "axis", 1)),  # noqa: UP032
    ):
        check_that_a_change_is_seen(host, centres, change)


LIBRARY = """
class Holder:
    __slots__ = ("_held",)
    value = property(lambda self: self._held)

class Configuration:
    def __getattr__(self, name):
        return self._nodes[name]._held

class Chain:
    def __init__(self, steps):
        self.steps, self.runs = steps, 0

    def run(self):
        self.runs = self.runs + 1
        return self.steps[0].apply()

class Centring:
    centres = True
"""


@pytest.fixture
def library(tmp_path, monkeypatch):
    """Installed outside Python's own folders, as by a cluster's modules."""
    for name, text in ("tools/__init__.py", LIBRARY), ("tools-1.dist-info/RECORD", "tools/a,,"):
        (tmp_path / name).parent.mkdir()
        (tmp_path / name).write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("tools")
    del sys.modules["tools"]


def test_settings_are_seen_however_a_library_holds_them(host, library):
    class Own:
        centres = False

        def apply(self):
            return self.centres

    holder, configuration, own = library.Holder(), library.Configuration(), Own()
    configuration._nodes = {f"key{i}": library.Holder() for i in range(500)}
    for each in holder, *configuration._nodes.values():
        each._held = False
    last, chain, kinds = configuration._nodes["key499"], library.Chain([own]), [library.Holder]
    for centres, change in (
        (lambda: holder.value, lambda: setattr(holder, "_held", True)),
        (lambda: configuration.key499, lambda: setattr(last, "_held", True)),
        (chain.run, lambda: setattr(own, "centres", True)),
        (lambda: hasattr(kinds[0], "centres"), lambda: kinds.__setitem__(0, library.Centring)),
    ):
        check_that_a_change_is_seen(host, centres, change)


def test_a_models_private_attribute_is_a_setting(host):
    class Model(pytest.importorskip("torch").nn.Module):
        def forward(self):
            return self._options["centres"]

    model = Model()
    model._options = {"centres": False}
    check_that_a_change_is_seen(host, model, lambda: model._options.update(centres=True))


def test_the_state_of_a_librarys_object_is_no_setting(host, numbers, library):
    x, sizes, chain = numbers(20_000, 16), [], library.Chain([types.SimpleNamespace(apply=int)])

    def counting(chunk):
        sizes.append(len(chunk))
        return chunk + chain.run()

    xk.map(counting, x, plan=CHUNKED, context=host)
    checked = sum(sizes)
    xk.map(counting, x, plan=CHUNKED, context=host)
    assert sum(sizes) - checked == len(x) < checked


def test_a_setting_that_only_a_library_base_class_reads_is_seen(host, numbers):
    class Lines(textwrap.TextWrapper):
        def __init__(self):
            super().__init__()
            self.width = 80

        def __call__(self, chunk):
            return centred(chunk) if len(super().wrap("two words")) > 1 else chunk + 1

    x, function = numbers(20_000, 16), Lines()
    assert_equal(xk.map(function, x, plan=CHUNKED, context=host), x + 1)
    function.width = 5
    assert_allclose(xk.map(function, x, plan=CHUNKED, context=host), centred(x), atol=1e-4)


def test_objects_that_refuse_questions_do_no_harm(host):
    class Scale:
        def __getattr__(self, name):
            return {"factor": 2}[name]

        def __call__(self, x):
            return x * self.factor if len(x) else gone

    gone = weakref.proxy(Program())
    assert_equal(xk.map(Scale(), np.arange(9), context=host), 2 * np.arange(9))


def test_rounding_on_equal_rows_is_no_dependence(host, numbers):
    sizes = []

    def slope(x):
        sizes.append(len(x))
        size = len(x)
        kernel = np.fft.rfft([1.0, 0, -1], size)[:, None]
        return np.fft.irfft(np.fft.rfft(x, axis=0) * kernel, size, axis=0)[2:]

    x = numbers(50_002, 4, dtype=np.float64) / 7
    assert_allclose(
        xk.map(slope, xk.halo(x, 1), plan=CHUNKED, context=host), x[2:] - x[:-2], 0, 1e-9
    )
    assert max(sizes) < 50_000


def test_methods_with_one_decorator_are_each_checked(host):
    def decorated(method):
        return functools.wraps(method)(lambda *arguments: method(*arguments))

    class Steps:
        @decorated
        def right(self, x, y):
            y[...] = x

        @decorated
        def wrong(self, x, y):
            pass

    x, y = np.ones(100), np.ones(100)
    xk.map(Steps().right, x, out=y, context=host)
    with pytest.raises(ValueError, match="writes nothing"):
        xk.map(Steps().wrong, x, out=y, context=host)


def test_a_small_map_is_checked_although_one_in_place_has_passed(host):
    x, y = np.ones(100), np.ones(100)
    xk.map(adding, x, out=xk.inout(y), context=host)
    with pytest.raises(ValueError, match="reads an output"):
        xk.map(adding, x, out=y, context=host)


def nothing(x, y):
    y = 2 * x  # noqa: F841


def part(x, y):
    y[:, 1:] = x[:, 1:]


def adding(x, y):
    y += x


@pytest.mark.parametrize("count", [1, 3, 100_000])
@pytest.mark.parametrize(
    ("function", "cause"), [(nothing, "writes nothing to out"), (part, "inout"), (adding, "inout")]
)
def test_an_output_that_is_not_written_is_refused(computing, numbers, function, cause, count):
    y = np.ones((count, 4), np.float32)
    for _ in range(2):
        with pytest.raises(ValueError, match=cause):
            xk.map(function, numbers(count, 4) + 1, out=y, **computing.options)
    assert (y == 1).all()


def test_gaps_between_fields_need_not_be_written(host, numbers):
    def fill(x, y):
        y["a"], y["b"] = 1, x

    x = numbers(100_000)
    y = np.empty(len(x), np.dtype([("a", "u1"), ("b", "f4")], align=True))
    assert_equal(xk.map(fill, x, out=y, context=host)["b"], x)


def test_a_function_that_must_run_whole_and_cannot_gets_a_remedy(computing, numbers):
    options = {
        "like": computing.like,
        "context": xk.Context(computing.device, device_limit=1 << 20),
    }
    x = numbers(1 << 16, 16)
    with pytest.raises(xk.Error, match=r"centred must run on all rows.*check=False"):
        xk.map(centred, x, **options)
    assert xk.map(centred, x, check=False, **options).shape == x.shape
    expected = np.concatenate([centred(each) for each in np.split(x, 64)])
    assert_allclose(xk.map(centred, x, rows=1024, **options), expected, atol=1e-3)
    with pytest.raises(ZeroDivisionError):
        xk.map(lambda x, y: 1 / 0, x, out=x.copy(), **options)
