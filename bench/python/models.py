"""Usage: python models.py [--json FILE] [CASE...]

Times everyday work with models beside the best that PyTorch does with pinned memory, in turns in
one process. A ratio is xferkit's time over PyTorch's. Exit status 1: a target is missed.
"""

import argparse
import itertools
import sys
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from timing import MIB, medians, record, save_records, verdict

import xferkit as xk

wait = torch.cuda.synchronize


def ratio(case: str, target: float, theirs: float, ours: float, *, pins: bool = True) -> bool:
    record(case, ours, "PyTorch with pinned memory" if pins else "PyTorch's own", theirs)
    figures = f"PyTorch {theirs * 1e3:.3f} ms, xferkit {ours * 1e3:.3f} ms: {ours / theirs:.2f}x"
    return verdict(case, figures, f"{target}x", ours <= target * theirs)


def require(right: bool, case: str) -> None:
    if not right:
        sys.exit(f"{case} gave wrong results")


def to_pinned(tensor: Any) -> Any:
    """From PyTorch's cache of pinned memory."""
    made = torch.empty(tensor.shape, dtype=tensor.dtype, pin_memory=True)
    return made.copy_(tensor, non_blocking=True)


def state_dict() -> Iterator[bool]:
    """That of a transformer of 25 layers: 300 tensors, 1.1 GiB."""
    width = 1024
    state = {}
    for layer in range(25):
        for i, (rows, columns) in enumerate([(3, 1), (1, 1), (4, 1), (1, 4)]):
            kind = torch.bfloat16 if i == 1 else torch.float32
            state[f"{layer}.{i}.weight"] = torch.full(
                (rows * width, columns * width), i, dtype=kind
            )
            state[f"{layer}.{i}.bias"] = torch.randn(rows * width)
            state[f"{layer}.{i}.count"] = torch.tensor(layer)

    def up(_: int) -> object:
        return {name: each.pin_memory().cuda(non_blocking=True) for name, each in state.items()}

    yield ratio("state dict, up", 0.8, *medians(wait, up, lambda _: xk.to_device(state), rounds=5))
    there = xk.to_device(state)
    xk.to_host(there["0.0.weight"], torch)
    start = time.perf_counter()
    back = xk.to_host(there, torch)
    first = time.perf_counter() - start
    require(all(torch.equal(back[name], state[name]) for name in list(state)[-12:]), "state dict")
    del back
    theirs, ours = medians(
        wait,
        lambda _: {name: to_pinned(each) for name, each in there.items()},
        lambda _: xk.to_host(there, torch),
        rounds=5,
    )
    yield ratio("state dict, down", 1.2, theirs, ours)
    figures = f"first {first * 1e3:.1f} ms, later {ours * 1e3:.1f} ms: {first / ours:.1f}x"
    yield verdict("state dict, down, warm", figures, "3x faster", first >= 3 * ours)


def activations() -> Iterator[bool]:
    """Saved-tensor hooks move 32 tensors of 32 MiB to the host and back."""
    weights = [torch.randn(2048, 2048, device="cuda").div(45).requires_grad_() for _ in range(16)]
    x = torch.randn(4096, 2048, device="cuda")
    stream = torch.cuda.current_stream()
    peaks, gradients = {}, {}

    def step(name: str, pack: Callable[[Any], Any], unpack: Callable[[Any], Any]) -> None:
        torch.cuda.reset_peak_memory_stats()
        hooks = torch.autograd.graph.saved_tensors_hooks(
            lambda saved: saved if saved.shape != x.shape else pack(saved),
            lambda packed: packed if packed.is_cuda else unpack(packed),
        )
        with hooks:
            y = x
            for each in weights:
                y = torch.tanh(y @ each)
        gradients[name] = torch.autograd.grad(y.sum(), weights[0])[0][:8].clone()
        peaks[name] = torch.cuda.max_memory_allocated() / MIB

    seconds = medians(
        wait,
        lambda _: step("theirs", to_pinned, lambda packed: packed.cuda(non_blocking=True)),
        lambda _: step(
            "ours",
            lambda saved: xk.to_host(saved, torch, stream=stream),
            lambda packed: xk.to_device(packed, stream=stream),
        ),
        rounds=5,
    )
    require(torch.equal(gradients["theirs"], gradients["ours"]), "activations")
    yield ratio("activations", 1.2, *seconds)
    figures = f"PyTorch {peaks['theirs']:.0f} MiB, xferkit {peaks['ours']:.0f} MiB"
    yield verdict("activations, GPU memory", figures, "no more", peaks["ours"] <= peaks["theirs"])


def fetched(pinned: Iterable[Any], side: Any) -> Iterator[Any]:
    """Each of these on the GPU, while the next travels."""
    earlier = None
    for each in itertools.chain(pinned, [None]):
        later = None
        if each is not None:
            with torch.cuda.stream(side):
                later = each.cuda(non_blocking=True), side.record_event()
            later[0].record_stream(torch.cuda.current_stream())
        if earlier is not None:
            earlier[1].wait()
            yield earlier[0]
        earlier = later


