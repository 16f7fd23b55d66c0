"""What is particular to a framework: its streams, its pool and its kinds of array."""

import signal
import sys
import threading

import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

import xferkit as xk

COUNT = 1 << 22
STALL_CYCLES = 100_000_000


class Streams:
    """Non-blocking streams that can be kept busy, so that a missing wait shows."""

    def __init__(self, name):
        self.module = module = pytest.importorskip(name)
        if name == "torch":
            self.new, self.use = module.cuda.Stream, module.cuda.stream
            self.current = lambda: module.cuda.current_stream().cuda_stream
            self.stall = lambda: module.cuda._sleep(STALL_CYCLES)
            self.is_done = lambda stream: stream.query()
            self.default = module.cuda.default_stream
        else:
            self.new, self.use = lambda: module.cuda.Stream(non_blocking=True), lambda s: s
            self.current = lambda: module.cuda.get_current_stream().ptr
            code = f"for (auto end = clock64() + {STALL_CYCLES}; clock64() < end;);"
            kernel = module.RawKernel(f'extern "C" __global__ void stall() {{ {code} }}', "stall")
            self.stall = lambda: kernel((1,), (1,), ())
            self.is_done = lambda stream: stream.done
            self.default = lambda: module.cuda.Stream.null

    def filled_late(self, value, count=COUNT):
        """On the current stream. Kernels are loaded first, as loading waits for the card."""
        array = xk.to_device(np.zeros(count, np.float32), self.module)
        array += 0
        self.stall()
        array += value
        return array


@pytest.fixture(params=["cupy", "torch"])
def streams(request, gpu):
    return Streams(request.param)


@pytest.mark.parametrize("count", [1024, COUNT])
@pytest.mark.parametrize("own_stream", [False, True])
def test_a_copy_follows_the_current_stream(streams, count, own_stream):
    for value in (1, 2):
        stream = streams.new() if own_stream else None
        with streams.use(stream) if stream else np.errstate():
            assert (xk.to_host(streams.filled_late(value, count)) == value).all()


def test_a_copy_on_a_stream_follows_the_current_one_and_keeps_its_arrays(streams):
    current, given = streams.new(), streams.new()
    for value in (1, 2):
        result = np.zeros(COUNT, np.float32)
        with streams.use(current):
            xk.copy(streams.filled_late(value), result, given)
            busy = not streams.is_done(given)
            # The pool would hand the source's memory out again.
            other = xk.to_device(np.full(COUNT, -1, np.float32), streams.module)
        given.synchronize()
        assert (result == value).all()
        del other
    assert busy


def test_later_work_on_the_stream_sees_an_upload(streams, numbers):
    values, stream = numbers(COUNT), streams.new()
    with streams.use(stream):
        on_device = streams.filled_late(1)
        xk.copy(values.copy(), on_device, stream)
        assert_equal(xk.to_host(2 * on_device), 2 * values)


def test_a_function_follows_the_current_stream_and_has_its_own(streams, numbers):
    seen = set()

    def shift(x, y):
        seen.add(streams.current())
        y[...] = (x + offset) * 2 - x  # Its temporaries come from the pool.

    x = numbers(COUNT)
    with streams.use(streams.new()):
        mine = streams.current()
        for value in (1, 2):
            offset = streams.filled_late(value, 1)
            y = xk.map(shift, x, out=np.empty_like(x), like=streams.module, check=False)
            assert_equal(y, x + 2 * value)
        assert streams.current() == mine
    assert len(seen - {0, mine}) == len(seen) == 1


@pytest.mark.parametrize("count", [20_000, 250_000, 500_000])
def test_a_blocking_upload_has_arrived_for_every_stream(streams, count):
    side, values = streams.new(), np.ones(count, np.float32)
    traffic = np.ones(1 << 24, np.float32)
    sink, third = xk.to_device(traffic, streams.module), streams.new()
    with xk.pin(traffic):
        for value in range(20):
            xk.copy(traffic, sink, third)
            arrived = xk.to_device(values * value, streams.module)
            with streams.use(side):
                assert bool((arrived == value).all())


