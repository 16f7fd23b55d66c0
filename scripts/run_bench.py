"""The programs that run-bench times, and its table.

A program prints a line `NAME SECONDS` for each measurement, or `NAME skipped`.
"""

from __future__ import annotations

import importlib
import importlib.util
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

MIB = 1 << 20
FLOATS = 256 * MIB // 4
ALL_SECONDS = 100
CHILD_SECONDS = 20
NO_SLOWER = 1 / 1.05


class Extra(NamedTuple):
    """A target of at most so many seconds more than the rival."""

    seconds: float


# The program, its measurement, the row's title, and the least speed-up over the rival.
ROWS: list[tuple[str, str, str, float | Extra]] = [
    ("c++", "up", "C++, 256 MiB up", 6),
    ("c++", "down", "C++, 256 MiB down", 4),
    ("c++", "small", "C++, 4 KiB up", Extra(0.3e-6)),
    ("c++", "batch_up", "A batch of 256 MiB up", 5),
    ("c++", "batch_down", "A batch of 256 MiB down", 3),
    ("c++", "pieces_up", "2,048 pieces of 16 KiB up, joined", NO_SLOWER),
    ("c++", "pieces_down", "2,048 pieces of 16 KiB down, joined", NO_SLOWER),
    ("c++", "scattered_up", "2,048 pieces of 16 KiB up, apart", NO_SLOWER),
    ("c++", "scattered_down", "2,048 pieces of 16 KiB down, apart", NO_SLOWER),
    ("libraries", "copy_bytes_up", "cuda::copy_bytes, 256 MiB up", 5),
    ("libraries", "copy_bytes_down", "cuda::copy_bytes, 256 MiB down", 3),
    ("libraries", "device_buffer", "RMM's device_buffer, 256 MiB up", 5),
    ("loops", "mebibyte", "1 MiB up and down in a loop", 1.4),
    ("pin", "large", "--pin on 1 core, 128 MiB up and down", 1 / 1.1),
    ("pin", "paused", "--pin on 1 core, 3 MiB after a pause", 1 / 1.25),
    ("pin", "middle", "--pin on 1 core, 720 KiB in a loop", 1 / 1.25),
    ("fresh", "fresh", "--pin, buffers that are used once", NO_SLOWER),
    ("rare", "rare", "50 copies of 2 MiB, far apart", Extra(2e-3)),
    ("one-core", "up", "C++ on 1 core, up", NO_SLOWER),
    ("one-core", "down", "C++ on 1 core, down", NO_SLOWER),
    ("torch", "up", "PyTorch .cuda(), 256 MiB", 5),
    ("torch", "down", "PyTorch .cpu(), 256 MiB", 4.5),
    ("torch", "weights", "PyTorch, 1.1 GiB of weights, first time", 3),
    ("torch", "loop", "PyTorch, 40 CPU steps and 37 MiB batches", NO_SLOWER),
    ("torch", "safetensors", "safetensors, loading 384 MiB", NO_SLOWER),
    ("jax", "up", "JAX, 256 MiB up", NO_SLOWER),
    ("jax", "down", "JAX, 256 MiB down", NO_SLOWER),
    ("numba", "up", "Numba, 256 MiB up", NO_SLOWER),
    ("numba", "down", "Numba, 256 MiB down", NO_SLOWER),
]


def measure(name: str, work: Callable[[], Any], wait: Callable[[], Any], times: int = 5) -> None:
    samples = []
    for _ in range(times):
        start = time.perf_counter()
        result = work()
        wait()
        samples.append(time.perf_counter() - start)
        del result
    print(name, statistics.median(samples), flush=True)


def time_torch() -> None:
    torch = importlib.import_module("torch")
    wait = torch.cuda.synchronize
    torch.ones(1).cuda()
    weights = [torch.ones(rows, 1024) for _ in range(24) for rows in [1024] * 4 + [4096] * 2]
    measure("weights", lambda: [each.cuda() for each in weights], wait, times=1)

    host = torch.ones(FLOATS)
    measure("up", host.cuda, wait)
    measure("down", host.cuda().cpu, wait)

    images = torch.ones(64, 3, 224, 224)

    def loop() -> None:
        for _ in range(40):
            (images * 2).cuda()

    measure("loop", loop, wait, times=3)

    if importlib.util.find_spec("safetensors") is None:
        print("safetensors skipped")
        return
    files = importlib.import_module("safetensors.torch")
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/weights.safetensors"
        files.save_file({str(i): each for i, each in enumerate(weights[:48])}, path)
        measure("safetensors", lambda: files.load_file(path, device="cuda"), wait, times=3)


def time_jax() -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    jax = importlib.import_module("jax")
    numpy = importlib.import_module("numpy")
    gpu = jax.devices("gpu")[0]
    host = numpy.ones(FLOATS, numpy.float32)
    measure("up", lambda: jax.device_put(host, gpu).block_until_ready(), lambda: None)
    # An array keeps its host copy, so each is fetched once.
    arrays = [jax.device_put(host, gpu).block_until_ready() for _ in range(5)]
    measure("down", lambda: numpy.asarray(arrays.pop()), lambda: None)


