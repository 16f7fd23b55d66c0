"""Threads, signals, forks and the interpreter's end."""

import ast
import runpy
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal as assert_equal

import xferkit as xk
from xferkit import _progress


@pytest.fixture(autouse=True)
def _ctrl_c_works():
    """A process that a script starts in the background ignores it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def affine(x, y):
    y[...] = 2 * x + 1


def test_threads_share_a_context(computing, numbers):
    def work(x):
        for _ in range(5):
            y = xk.map(affine, x, out=x.copy(), plan="pipelined:chunk=64KiB", **computing.options)
            on_device, back = xk.to_device(y, **computing.options), np.empty_like(y)
            computing.copy(on_device, back, 0)
            (computing.context or xk.default_context()).synchronize()
            assert_equal(back, 2 * x + 1)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [numbers(100_000) for _ in range(3)]))


@pytest.fixture
def long_copy(host):
    source = np.broadcast_to(np.ones(1 << 20, np.uint8), (1024, 1 << 20))
    destination = np.zeros(source.shape, np.uint8)
    return lambda **options: xk.copy(source, destination, context=host, **options), destination


def test_other_threads_run_during_a_copy_and_ctrl_c_stops_it(long_copy):
    copy, destination = long_copy

    def interrupt_once_it_has_begun():
        while not destination[:256, 0].any():
            time.sleep(0.001)
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt_once_it_has_begun, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        copy()
    assert destination[0, 0] == 1
    assert destination[-1, -1] == 0


def test_long_work_shows_progress_on_a_terminal(long_copy, capsys, monkeypatch):
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    long_copy[0]()
    assert "M/1.00G" in capsys.readouterr().err


@pytest.mark.parametrize("call", [xk.map, xk.tune])
def test_ctrl_c_stops_a_job(computing, numbers, call):
    calls = []

    def slow(x, y):
        calls.append(len(x))
        if len(calls) == 5:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        time.sleep(0.01)
        affine(x, y)

    x, plan = numbers(1 << 20), "pipelined:chunk=4KiB"
    options = {"plan": plan} if call is xk.map else {"plans": [plan]}
    with pytest.raises(KeyboardInterrupt):
        call(slow, x, out=x.copy(), **options, **computing.options)
    assert len(calls) < 500
    assert_equal(xk.map(affine, x, out=x.copy(), **computing.options), 2 * x + 1)


def test_import_needs_no_gpu_and_loads_no_framework(python):
    program = """
        import sys
        print({"cupy", "torch", "numba", "jax", "tqdm"} & set(sys.modules))
        try:
            xk.copy(np.ones(1), np.ones(1))
        except xk.Error as failure:
            print(failure.code)
        try:
            xk.to_device(np.ones(1))
        except TypeError as failure:
            print("import cupy" in str(failure))
    """
    assert python(program, CUDA_VISIBLE_DEVICES="").split() == ["set()", "no_device", "True"]


def test_a_forked_child_ends_well_and_leaves_the_parent_alone(python):
    program = """
        import os, sys, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        context = xk.Context("host")
        x, y = np.arange(1e6), np.zeros(1_000_000)
        on_device = xk.to_device(x, context=context)
        xk.copy(on_device, y, 0, context)
        if os.fork() == 0:
            try:
                xk.copy(x, y, context=context)
            except xk.Error as failure:
                own = xk.to_host(x, context=xk.Context("host"))
                sys.exit(0 if "forked" in str(failure) and (own == x).all() else 1)
            sys.exit(2)
        context.synchronize()
        print(os.wait()[1], (x == y).all())
    """
    assert python(program) == "0 True"


def test_the_interpreter_ends_quietly_with_work_under_way(python):
    program = """
        import threading, time
        def copy_for_ever(context, x):
            while True:
                xk.to_device(x, context=context)
        def map_for_ever(context, x):
            while True:
                xk.map(lambda y: time.sleep(0.001), out=xk.inout(x), context=context)
        for work in (copy_for_ever, copy_for_ever, map_for_ever):
            arguments = (xk.Context("host"), np.ones(100_000))
            threading.Thread(target=work, args=arguments, daemon=True).start()
        time.sleep(0.1)
        context = xk.Context("host")
        xk.copy(np.ones(1 << 20), np.empty(1 << 20), 0, context)
    """
    for _ in range(3):
        python(program)


def test_the_module_runs_a_program_with_the_preloaded_library():
    program = ["sh", "-c", "grep -q libxferkit_preload.so /proc/self/maps && exit 3"]
    command = [sys.executable, "-m", "xferkit", "run", "--quiet", "--", *program]
    assert subprocess.run(command, check=False).returncode == 3


def test_the_stub_is_what_the_build_would_generate():
    pytest.importorskip("nanobind", "3.1")
    from nanobind.stubgen import StubGen

    generator = StubGen(xk._core, include_private=True)
    generator.put(xk._core)
    shipped = ast.parse(Path(xk.__file__).with_name("_core.pyi").read_text())

    def definitions(tree):
        return [ast.dump(node.args) for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]

    assert definitions(shipped) == definitions(ast.parse(generator.get()))


def test_the_package_has_its_types():
    assert {"py.typed", "_core.pyi"} <= {each.name for each in Path(xk.__file__).parent.iterdir()}


@pytest.mark.parametrize(
    ("name", "needs"),
    [
        ("without_gpu", ""),
        ("with_cupy", "cupy"),
        ("with_torch", "torch"),
        ("with_numba", "numba"),
        ("checkpoint", "torch"),
        ("large_model", "torch"),
        ("filter_volume", "cupy h5py"),
    ],
)
def test_an_example_runs(name, needs, request):
    for module in needs.split():
        request.getfixturevalue("gpu")
        pytest.importorskip(module)
    runpy.run_path(str(Path(__file__).parents[2] / "examples" / "python" / f"{name}.py"))
