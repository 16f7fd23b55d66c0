import array

import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

import xferkit as xk

VIEWS = {
    "all": lambda a: a,
    "block": lambda a: a[1:-1, 2:],
    "steps": lambda a: a[::2, ::3, 1::2],
    "face": lambda a: a[:, :, 5],
    "transposed": lambda a: a.swapaxes(0, 2),
    "backwards": lambda a: a[::-1, :, ::-2],
    "element": lambda a: a[1:2, 2, 3],
    "nothing": lambda a: a[:, :0],
    "six axes": lambda a: a.reshape(6, 6, 8, 8, 10, 12)[::2, ::2, 1::3, ::3, ::3, ::5],
}


@pytest.mark.parametrize("count", [0, 1, 1024, 5_000_003])
def test_arrays_go_there_and_back(side, numbers, count):
    values = numbers(count)
    on_device = xk.to_device(values, **side.options)
    assert type(on_device) is type(side.put(values[:1]))
    assert_equal(side.get(on_device), values)
    assert_equal(xk.to_host(on_device, context=side.context), values, strict=True)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "float16", "complex128"])
def test_types_stay(side, numbers, dtype):
    values = numbers(3, 5, dtype=dtype)
    back = xk.to_host(xk.to_device(values, **side.options), context=side.context)
    assert_equal(back, values, strict=True)


@pytest.mark.parametrize(
    "values",
    [
        np.array(7.5),
        np.array(["2020-01-01"], "M8[D]"),
        np.array(["one", "three"]),
        np.array([(1, 2.5), (3, 4.5)], [("a", "i1"), ("b", "f8")]),
        np.array([(1, 2.5), (3, 4.5)], [("a", "i1"), ("b", "f8")])["b"],
    ],
)
def test_numpy_s_other_arrays_move(host, values):
    assert_equal(xk.to_host(xk.to_device(values, context=host), context=host), values, strict=True)


def test_bfloat16_moves_and_is_not_float16(computing, numbers):
    values = numbers(1000, dtype=pytest.importorskip("ml_dtypes").bfloat16)
    on_device = xk.to_device(values, **computing.options)
    assert "bfloat16" in str(on_device.dtype)
    back = xk.to_host(on_device, context=computing.context)
    assert (back.dtype, back.tobytes()) == (values.dtype, values.tobytes())
    with pytest.raises(TypeError, match="bfloat16"):
        computing.copy(on_device, np.empty(1000, np.float16))


@pytest.mark.parametrize("name", VIEWS)
def test_views_on_the_host_move(side, numbers, name):
    view = VIEWS[name]
    values = numbers(36, 64, 120)
    on_device = xk.to_device(view(values), **side.options)
    assert_equal(side.get(on_device), view(values))
    got, expected = np.zeros_like(values), np.zeros_like(values)
    side.copy(on_device, view(got))
    view(expected)[...] = view(values)
    assert_equal(got, expected)


@pytest.mark.parametrize("name", VIEWS)
def test_views_on_the_device_move(computing, numbers, name):
    if computing.name.startswith("torch") and name == "backwards":
        pytest.skip("PyTorch has no negative strides")
    view = VIEWS[name]
    values = numbers(36, 64, 120)
    assert_equal(xk.to_host(view(computing.put(values)), context=computing.context), view(values))
    expected = np.zeros_like(values)
    view(expected)[...] = view(values)
    for source in (view(values).copy(), view(computing.put(values))):
        got = computing.put(np.zeros_like(values))
        computing.copy(source, view(got))
        assert_equal(computing.get(got), expected)


def test_random_views_are_copied_as_numpy_copies_them(host, numbers):
    random = np.random.default_rng(2)

    def any_view(shape):
        order = random.permutation(len(shape))
        steps = random.choice([-2, -1, 1, 1, 2], len(shape))
        stored = numbers(*(2 * shape[order]), dtype=np.int16)
        if random.integers(2):
            stored = xk.to_device(stored, context=host)
        cut = tuple(slice(None, None, step) for step in steps)
        first = tuple(slice(extent) for extent in shape[order])
        return stored, lambda a: a[cut][first].transpose(np.argsort(order))

    for _ in range(300):
        shape = random.integers(1, 4, random.integers(1, 7))
        (source, read), (destination, written) = any_view(shape), any_view(shape)
        expected = destination.copy()
        written(expected)[...] = read(source)
        xk.copy(read(source), written(destination), context=host)
        assert_equal(destination, expected)


def test_read_only_sources_move(side, numbers, tmp_path):
    values = numbers(2000, 1000)
    values.tofile(tmp_path / "values")
    mapped = np.memmap(tmp_path / "values", values.dtype, "r", shape=values.shape)
    for source in (mapped, np.broadcast_to(values[0], values.shape)):
        assert_equal(side.get(xk.to_device(source, **side.options)), source)