def time_numba() -> None:
    cuda = importlib.import_module("numba.cuda")
    numpy = importlib.import_module("numpy")
    host = numpy.ones(FLOATS, numpy.float32)
    device = cuda.to_device(host)
    measure("up", lambda: device.copy_to_device(host), cuda.synchronize)
    measure("down", device.copy_to_host, cuda.synchronize)


FRAMEWORKS = {"torch": time_torch, "numba": time_numba, "jax": time_jax}


def run_child(words: list[str], log: Path, deadline: float) -> dict[str, str]:
    seconds = max(0.1, min(CHILD_SECONDS, deadline - time.monotonic()))
    with log.open("w") as errors:
        child = subprocess.run(
            ["timeout", "--kill-after=1", f"{seconds:.1f}", *words],
            stdout=subprocess.PIPE,
            stderr=errors,
            text=True,
            check=False,
        )
    pairs = (line.split() for line in child.stdout.splitlines())
    figures = {pair[0]: pair[1] for pair in pairs if len(pair) == 2}
    if child.returncode != 0:
        figures["failure"] = "out of time" if child.returncode in (124, 137) else "failed"
    return figures


def keep_least(kept: dict[str, str], figures: dict[str, str]) -> None:
    for key, value in figures.items():
        if key not in kept or (key != "failure" and float(value) < float(kept[key])):
            kept[key] = value


def judge(rival: float, fast: float, target: float | Extra) -> str:
    if isinstance(target, Extra):
        met = fast - rival <= target.seconds
        gain = f"{(fast - rival) * 1e6:+6.1f} us {target.seconds * 1e6:+7.1f} us"
    else:
        met = rival / fast >= target
        gain = f"{rival / fast:8.2f}x {target:9.2f}x"
    return f"{rival * 1e3:9.4f} ms {fast * 1e3:9.4f} ms {gain}  {'met' if met else 'MISSED'}"


def routes_in(report: Path) -> str:
    counts: dict[str, int] = {}
    for group in json.loads(report.read_text())["copies"]:
        counts[group["route"]] = counts.get(group["route"], 0) + group["count"]
    return ", ".join(f"{route} {count}" for route, count in counts.items()) or "none seen"


class Program(NamedTuple):
    words: list[str]
    options: tuple[str, ...] = ()
    rival: str = "the program alone"
    rival_words: list[str] | None = None
    repeats: int = 1  # For times that differ much from process to process; the least counts.


def programs_of(build: Path) -> dict[str, Program]:
    native = str(build / "bin/test-programs/runtime_program")
    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0))), native]
    unpinned = [str(build / "bin/xferkit"), "run", "--", native, "fresh"]
    return {
        "c++": Program([native, "times"]),
        "libraries": Program([str(build / "bin/test-programs/library_program")]),
        "loops": Program([native, "loops"]),
        "pin": Program(
            [*one_core, "loops"], ("--pin",), "pinned memory", [*one_core, "pinned_loops"]
        ),
        "fresh": Program([native, "fresh"], ("--pin",), "the same without --pin", unpinned, 2),
        "rare": Program([native, "rare"], repeats=3),
        "one-core": Program([*one_core, "times"]),
        **{name: Program([sys.executable, __file__, name]) for name in FRAMEWORKS},
    }


def compare(build: Path, results: Path, json_path: str, names: list[str]) -> int:
    deadline = time.monotonic() + ALL_SECONDS
    programs = programs_of(build)
    if unknown := set(names) - set(programs):
        sys.exit(f"no program {min(unknown)}; there are {', '.join(programs)}")

    status = 0
    measured = []
    print(f"{'case':42} {'rival':>12} {'with':>12} {'gain':>9} {'target':>10}")
    for name in names or programs:
        words, options, rival, rival_words, repeats = programs[name]
        found = importlib.util.find_spec(name) if name in FRAMEWORKS else shutil.which(words[0])
        if found is None:
            print(f"{name:42} skipped: not installed")
            continue
        report = results / f"{name}.json"
        report.unlink(missing_ok=True)
        launcher = [str(build / "bin/xferkit"), "run", *options, "--json", str(report), "--"]
        plain: dict[str, str] = {}
        fast: dict[str, str] = {}
        for _ in range(repeats):
            keep_least(
                plain, run_child(rival_words or words, results / f"{name}-plain.log", deadline)
            )
            keep_least(fast, run_child(launcher + words, results / f"{name}.log", deadline))
        failure = plain.get("failure") or fast.get("failure")
        for program, key, title, least in ROWS:
            if program != name:
                continue
            if plain.get(key) == "skipped":
                print(f"{title:42} skipped: not installed")
            elif key in plain and key in fast:
                print(f"{title:42} {judge(float(plain[key]), float(fast[key]), least)}")
                times = {"real_time": float(fast[key]) * 1e6, "rival_us": float(plain[key]) * 1e6}
                measured.append({"name": title, "rival": rival, **times})
        if report.exists():
            print(f"  against {rival}; copies: {routes_in(report)}", flush=True)
        if failure:
            print(f"  {name}: {failure}; see its logs in {results}", flush=True)
            status = 1
    if json_path:
        Path(json_path).write_text(json.dumps({"benchmarks": measured}))
    return status


if __name__ == "__main__":
    if sys.argv[1] == "compare":
        sys.exit(compare(Path(sys.argv[2]), Path(sys.argv[3]), sys.argv[4], sys.argv[5:]))
    FRAMEWORKS[sys.argv[1]]()
