"""Usage: python targets.py cupy|torch [--json FILE]

Times xferkit beside the framework's own calls, in turns in one process, and says which targets are
met. The large cases cycle through more memory than any cache holds. Exit status 1: one is missed.
"""

import argparse
import dataclasses
import importlib
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from timing import BUFFERS, MIB, medians, record, save_records, verdict

import xferkit as xk

COUNT = 256 * MIB // 4


@dataclasses.dataclass
class Framework:
    """The framework's fastest plain way to do each thing."""

    module: Any
    on_host: Callable[[Any], Any]
    upload: Callable[[Any], Any]
    download: Callable[[Any], Any]
    upload_into: Callable[[Any, Any], object]
    download_into: Callable[[Any, Any], object]
    wait: Callable[[], object]
    download_target: float
    title: str


def load(name: str) -> Framework:
    module: Any = importlib.import_module(name)
    if name == "cupy":
        return Framework(
            module,
            on_host=lambda values: values,
            upload=module.asarray,
            download=lambda array: array.get(),
            upload_into=lambda source, destination: destination.set(source),
            download_into=lambda source, destination: source.get(out=destination),
            wait=module.cuda.runtime.deviceSynchronize,
            download_target=3.5,
            title="CuPy",
        )
    return Framework(
        module,
        on_host=module.from_numpy,
        upload=lambda tensor: tensor.cuda(),
        download=lambda tensor: tensor.cpu(),
        upload_into=lambda source, destination: destination.copy_(source),
        download_into=lambda source, destination: destination.copy_(source),
        wait=module.cuda.synchronize,
        download_target=5,
        title="PyTorch",
    )


def speed_up(case: str, framework: Framework, target: float, theirs: float, ours: float) -> bool:
    record(f"{case} of 256 MiB, with {framework.title}", ours, f"{framework.title}'s own", theirs)
    figures = f"theirs {theirs * 1e3:.1f} ms, xferkit {ours * 1e3:.1f} ms: {theirs / ours:.1f}x"
    return verdict(case, figures, f"{target}x", theirs >= target * ours)


def large_cases(framework: Framework) -> list[bool]:
    like, wait = framework.module, framework.wait
    values = np.random.default_rng(1).random(COUNT, np.float32)
    inputs = [framework.on_host(values + i) for i in range(BUFFERS)]
    outputs = [framework.on_host(values.copy()) for _ in range(BUFFERS)]
    on_device = [framework.upload(each) for each in inputs]

    def wave(x: Any, y: Any) -> None:
        y[...] = like.sin(x) * 2 + 1

    def by_hand(i: int) -> None:
        framework.download_into(like.sin(framework.upload(inputs[i])) * 2 + 1, outputs[i])

    def mapped(i: int) -> None:
        xk.map(wave, inputs[i], out=outputs[i], like=like)

    def pause() -> None:
        time.sleep(0.002)  # Between two turns here, xferkit's threads fall asleep.

    up = medians(
        wait, lambda i: framework.upload(inputs[i]), lambda i: xk.to_device(inputs[i], like)
    )
    met = [speed_up("to_device", framework, 5, *up)]
    before = xk.default_context().held("pinned")
    xk.to_device(framework.on_host(np.tile(values, 4)), like)
    after = xk.default_context().held("pinned")
    figures = f"{before / MIB:.0f} MiB after 256 MiB, {after / MIB:.0f} MiB after 1 GiB"
    met.append(verdict("pinned memory", figures, "no growth", after <= before))

    down = medians(
        wait, lambda i: framework.download(on_device[i]), lambda i: xk.to_host(on_device[i])
    )
    met.append(speed_up("to_host", framework, framework.download_target, *down))
    met.append(speed_up("untuned map", framework, 7, *medians(wait, by_hand, mapped)))
    report = xk.tune(wave, inputs[0], out=outputs[0], like=like, between_runs=pause)
    met.append(speed_up("tuned map", framework, 7, *medians(wait, by_hand, mapped)))
    print(f"{'':22}by {report.best.plan}")
    if not np.allclose(np.asarray(outputs[1]), np.sin(values + 1) * 2 + 1, atol=1e-5):
        sys.exit("map gave wrong results")
    return met


def small_case(case: str, framework: Framework, theirs: Any, source: Any, destination: Any) -> bool:
    calls = 1000

    def repeated(copy: Any) -> Callable[[int], None]:
        def run(_buffer: int) -> None:
            for _ in range(calls):
                copy(source, destination)

        return run

    seconds = medians(framework.wait, repeated(theirs), repeated(xk.copy))
    plain, ours = (each * 1e6 / calls for each in seconds)
    figures = f"theirs {plain:.1f} us, xferkit {ours:.1f} us: {ours - plain:+.1f} us"
    return verdict(case, figures, "+5 us", ours <= plain + 5)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("framework", choices=["cupy", "torch"])
    parser.add_argument("--json")
    arguments = parser.parse_args()
    framework = load(arguments.framework)
    print(f"{framework.module.__name__} {framework.module.__version__}, {xk.default_context()}")
    met = large_cases(framework)
    small = framework.on_host(np.ones(1024, np.float32))
    on_device = framework.upload(small)
    met.append(small_case("4 KiB up", framework, framework.upload_into, small, on_device))
    met.append(small_case("4 KiB down", framework, framework.download_into, on_device, small))
    save_records(arguments.json)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