def test_buffers_move(host):
    destination = bytearray(3)
    xk.copy(b"abc", destination, context=host)
    assert destination == b"abc"
    assert_equal(xk.to_host(array.array("d", [1, 2]), context=host), [1.0, 2.0], strict=True)


def test_take_moves_rows(side, numbers):
    table = numbers(1000, 4, 8)
    indices = np.array([[7, 999], [-1, 0]], np.int16)
    assert_equal(side.get(xk.to_device(xk.take(table, indices), **side.options)), table[indices])
    on_device = side.put(table)
    assert_equal(xk.to_host(xk.take(on_device, [5, 3]), context=side.context), table[[5, 3]])
    assert xk.to_host(xk.take(on_device, []), context=side.context).shape == (0, 4, 8)
    side.copy(table[:2], xk.take(on_device, [9, 4]))
    table[[9, 4]] = table[:2]
    assert_equal(side.get(on_device), table)


def test_take_has_masks_strided_tables_and_indices_on_the_device(side, numbers):
    cache = numbers(60, 2, 4, 6)
    mask = np.arange(60) % 7 == 3
    for table in (cache[:, 1], cache[::-1, :, ::2], cache.transpose(0, 3, 2, 1)):
        for indices in (mask, np.array([4, -1, 0])):
            for given in (indices, side.put(indices)):
                rows = xk.to_device(xk.take(table, given), **side.options)
                assert_equal(side.get(rows), table[indices])
    expected = cache.copy()
    expected[mask, 1] = -1
    side.copy(side.put(expected[mask, 1]), xk.take(cache[:, 1], mask))
    assert_equal(cache, expected)


def test_two_lists_match_member_by_member_or_row_by_row(host, numbers):
    source = [numbers(2, 3), numbers(2)]
    for target in ([np.zeros(2, "f4"), np.zeros((2, 3), "f4")], [np.zeros(8, "f4")]):
        with pytest.raises(ValueError, match=r"\[0\]: .*\(2, 3\)|has 2 arrays"):
            xk.copy(source, target, context=host)
        assert not any(each.any() for each in target)
    rows, target = numbers(7, 3), np.zeros((7, 3), "f4")
    xk.copy([rows[:5], rows[5:]], [target[:1], target[1:3], target[3:]], context=host)
    assert_equal(target, rows)


@pytest.mark.parametrize("dtype", [">i2", ">f8", ">c8"])
def test_big_endian_data_arrives_in_native_order(side, numbers, dtype):
    values = (numbers(300, 50) * (1 + 2j if "c" in dtype else 3)).astype(dtype)
    for source, expected in [
        (values, values),
        (values.T, values.T),
        ([values[:9], values[20::2]], np.concatenate([values[:9], values[20::2]])),
        (xk.take(values, [5, 2]), values[[5, 2]]),
    ]:
        arrived = xk.to_device(source, **side.options)
        assert side.get(arrived).dtype.isnative
        assert_equal(side.get(arrived), expected)
    back = np.zeros((2, 50), dtype)
    side.copy(arrived, back)
    assert_equal(back, values[[5, 2]])


def test_a_big_endian_table_arrives_in_native_order(host):
    kind = [("id", ">i4"), ("flag", "u1"), ("at", ">f8", 2), ("name", ">U2"), ("own", "<i2")]
    table = np.array([(1, 2, (3.5, 4), "ab", 5), (6, 7, (8, 9), "c", 10)], kind)
    arrived = xk.to_device(table, context=host)
    assert arrived.dtype == table.dtype.newbyteorder("=")
    assert all((arrived[name] == table[name]).all() for name in table.dtype.names)


def test_what_numpy_can_read_is_a_source(side):
    pandas, arrow, xarray = map(pytest.importorskip, ("pandas", "pyarrow", "xarray"))
    values = np.array([1.5, 2.5])
    for source in (
        pandas.Series(values, [7, 3]),
        pandas.Series(values, dtype="Float64"),
        arrow.array(values),
        arrow.chunked_array([[1.5], [2.5]]),
        xarray.DataArray(values),
        [1.5, 2.5],
    ):
        assert_equal(side.get(xk.to_device(source, **side.options)), values)
    assert_equal(side.get(xk.to_device(arrow.array([True, False]), **side.options)), [True, False])
    table = pandas.DataFrame({"dtype": [1.5, np.nan], "null_count": values})
    assert_equal(side.get(xk.to_device(table, **side.options)), table.to_numpy())
    for source in (
        pandas.Series([1, None], dtype="Int64"),
        pandas.DataFrame({"a": values, "b": pandas.array([1, None], dtype="Int64")}),
        pandas.Categorical([1, None]),
        arrow.array([1, None]),
        arrow.array([1, None]).dictionary_encode(null_encoding="encode"),
        arrow.chunked_array([arrow.RunEndEncodedArray.from_arrays([2, 3], [1, None])]),
        arrow.table({"a": [1, None]}),
        arrow.record_batch({"a": [1, None]}),
    ):
        with pytest.raises(TypeError, match="missing values"):
            xk.to_device(source, **side.options)
    with pytest.raises(ValueError, match="read-only"):
        side.copy(values, pandas.Series(values))


