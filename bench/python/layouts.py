"""Usage: python layouts.py [FIRST_SEED [COUNT]]

Times copies of random sizes and layouts beside PyTorch's `copy_`, checks them, and prints the worst
with their seeds. One seed makes one case. Exit status 1: one took over 1.25x its time plus 10 us.
"""

import argparse
import itertools
import math
import random
import sys
from typing import Any, NamedTuple

import torch
from timing import MIB, medians, verdict

import xferkit as xk

ARENA_BYTES = 1024 * MIB
TYPES = (torch.uint8, torch.int16, torch.int32, torch.int32, torch.int64)


class Arena:
    """Memory of one kind. Arrays are cut from it in turn, so that no cache holds the next."""

    def __init__(self, name: str, memory: Any) -> None:
        self.name = name
        self._memory = memory
        self._used = 0

    def take(self, shape: list[int], dtype: Any) -> Any:
        nbytes = math.prod(shape) * dtype.itemsize
        if self._used + nbytes > len(self._memory):
            self._used = 0
        start, self._used = self._used, self._used + -(-nbytes // 512) * 512
        return self._memory[start : start + nbytes].view(dtype).view(shape)


class Layout:
    """Axes in any order, of which up to two are slices of longer ones."""

    def __init__(self, draw: random.Random, shape: list[int], is_plain: bool) -> None:
        self._order = list(range(len(shape)))
        self._stored, self._cuts = list(shape), [slice(None)] * len(shape)
        if is_plain:
            return
        if draw.random() < 0.6:
            draw.shuffle(self._order)
        for axis in draw.sample(range(len(shape)), min(draw.randint(0, 2), len(shape))):
            if draw.random() < 0.4 and self._stored == shape:
                self._stored[axis], self._cuts[axis] = 2 * shape[axis], slice(None, None, 2)
            else:
                self._stored[axis], self._cuts[axis] = shape[axis] + 1, slice(1, None)

    def array(self, arena: Arena, dtype: Any) -> Any:
        stored = arena.take([self._stored[axis] for axis in self._order], dtype)
        return stored.permute(*map(self._order.index, range(len(self._order))))[tuple(self._cuts)]


class Timing(NamedTuple):
    excess: float
    """xferkit's time, less 10 us, over PyTorch's."""
    text: str


def time_case(seed: int, hosts: list[Arena], gpu: Arena) -> Timing:
    draw = random.Random(seed)
    dtype = draw.choice(TYPES)
    members = draw.choice([1, 1, 1, 4, 32])
    count = max(2 ** draw.uniform(12, 28) / dtype.itemsize / members, 2)
    shares = [draw.random() ** 2 + 0.05 for _ in range(draw.randint(1, 8))]
    shape = [max(int(count ** (share / sum(shares))), 1) for share in shares]
    shape[shares.index(max(shares))] *= max(int(count / math.prod(shape)), 1)
    host = draw.choice(hosts)
    sides = [(host, Layout(draw, shape, draw.random() < 0.2))]
    sides.insert(draw.randint(0, 1), (gpu, Layout(draw, shape, draw.random() < 0.6)))
    nbytes = members * math.prod(shape) * dtype.itemsize
    rounds = 7 if nbytes < 4 * MIB else 3
    sets = [
        [[layout.array(arena, dtype) for _ in range(members)] for arena, layout in sides]
        for _ in range(2 * (rounds + 1) + 1)
    ]
    turns = itertools.cycle(sets)

    def theirs(_: int) -> None:
        for source, destination in zip(*next(turns), strict=True):
            destination.copy_(source)

    def ours(_: int) -> None:
        sources, destinations = next(turns)
        xk.copy(*((sources, destinations) if members > 1 else (sources[0], destinations[0])))

    plain, own = medians(torch.cuda.synchronize, theirs, ours, rounds=rounds)
    source, destination = sets[-1][0][-1], sets[-1][1][-1]
    ours(0)
    if not torch.equal(source.cuda(), destination.cuda()):
        sys.exit(f"seed {seed} gave wrong results")
    return Timing(
        (own - 10e-6) / plain,
        f"seed {seed}: PyTorch {plain * 1e6:.0f} us, xferkit {own * 1e6:.0f} us; "
        f"{members} x {shape} of {dtype}, {nbytes / MIB:.3f} MiB, "
        f"{sides[0][0].name} {source.stride()} to {sides[1][0].name} {destination.stride()}",
    )


def main(first: int, count: int) -> int:
    def values() -> Any:
        return torch.randint(256, (ARENA_BYTES,), dtype=torch.uint8, device="cuda")

    pageable = Arena("pageable", xk.to_host(values(), torch))
    pinned = Arena("pinned", torch.empty(ARENA_BYTES, dtype=torch.uint8, pin_memory=True))
    pinned.take([ARENA_BYTES], torch.uint8).copy_(values())
    gpu = Arena("GPU", values())
    hosts = [pageable, pageable, pinned]
    timings = sorted(time_case(seed, hosts, gpu) for seed in range(first, first + count))
    for each in timings[:-13:-1]:
        print(f"{each.excess:5.2f}x  {each.text}")
    missed = sum(each.excess > 1.25 for each in timings)
    median, worst = timings[len(timings) // 2].excess, timings[-1].excess
    figures = f"median {median:.2f}x, worst {worst:.2f}x, {missed} of {count} over"
    return 0 if verdict("random layouts, less 10 us", figures, "1.25x", not missed) else 1


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int, nargs="?", default=0)
    parser.add_argument("count", type=int, nargs="?", default=200)
    sys.exit(main(**vars(parser.parse_args())))
