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
        return self.values[rows]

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


def test_a_file_that_must_be_mapped_whole_and_cannot_is_not_read(numbers):
    source = Lazy(numbers(1 << 16, 16))
    with pytest.raises(xk.Error, match="must run on all rows"):
        xk.map(lambda x: x - x.mean(0), source, context=xk.Context("host", device_limit=1 << 20))
    assert source.longest <= 128


def test_a_column_with_its_library_s_own_type_is_an_input(host):
    column = pytest.importorskip("pandas").array([1, 2, 3], dtype="Int32")
    assert_equal(xk.map(np.negative, column, context=host), [-1, -2, -3])


def _add_neighbours(u, v):
    v[...] = u[:-4] + u[4:]


def _file_twice(library, folder, values):
    if library == "views":
        return (Lazy(values.copy()),) * 2
    if library == "h5py":
        file = pytest.importorskip("h5py").File(folder / "file", "w")
        file["x"] = values
        return file["x"], file["x"]
    zarr = pytest.importorskip("zarr", "3")
    zarr.create_array(folder / "x", data=values, chunks=(100, 16))
    return zarr.open(folder / "x", mode="r"), zarr.open(folder / ".." / folder.name / "x")


@pytest.mark.parametrize("library", ["h5py", "zarr", "views"])
@pytest.mark.parametrize(("mode", "padding"), [("wrap", "wrap"), ("nearest", "edge")])
@pytest.mark.parametrize("rows", [2001, 2049])
def test_a_file_may_be_the_output_of_its_own_halo(
    host, numbers, tmp_path, library, mode, padding, rows
):
    x = numbers(rows, 16)
    source, target = _file_twice(library, tmp_path, x)
    xk.map(_add_neighbours, xk.halo(source, 2, mode=mode), out=target, context=host)
    padded = np.pad(x, ((2, 2), (0, 0)), padding)
    assert_equal(target[0:rows], padded[:-4] + padded[4:])


def test_a_file_is_not_started_again_once_it_has_been_written(host, numbers, tmp_path):
    x = numbers(3000, 16)
    source, target = _file_twice("zarr", tmp_path, x)
    seen = []

    def add_one(u, v):
        seen.append(len(u))
        if 2000 < sum(seen) <= 2000 + len(u):
            raise MemoryError
        v[...] = u + 1

    with pytest.raises(MemoryError):
        xk.map(add_one, source, out=target, context=host, check=False)
    assert_equal(target[:100], x[:100] + 1)


def test_arrays_with_equal_values_are_not_one(host, numbers):
    def double(u, v):
        v[...] = 0
        v += 2 * u

    x = numbers(3000, 16)
    a, b = (pytest.importorskip("zarr", "3").create_array({}, data=x) for _ in range(2))
    xk.map(double, a, out=b, context=host)
    assert_equal(a[:], x)
    assert_equal(b[:], 2 * x)


def test_a_halo_over_its_own_memory_is_refused_under_any_name(host, numbers, tmp_path):
    x, swapped = numbers(3000, 16), numbers(3000, 16, dtype=">f4")
    labelled = pytest.importorskip("xarray").DataArray(x)
    np.save(tmp_path / "x.npy", np.stack([x, x]))
    read, written = (np.load(tmp_path / "x.npy", mmap_mode=mode) for mode in ("r", "r+"))
    pairs = [(swapped, swapped.view()), (labelled, labelled[:]), (labelled, x), (x, labelled)]
    for source, target in [*pairs, (read[1], written[1])]:
        with pytest.raises(ValueError, match="overlaps"):
            xk.map(_add_neighbours, xk.halo(source, 2, mode="wrap"), out=target, context=host)

    xk.map(_add_neighbours, xk.halo(read[0], 2, mode="wrap"), out=written[1], context=host)
    assert_equal(read[1], np.roll(x, 2, 0) + np.roll(x, -2, 0))


def test_rows_that_move_within_one_array_are_refused_before_any_is_written(host, numbers, tmp_path):
    x, swapped = numbers(3000, 16), numbers(3000, 16, dtype=">f4")
    start = x.copy()
    np.save(tmp_path / "x.npy", x)
    read, written = (np.load(tmp_path / "x.npy", mmap_mode="r+") for _ in range(2))
    tensor = pytest.importorskip("torch").from_numpy(x)
    for inputs, out in [
        ((read[:-1], x[1:]), written[1:]),
        ((written, xk.halo(read, 1, mode="reflect")), written),
        ((swapped[::-1], x), swapped),
        ((x[::-1], Lazy(start)), x),
        ((tensor[:-1400], Lazy(start[1400:])), tensor[1400:]),
    ]:
        with pytest.raises(ValueError, match="overlaps input"):
            xk.map(np.add, *inputs, out=out, context=host, check=False)
    assert_equal(x, start)
    assert_equal(read, start)

    xk.map(np.add, read, Lazy(start), out=written, context=host)
    assert_equal(read, 2 * start)


def test_a_file_behind_xarray_is_read_but_not_taken_for_an_output(host, numbers, tmp_path):
    xarray, x = pytest.importorskip("xarray"), numbers(3000, 16)
    pytest.importorskip("zarr", "3")
    xarray.Dataset({"v": (("t", "x"), x)}).to_zarr(tmp_path / "x", consolidated=False)
    v = xarray.open_dataset(tmp_path / "x", engine="zarr", chunks=None, consolidated=False).v
    assert_equal(xk.map(np.negative, v, context=host), -x)
    with pytest.raises(ValueError, match="load"):
        xk.map(np.negative, x, out=v, context=host)
    assert xk.map(np.negative, x, out=v.load(), context=host) is v
    assert_equal(v.values, -x)


def test_a_boundary_value_that_would_be_changed_is_refused(host):
    x = np.arange(10)
    with pytest.raises(ValueError, match=r"cannot hold 2\.5"):
        xk.map(lambda u: u[2:], xk.halo(x, 1, mode="constant", value=2.5), context=host)
