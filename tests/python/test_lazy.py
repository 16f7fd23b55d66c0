"""Sources and targets of `map` that are read and written a slab at a time."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from numpy.testing import assert_array_equal as assert_equal

import xferkit as xk
from xferkit import _slabs


@pytest.fixture(autouse=True)
def _small_slabs(monkeypatch):
    monkeypatch.setattr(_slabs, "SLAB_BYTES", 1 << 16)


class Lazy:
    def __init__(self, values, fails_from=None):
        self.values, self.shape, self.dtype = values, values.shape, values.dtype
        self.longest = 0
        self._fails_from = fails_from or len(values)

    def _note(self, rows):
        self.longest = max(self.longest, rows.stop - rows.start)
        if rows.stop > self._fails_from:
            raise OSError("mine")

    def __getitem__(self, rows):
        self._note(rows)
        return self.values[rows].copy()

    def __setitem__(self, rows, values):
        self._note(rows)
        self.values[rows] = values


def test_lazy_arrays_are_never_whole_in_memory(computing, numbers):
    def step(u, weights, v, sums, total):
        v[...] = (u[:-2] + u[2:]) * weights
        sums += v
        total += v.sum(0)

    u, weights, old = (numbers(*shape, dtype=int) for shape in [(5000, 8), (8,), (5000, 8)])
    lazy = [Lazy(each) for each in (u.astype(">i8"), np.zeros_like(u), old.copy())]
    total = np.zeros(8, int)
    out = lazy[1], xk.inout(lazy[2]), xk.reduce(total)
    xk.map(step, xk.halo(lazy[0], 1, mode="wrap"), xk.whole(weights), out=out, **computing.options)
    expected = (np.roll(u, 1, 0) + np.roll(u, -1, 0)) * weights
    assert_equal(lazy[1].values, expected)
    assert_equal(lazy[2].values, old + expected)
    assert_equal(total, expected.sum(0))
    assert max(each.longest for each in lazy) <= 1026


def test_results_are_joined_across_slabs_in_batches(computing, numbers):
    x = numbers(5000, 16)
    expected = np.concatenate([x[i : i + 300] - x[i] for i in range(0, 5000, 300)])
    assert_equal(xk.map(lambda x: x - x[0], Lazy(x), rows=300, **computing.options), expected)
    assert_equal(xk.map(lambda x: x - x[0], Lazy(x), **computing.options), x - x[0])
    assert_equal(xk.map(lambda x: x + 1, x.astype(">f4"), **computing.options), x + 1, strict=True)


@pytest.mark.parametrize("failing", [0, 1])
def test_a_file_s_error_comes_through(host, numbers, failing):
    x, y = (Lazy(numbers(5000, 16), 4999 if i == failing else None) for i in range(2))
    with pytest.raises(OSError, match="mine"):
        xk.map(np.negative, x, out=y, context=host, check=False)


def test_an_hdf5_data_set_is_tuned_and_changed_in_place(computing, numbers, tmp_path):
    def halve(x, y):
        y[...] = x / 2

    x = numbers(200, 30, 20)
    with pytest.importorskip("h5py").File(tmp_path / "data.h5", "w") as file:
        data = file.create_dataset("x", data=x, chunks=(8, 30, 20), compression="gzip")
        report = xk.tune(halve, data, out=data, plans=["pinned"], **computing.options)
        assert report.items == 24
        assert xk.map(halve, data, out=data, **computing.options) is data
        assert_allclose(computing.get(xk.to_device(data, **computing.options)), x / 2)
        with pytest.raises(ValueError, match="overlaps"):
            xk.map(halve, xk.halo(data, 1, mode="wrap"), out=data, **computing.options)


def test_a_file_that_must_be_mapped_whole_and_cannot_is_not_read(numbers):
    source = Lazy(numbers(1 << 16, 16))
    with pytest.raises(xk.Error, match="must run on all rows"):
        xk.map(lambda x: x - x.mean(0), source, context=xk.Context("host", device_limit=1 << 20))
    assert source.longest <= 128


def test_a_column_with_its_library_s_own_type_is_an_input(host):
    column = pytest.importorskip("pandas").array([1, 2, 3], dtype="Int32")
    assert_equal(xk.map(np.negative, column, context=host), [-1, -2, -3])


def test_a_halo_over_its_own_output_is_refused_under_any_name(host, numbers, tmp_path):
    swapped = numbers(100, dtype=">f4")
    with pytest.importorskip("h5py").File(tmp_path / "file", "w") as file:
        file["x"] = numbers(100)
        for x, y in [(file["x"], file["x"]), (swapped, swapped.view())]:
            with pytest.raises(ValueError, match="overlaps"):
                xk.map(np.copyto, xk.halo(x, 1, mode="wrap"), out=y, context=host)
