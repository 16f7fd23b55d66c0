"""What the Python benchmarks share."""

import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

MIB = 1 << 20
BUFFERS = 4

_rows: list[dict[str, object]] = []


def record(name: str, ours: float, rival: str, theirs: float) -> None:
    _rows.append({"name": name, "real_time": ours * 1e6, "rival": rival, "rival_us": theirs * 1e6})


def save_records(path: str | None) -> None:
    if path:
        Path(path).write_text(json.dumps({"benchmarks": _rows}, indent=1))


def medians(
    wait: Callable[[], object], *calls: Callable[[int], object], rounds: int = 9
) -> list[float]:
    """Seconds for each call, in turns, after one round that is not counted. A call is told which
    of `BUFFERS` buffers to use. Freeing its result is not timed."""
    samples: list[list[float]] = [[] for _ in calls]
    for turn in range((1 + rounds) * len(calls)):
        start = time.perf_counter()
        result = calls[turn % len(calls)](turn % BUFFERS)
        wait()
        samples[turn % len(calls)].append(time.perf_counter() - start)
        del result
    return [statistics.median(each[1:]) for each in samples]


def verdict(case: str, figures: str, target: str, met: bool) -> bool:
    print(f"{case:32}{figures:52}target {target:12}{'met' if met else 'MISSED'}", flush=True)
    return met