def layers() -> Iterator[bool]:
    """16 layers of 32 MiB, each fetched while the last computes."""
    one = torch.randn(4096, 4096, device="cuda", dtype=torch.bfloat16).div(64)
    weights = [one.roll(i, 0).cpu() for i in range(16)]
    pinned = [each.pin_memory() for each in weights]
    side = torch.cuda.Stream()

    def forward(arriving: Iterable[Any]) -> Any:
        y = one
        for each in arriving:
            y = y @ each
        return y

    require(torch.equal(forward(xk.prefetch(weights)), forward(fetched(pinned, side))), "layers")
    for case, target, held in [("prefetch", 1.25, []), ("prefetch in pin", 1.05, weights)]:
        with xk.pin(held):
            theirs, listed, generated = medians(
                wait,
                lambda _: forward(fetched(pinned, side)),
                lambda _: forward(xk.prefetch(weights)),
                lambda _: forward(xk.prefetch(each for each in weights)),
            )
        yield ratio(f"{case}, a list", target, theirs, listed)
        yield ratio(f"{case}, a generator", target, theirs, generated)


class Residual(torch.nn.Module):  # type: ignore[misc]
    def __init__(self, body: Any, shortcut: Any) -> None:
        super().__init__()
        self.body, self.shortcut = body, shortcut

    def forward(self, x: Any) -> Any:
        return self.body(x).add_(self.shortcut(x)).relu_()


def resnet50() -> Any:
    nn = torch.nn

    def convolve(given: int, made: int, size: int, stride: int = 1) -> Any:
        weights = nn.Conv2d(given, made, size, stride, size // 2, bias=False)
        return nn.Sequential(weights, nn.BatchNorm2d(made))

    blocks, given = [convolve(3, 64, 7, 2), nn.ReLU(True), nn.MaxPool2d(3, 2, 1)], 64
    for width, count in [(64, 3), (128, 4), (256, 6), (512, 3)]:
        for i in range(count):
            stride = 2 if i == 0 and width > 64 else 1
            body = nn.Sequential(
                *(convolve(given, width, 1), nn.ReLU(True)),
                *(convolve(width, width, 3, stride), nn.ReLU(True)),
                convolve(width, 4 * width, 1),
            )
            shortcut = nn.Identity() if i else convolve(given, 4 * width, 1, stride)
            blocks.append(Residual(body, shortcut))
            given = 4 * width
    return nn.Sequential(*blocks, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(given, 1000))


def resnet() -> Iterator[bool]:
    """ResNet-50 in half precision on 2,048 images, against batches of the best of two sizes."""
    with torch.device("cuda"):
        model = resnet50().half().eval().to(memory_format=torch.channels_last)
    images = torch.randint(256, (2048, 224, 224, 3), dtype=torch.uint8, device="cuda").cpu()
    pinned, scores = images.pin_memory(), torch.empty(2048, 1000, dtype=torch.half).pin_memory()
    side = torch.cuda.Stream()

    def classify(x: Any) -> Any:
        return model(x.permute(0, 3, 1, 2).half() / 255)

    @torch.no_grad()  # type: ignore[untyped-decorator]
    def by_hand(batch: int) -> None:
        for x, y in zip(fetched(pinned.split(batch), side), scores.split(batch), strict=True):
            y.copy_(classify(x), non_blocking=True)

    got = xk.map(classify, images)
    *theirs, ours = medians(
        wait,
        lambda _: by_hand(256),
        lambda _: by_hand(512),
        lambda _: xk.map(classify, images),
        rounds=3,
    )
    require(torch.allclose(got, scores, 0.05, 0.05 * float(scores.abs().max())), "ResNet")
    yield ratio("ResNet by map", 1.05, min(theirs), ours)


def small_maps() -> Iterator[bool]:
    calls = 200

    def wave(x: Any, y: Any) -> None:
        torch.add(torch.sin(x) * 2, 1, out=y)

    def case(kib: int, target: float) -> bool:
        x, y = torch.rand(kib * 256), torch.empty(kib * 256)

        def by_hand(_: int) -> None:
            for _ in range(calls):
                y.copy_(torch.sin(x.cuda()) * 2 + 1)

        def mapped(_: int) -> None:
            for _ in range(calls):
                xk.map(wave, x, out=y)

        theirs, ours = medians(wait, by_hand, mapped, rounds=5)
        require(torch.allclose(y, torch.sin(x) * 2 + 1), "map")
        return ratio(f"map of {kib} KiB", target, theirs / calls, ours / calls, pins=False)

    yield from (case(4, 1.3), case(256, 1.0))


def column_major() -> Iterator[bool]:
    """256 MiB, against the same `map` of rows that lie together."""
    y = torch.empty(1 << 20, 64)
    by_rows, by_columns = torch.rand(1 << 20, 64), torch.rand(64, 1 << 20).T

    def mapped(x: Any) -> Callable[[int], object]:
        return lambda _: xk.map(lambda x, y: torch.neg(x, out=y), x, out=y, check=False)

    rows, columns = medians(wait, mapped(by_rows), mapped(by_columns), rounds=5)
    figures = f"rows {rows * 1e3:.1f} ms, columns {columns * 1e3:.1f} ms: {columns / rows:.2f}x"
    yield verdict("map of a column-major input", figures, "1.1x", columns <= 1.1 * rows)


CASES = {
    each.__name__: each
    for each in (small_maps, state_dict, layers, activations, column_major, resnet)
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    parser.add_argument("--json")
    arguments = parser.parse_args()
    cases = [
        CASES.get(name) or parser.error(f"there is no case {name}") for name in arguments.cases
    ]
    print(f"torch {torch.__version__}, {xk.default_context()}")
    met = [each for case in cases or CASES.values() for each in case()]
    save_records(arguments.json)
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