def test_a_copy_on_a_side_stream_leaves_the_default_one_alone(streams):
    values, side = np.ones(COUNT, np.float32), streams.new()
    for _ in range(2):  # The first allocates.
        streams.default().synchronize()
        for _ in range(4):
            streams.stall()
        with streams.use(side):
            xk.to_device(values, streams.module)
        busy = not streams.is_done(streams.default())
    assert busy


def test_ctrl_c_stops_a_wait_for_a_stream(streams):
    on_device, values = streams.filled_late(1), np.ones(COUNT, np.float32)
    waits = [
        lambda: xk.to_host(on_device),
        lambda: xk.map(lambda x: x, on_device, check=False),
        lambda: (xk.copy(values, on_device, 0), xk.default_context().synchronize()),
    ]
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    for wait in waits:
        wait()
        for _ in range(10):
            streams.stall()
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            wait()
        assert not streams.is_done(streams.default())
        streams.default().synchronize()
    signal.signal(signal.SIGINT, before)


def test_protocols_carry_a_framework_s_stream(streams):
    class Packed:
        def __init__(self, array):
            self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__

    class Interfaced:
        def __init__(self, array):
            self.array = array
            facts = {"version": 3, "stream": streams.current()}
            self.__cuda_array_interface__ = {**array.__cuda_array_interface__, **facts}

    for value, wrap in enumerate([Packed, Interfaced] * 2, 1):
        with streams.use(streams.new()):
            assert (xk.to_host(wrap(streams.filled_late(value)[::2])) == value).all()


def test_the_host_device_refuses_a_gpu_s_array(streams, host):
    with pytest.raises(ValueError, match="on GPU"):
        xk.to_host(xk.to_device(np.ones(3), streams.module), context=host)


def test_a_process_ends_and_forks_quietly(streams, python):
    program = f"""
        import os, warnings, {streams.module.__name__}
        warnings.simplefilter("ignore", DeprecationWarning)
        x = np.ones(1 << 24)
        on_device = xk.to_device(x)
        if os.fork() == 0:
            os._exit(0)
        print(os.wait()[1], type(on_device).__module__.partition(".")[0])
        xk.copy(on_device, x, 0)
    """
    assert python(program) == f"0 {streams.module.__name__}"


def test_torch_tensors_on_the_cpu_move(host):
    torch = pytest.importorskip("torch")
    source = torch.arange(24).reshape(4, 6).to(torch.bfloat16).T[1:]
    assert torch.equal(xk.to_host(source, torch, context=host), source)
    weights = torch.zeros(3, requires_grad=True)
    with pytest.raises(ValueError, match="read-only"):
        xk.copy(torch.ones(3), weights, context=host)
    with torch.no_grad():
        xk.copy(torch.ones(3), weights, context=host)
    assert_equal(xk.to_host(weights, context=host), [1, 1, 1])
    with pytest.raises(ValueError, match="resolve_conj"):
        xk.to_host(torch.ones(3, dtype=torch.complex64).conj(), context=host)
    for unfit in (torch.ones(3).to_sparse(), torch.ones(3, device="meta")):
        with pytest.raises(TypeError, match="cannot move"):
            xk.to_host(unfit, context=host)


def test_torch_runs_a_model_on_pinned_tensors(gpu):
    torch = pytest.importorskip("torch")
    model = torch.nn.Linear(64, 8).cuda()
    x, y = torch.randn(100_000, 64).pin_memory(), torch.empty(100_000, 8)
    xk.map(lambda x, y: y.copy_(model(x)), x, out=y)
    torch.testing.assert_close(y, model(x.cuda()).cpu(), atol=1e-4, rtol=1e-4)
    assert torch.equal(xk.to_device(x.flip(0).T).cpu(), x.flip(0).T)