def test_a_list_is_its_arrays_joined(side, numbers):
    parts = [numbers(5, 3), numbers(0, 3), numbers(3, 700).T, numbers(9, 3)[::-1]]
    joined = xk.to_device(parts, **side.options)
    assert_equal(side.get(joined), np.concatenate(parts))
    back = [np.zeros_like(part) for part in parts]
    side.copy(joined, back)
    assert_equal(np.concatenate(back), np.concatenate(parts))

    unlike = [numbers(2, 3), numbers(4), numbers(1, 1, 5)]
    on_device = [side.put(np.zeros_like(part)) for part in unlike]
    side.copy(unlike, on_device)
    assert_equal(xk.to_host(on_device, context=side.context), np.concatenate(unlike, axis=None))


def test_a_copy_of_many_slices_is_whole_and_pins_no_more(side):
    context = xk.Context(side.device)
    row = np.arange(1 << 18, dtype=np.int32)
    held = []
    for rows in (256, 300):
        on_device = xk.to_device(np.broadcast_to(row, (rows, row.size)), side.like, context=context)
        held.append(context.held("pinned"))
    assert 0 < held[0] == held[1] <= 128 << 20
    assert (xk.to_host(on_device, context=context) == row).all()
    context.release_memory()
    assert context.held("pinned") == 0


def read_only(values):
    values.flags.writeable = False
    return values


@pytest.mark.parametrize(
    ("source", "destination", "kind", "cause"),
    [
        (np.ones((2, 3)), np.zeros((3, 2)), ValueError, r"\(2, 3\).*\(3, 2\)"),
        (np.ones(3, "i4"), np.zeros(3, "f4"), TypeError, "int32.*float32"),
        (np.ones(3, ">f4"), np.zeros(3), TypeError, ">f4"),
        (np.ones(3, object), np.zeros(3, object), TypeError, "Python objects"),
        (np.ones(3), read_only(np.zeros(3)), ValueError, "read-only"),
        (np.ones(3), np.lib.stride_tricks.as_strided(np.zeros(1), [3], [0]), ValueError, "itself"),
        (np.ma.ones(3), np.zeros(3), TypeError, "mask"),
        (["a", "b"], np.zeros(2), TypeError, "str is not an array"),
        (None, np.zeros(2), TypeError, "NoneType is not an array"),
        ([], np.zeros(0), ValueError, "empty list"),
        ([np.ones(1), np.ones(1, "f4")], np.zeros(2), TypeError, "mixes"),
        ([[np.ones(1)]], np.zeros(1), TypeError, "cannot hold a list"),
        (xk.take(np.ones(4), [0, 4]), np.zeros(2), ValueError, r"indices\[1\] = 4"),
        (xk.take(np.ones(4), [0, -5]), np.zeros(2), ValueError, r"indices\[1\] = -5"),
        (xk.take(np.ones(4)[::2], [2]), np.zeros(1), ValueError, r"indices\[0\] = 2"),
        ((np.ones(1),), np.zeros(1), ValueError, "has tuple, but the destination ndarray"),
    ],
)
@pytest.mark.parametrize("stream", [None, 0])
def test_a_bad_copy_is_refused_and_writes_nothing(host, source, destination, kind, cause, stream):
    with pytest.raises(kind, match=cause):
        xk.copy(source, destination, stream, host)
    host.synchronize()
    assert not destination.any()


def test_overlaps_are_refused(host):
    values = np.arange(10)
    for source, destination in [(values[1:], values[:-1]), (values[::-1], values)]:
        with pytest.raises(ValueError, match="overlap"):
            xk.copy(source, destination, context=host)
    with pytest.raises(ValueError, match="repeats"):
        xk.copy(np.array([1, 2]), xk.take(values, [3, 3]), context=host)
    assert_equal(values, np.arange(10))
    xk.copy(values[::-2], values[::2], context=host)
    assert_equal(values, [9, 1, 7, 3, 5, 5, 3, 7, 1, 9])


def test_other_bad_arguments_are_refused(host):
    with pytest.raises(TypeError, match="integers"):
        xk.take(np.ones(3), [0.5])
    with pytest.raises(ValueError, match="mask"):
        xk.take(np.ones(3), [True, False])
    with pytest.raises(TypeError, match="tuple"):
        xk.take(np.ones((3, 3)), np.nonzero(np.eye(3)))
    with pytest.raises(TypeError, match="like is"):
        xk.to_device(np.ones(3), like=array, context=host)
    with pytest.raises(TypeError, match="Context"):
        xk.to_device(np.ones(3), context="host")
    with pytest.raises(ValueError, match="gpu"):
        xk.Context("gpu")
    with pytest.raises(ValueError, match="threads"):
        xk.Context("host", threads=0)
    with pytest.raises(xk.Error) as caught:
        xk.Context(1000)
    assert caught.value.code == "no_device"
