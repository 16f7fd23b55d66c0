"""A test that takes `side` runs on the host device, and with each framework that has a GPU.

`-k cupy`, `-k torch`, `-k numba` and `-k jax` select a framework's tests.
"""

import functools
import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import xferkit as xk
from xferkit import _small, _task

# numba-cuda 0.30 compiles no kernel without this name, which NumPy 2.5 has dropped.
vars(np).setdefault("row_stack", np.vstack)


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["XFERKIT_CACHE_DIR"] = str(tmp_path_factory.mktemp("cache"))


@functools.cache
def why_no_gpu():
    try:
        xk.default_context()
    except xk.Error as failure:
        if failure.code != "no_device":
            raise
        return str(failure)
    return None


@pytest.fixture
def gpu():
    if why_no_gpu():
        pytest.skip(why_no_gpu())


class Side:
    """Puts arrays on a device and gets them back, without xferkit wherever there is a GPU."""

    def __init__(self, name):
        self.name = name
        self.device = "host" if name in ("host", "torch_cpu") else None
        if not self.device and why_no_gpu():
            pytest.skip(why_no_gpu())
        modules = {"host": "numpy", "torch_cpu": "torch", "numba": "numba.cuda"}
        self.like = pytest.importorskip(modules.get(name, name))
        self.context = self.device and xk.Context("host")
        self.options = {"like": self.like, "context": self.context}

    def put(self, values):
        values = np.array(values, order="C")
        if self.name == "host":
            made = xk.to_device(np.zeros_like(values), context=self.context)
            made[...] = values
            return made
        if self.name == "torch_cpu":
            made = xk.to_device(np.zeros_like(values), **self.options)
            return made.copy_(self.like.from_numpy(values))
        if self.name == "torch":
            return self.like.from_numpy(values).cuda()
        return self.like.asarray(values) if self.name == "cupy" else self.like.to_device(values)

    def get(self, array):
        if self.name == "host":
            return array.copy()
        if self.name.startswith("torch"):
            return array.cpu().numpy().copy()
        return array.get() if self.name == "cupy" else array.copy_to_host()

    def copy(self, source, destination, stream=None):
        xk.copy(source, destination, stream, self.context)


@pytest.fixture(params=["host", "torch_cpu", "cupy", "torch", "numba"])
def side(request):
    return Side(request.param)


@pytest.fixture(params=["host", "torch_cpu", "cupy", "torch"])
def computing(request):
    """The sides whose arrays have operators."""
    return Side(request.param)


@pytest.fixture(params=["torch_cpu", "torch"])
def tensors(request):
    """PyTorch on the host device, and on a GPU."""
    return Side(request.param)


@pytest.fixture(autouse=True)
def _first_use():
    """Every test's functions are new to `map`."""
    for known in (_small.checked, _task._may_cut, _task._steady, _task._most_rows, _task._forms):
        known.clear()


@pytest.fixture
def host():
    return xk.Context("host")


@pytest.fixture
def numbers():
    """Makes arrays of whole numbers, which no order of adding rounds."""
    random = np.random.default_rng(1)
    return lambda *shape, dtype=np.float32: random.integers(0, 100, shape).astype(dtype)


@pytest.fixture
def python():
    """Runs a program in a new interpreter."""

    def run(program, **environment):
        text = "import numpy as np, xferkit as xk\n" + textwrap.dedent(program)
        ended = subprocess.run(
            [sys.executable, "-c", text],
            capture_output=True,
            text=True,
            timeout=60,
            env={**os.environ, **environment},
            check=False,
        )
        assert (ended.returncode, ended.stderr) == (0, "")
        return ended.stdout.strip()

    return run