def test_a_function_gets_the_framework_that_it_names_of_cupy_and_torch(gpu, numbers):
    cupy, torch = pytest.importorskip("cupy"), pytest.importorskip("torch")
    x = numbers(1000)
    assert_equal(xk.map(lambda x, y: cupy.add(x, x, out=y), x, out=x.copy()), 2 * x)
    assert_equal(xk.map(lambda x, y: torch.add(x, x, out=y), x, out=x.copy()), 2 * x)
    tensor = torch.empty(1000, device="cuda")
    xk.copy(cupy.asarray(x), tensor)
    assert_equal(tensor.cpu().numpy(), x)


@pytest.mark.filterwarnings("error:.*kept a chunk", "ignore:.*Grid size")
def test_numba_kernels_run_on_the_chunk_s_stream(gpu, numbers):
    cuda = pytest.importorskip("numba.cuda")

    @cuda.jit
    def double(x, y):
        i = cuda.grid(1)
        if i < x.size:
            y[i] = 2 * x[i]

    def launch(x, y):
        double[(x.size + 255) // 256, 256, x.stream](x, y)

    x, y = numbers(COUNT), np.empty(COUNT, np.float32)
    assert xk.tune(launch, x, out=y, like=cuda, budget_seconds=1).best.status == "ok"
    assert_equal(xk.map(launch, x, out=y, like=cuda), 2 * x)

    stream = cuda.stream()
    on_device = cuda.device_array(COUNT, np.float32, stream=stream)
    xk.copy(x, on_device, stream)
    launch(on_device, on_device)
    assert_equal(xk.to_host(on_device[::2]), 2 * x[::2])


@pytest.mark.parametrize("kind", ["managed_array", "mapped_array"])
def test_numba_s_arrays_on_the_host_keep_their_stream(gpu, kind):
    cuda, streams = pytest.importorskip("numba.cuda"), Streams("cupy")
    stream = streams.new()
    array = getattr(cuda, kind)(4, stream=cuda.external_stream(stream.ptr))
    address = array.__cuda_array_interface__["data"][0]
    code = "*reinterpret_cast<double*>(at) = value;"
    store = streams.module.RawKernel(
        f'extern "C" __global__ void store(size_t at, double value) {{ {code} }}', "store"
    )
    for value, view in enumerate([array, array, array[:2]]):
        with stream:
            streams.stall()
            store((1,), (1,), (np.uint64(address), np.float64(value)))
        assert xk.to_host(view)[0] == value


def test_the_default_framework_stays_when_another_is_imported(gpu, python):
    for name in ("cupy", "torch"):
        pytest.importorskip(name)
    program = """
        def made(**names):
            return eval("type(xk.to_device(np.ones(3))).__name__", {"xk": xk, "np": np, **names})
        import torch
        import cupy
        print(type(xk.to_device(np.ones(3))).__name__, made(), made(cp=cupy))
    """
    assert python(program) == "Tensor Tensor ndarray"


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_jax_arrays_are_sources(numbers, monkeypatch, dtype):
    if "jax" not in sys.modules:
        monkeypatch.setenv("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = pytest.importorskip("jax")
    context = xk.Context("host") if jax.default_backend() == "cpu" else None
    values = numbers(2000, 1000, dtype=dtype)
    doubled = 2 * jax.numpy.asarray(values)
    assert xk.to_host(doubled, context=context).tobytes() == (values + values).tobytes()
    with pytest.raises(ValueError, match="read-only"):
        xk.copy(values, doubled, context=context)


def test_torch_autograd_notices_that_a_saved_tensor_was_overwritten():
    torch = pytest.importorskip("torch")
    weight, saved = torch.ones(4, requires_grad=True), torch.ones(4)
    loss = (weight * saved).sum()
    xk.copy(np.zeros(4, np.float32), saved, context=xk.Context("host"))
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()
