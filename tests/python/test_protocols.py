"""Arrays and streams of libraries that xferkit does not know, on the host device."""

import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

import xferkit as xk

STREAM = 0x10000
OTHER_STREAM = 0x20000


class Packed:
    def __init__(self, values):
        self.values = values

    def __dlpack_device__(self):
        return self.values.__dlpack_device__()

    def __dlpack__(self, **request):
        return self.values.__dlpack__(**request)


class PackedBeforeVersion1(Packed):
    def __dlpack__(self, stream=None):
        return self.values.__dlpack__(stream=stream)


class Interfaced:
    def __init__(self, values, **facts):
        self.values = values
        self.__cuda_array_interface__ = {**values.__array_interface__, **facts}


class Stream:
    def __init__(self, handle=STREAM, version=0):
        self.__cuda_stream__ = lambda: (version, handle)


@pytest.mark.parametrize("wrap", [Packed, PackedBeforeVersion1, Interfaced])
def test_foreign_arrays_move(host, numbers, wrap):
    source, destination = numbers(6, 8), np.zeros((8, 3), np.float32)
    xk.copy(wrap(source[::-2].T), wrap(destination), context=host)
    assert_equal(destination, source[::-2].T)


@pytest.mark.parametrize("wrap", [Packed, Interfaced])
def test_a_foreign_array_may_be_read_only(host, wrap):
    if wrap is Packed:
        pytest.importorskip("numpy", "2.1", reason="earlier ones export no read-only array")
    values = np.ones(3)
    values.flags.writeable = False
    assert_equal(xk.to_host(wrap(values), context=host), values)
    with pytest.raises(ValueError, match="read-only"):
        xk.copy(np.zeros(3), wrap(values), context=host)


@pytest.mark.parametrize(("given", "told"), [(None, 1), (0, 1), (2, 2), (Stream(), STREAM)])
def test_a_dlpack_producer_is_told_the_stream(host, given, told):
    class OnGpu(Packed):
        def __dlpack_device__(self):
            return 2, 0

        def __dlpack__(self, stream, **request):
            assert stream == told
            return self.values.__dlpack__(**request)

    with pytest.raises(ValueError, match="on GPU 0, but the context is for the host device"):
        xk.copy(OnGpu(np.ones(3)), np.zeros(3), given, host)


@pytest.mark.parametrize("stream", [None, OTHER_STREAM])
def test_an_interface_s_stream_is_waited_for(host, numbers, stream):
    values, result = numbers(1 << 20), np.zeros(1 << 20, np.float32)
    on_device = xk.to_device(result, context=host)
    xk.copy(values, on_device, STREAM, host)
    xk.copy(Interfaced(on_device, stream=STREAM), result, stream, host)
    host.synchronize()
    assert_equal(result, values)


def test_arrays_live_while_they_are_in_flight(host, numbers):
    values, result = numbers(1 << 20), np.zeros(1 << 20, np.float32)
    source, stream = values.copy(), Stream()
    on_device = xk.to_device(result, context=host)
    watched = [weakref.ref(each) for each in (source, on_device, stream)]
    xk.copy(source, on_device, stream, host)
    del source
    xk.copy(on_device, result, stream, host)
    del on_device, stream
    host.synchronize()
    assert_equal(result, values)
    assert [each() for each in watched] == [None] * 3


def test_arrays_are_let_go_without_another_call(host):
    source, result = np.ones(1 << 20), np.zeros(1 << 20)
    result_when_dropped = []
    dropped = threading.Event()
    weakref.finalize(source, lambda: (result_when_dropped.append(result.all()), dropped.set()))
    xk.copy(source, result, STREAM, host)
    del source
    assert dropped.wait(30)
    assert result_when_dropped == [True]


@pytest.mark.parametrize(
    "dtype", [np.dtype([("a", "f4")]), np.dtype([("a", "u1"), ("b", "f4"), ("c", "u1")], True)]
)
def test_an_interface_describes_fields_and_gaps(host, dtype):
    values = np.ones(3, dtype)
    assert_equal(xk.to_host(Interfaced(values), context=host), values, strict=True)


def test_a_context_ends_after_its_copies(numbers):
    values, result = numbers(1 << 20), np.zeros(1 << 20, np.float32)
    xk.copy(values.copy(), result, STREAM, xk.Context("host"))
    assert_equal(result, values)


@pytest.mark.parametrize(
    ("source", "stream", "kind", "cause"),
    [
        (Interfaced(np.ones(3), stream=0), None, ValueError, "forbids"),
        (Interfaced(np.ones(3), mask=1), None, TypeError, "mask"),
        (Interfaced(np.ones(3), strides=(8, 8)), None, ValueError, "strides"),
        (Interfaced(np.ones(3), data=(0, False)), None, ValueError, "null"),
        (Packed(np.ones(3, "M8[D]")), None, TypeError, "cannot be shared"),
        (np.ones(3), Stream(version=1), TypeError, "version 1"),
        (np.ones(3), "default", TypeError, "__cuda_stream__"),
        (np.ones(3), -1, ValueError, "handle"),
    ],
)
def test_a_broken_protocol_is_refused(host, source, stream, kind, cause):
    with pytest.raises(kind, match=cause):
        xk.copy(source, np.zeros(3), stream, host)
