#!/usr/bin/env python3
"""Draws the JSON files of `xferkit bench` and xferkit-workload-bench as one SVG plot."""

from __future__ import annotations

import argparse
import json
import math
import re
import statistics
import sys
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from xml.sax.saxutils import escape

WIDTH = 900
COLUMNS = 3
DIRECTIONS = {"up": "host to device", "down": "device to host", "duplex": "both ways, each"}
SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
UNITS = ["B", "KiB", "MiB", "GiB", "TiB"]

# Middle tones on no background, so that one file suits light pages and dark ones.
INK = "#737b86"
BLUE, ORANGE, GREEN, PINK, GOLD = "#2f88d8", "#e0662b", "#1ea37c", "#cc62a8", "#b8930f"
# Methods often coincide, so neighbours differ in their dashes too.
LINE_STYLES = {
    "pageable": (ORANGE, "none"),
    "pinned": (BLUE, "none"),
    "registered": (GOLD, "7 7"),
    "write_combined": (INK, "2 5"),
    "mapped_kernel": (GREEN, "none"),
    "managed_prefetch": (PINK, "none"),
    "managed_demand": (PINK, "5 4"),
}


class InputError(Exception):
    """A file or an option cannot be used."""


@dataclass
class Results:
    """The seconds of every repetition, by the parts of its benchmark's name."""

    gpus: set[str] = field(default_factory=set)
    # By direction, method and size.
    transfers: dict[tuple[str, str, int], list[float]] = field(
        default_factory=lambda: defaultdict(list)
    )
    # By workload, size, memory and variant.
    workloads: dict[tuple[str, int, str, str], list[float]] = field(
        default_factory=lambda: defaultdict(list)
    )


def parse_size(text: str) -> int | None:
    match = re.fullmatch(r"([1-9][0-9]*)(B|[KMGT]iB)", text)
    return int(match[1]) << (10 * UNITS.index(match[2])) if match else None


def size_text(size: int) -> str:
    power = min((size.bit_length() - 1) // 10, len(UNITS) - 1)
    return f"{size / (1 << 10 * power):.4g} {UNITS[power]}"


def seconds_text(seconds: float) -> str:
    unit = next((name for name in ("s", "ms") if seconds >= 0.9995 * SECONDS_IN[name]), "us")
    return f"{seconds / SECONDS_IN[unit]:.3g} {unit}"


def add_timing(name: str, seconds: float, results: Results) -> None:
    parts = name.split("/iterations:")[0].split("/")
    if len(parts) == 3 and parts[0] in DIRECTIONS and (size := parse_size(parts[2])):
        results.transfers[parts[0], parts[1], size].append(seconds)
    # A variant that names a plan has no room for its label.
    elif len(parts) == 4 and "=" not in parts[3] and (size := parse_size(parts[1])):
        results.workloads[parts[0], size, parts[2], parts[3]].append(seconds)


def read_file(path: Path, results: Results) -> None:
    try:
        document = json.loads(path.read_text(encoding="utf-8-sig"))
        runs = [run for run in document["benchmarks"] if not run.get("error_occurred")]
        repeated = {run["run_name"] for run in runs if run["run_type"] == "iteration"}
        for run in runs:
            only_median = run.get("aggregate_name") == "median" and run["run_name"] not in repeated
            seconds = run["real_time"] * SECONDS_IN[run["time_unit"]]
            if (run["run_type"] == "iteration" or only_median) and 0 < seconds < math.inf:
                add_timing(run["run_name"], seconds, results)
        if "gpu" in document["context"]:
            results.gpus.add(str(document["context"]["gpu"]))
    except (OSError, ValueError, RecursionError) as failure:
        raise InputError(f"cannot read {path}: {failure}") from failure
    except (KeyError, TypeError, AttributeError) as failure:
        raise InputError(f"{path} is not in Google Benchmark's JSON format") from failure


class Canvas:
    """SVG elements, laid out from the top down."""

    def __init__(self) -> None:
        self.top = 0.0
        self._elements: list[str] = []

    def text(self, x: float, y: float, words: str, anchor: str = "start", extra: str = "") -> None:
        shown = escape("".join(letter for letter in words if letter.isprintable()))
        self._elements.append(
            f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{extra}>{shown}</text>'
        )

    def heading(self, words: str) -> None:
        self.text(8, self.top + 22, words, extra=' font-size="15" font-weight="600"')
        self.top += 34

    def title(self, x: float, y: float, words: str) -> None:
        self.text(x, y, words, extra=' font-weight="600"')

    def rule(self, start: tuple[float, float], end: tuple[float, float]) -> None:
        self._polyline([start, end], f'stroke="{INK}" stroke-opacity="0.25"')

    def curve(self, points: list[tuple[float, float]], method: str) -> None:
        colour, dashes = LINE_STYLES.get(method, (INK, "none"))
        style = f'stroke="{colour}" stroke-width="2" stroke-dasharray="{dashes}"'
        if len(points) == 1:
            self.bar(points[0][0] - 2, points[0][1] - 2, 4, 4, colour)
        self._polyline(points, style + ' stroke-linejoin="round"')

    def bar(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        self._elements.append(
            f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height}" rx="1.5"'
            f' fill="{colour}"/>'
        )

    def svg(self) -> str:
        size = f'width="{WIDTH}" height="{self.top:.0f}" viewBox="0 0 {WIDTH} {self.top:.0f}"'
        font = f'font-family="Helvetica, Arial, sans-serif" font-size="12" fill="{INK}"'
        opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} {font}>'
        return "\n".join([opening, *self._elements, "</svg>\n"])

    def _polyline(self, points: list[tuple[float, float]], style: str) -> None:
        listed = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
        self._elements.append(f'<polyline points="{listed}" fill="none" {style}/>')


def round_step(largest: float) -> float:
    """A step of 1, 2 or 5 times a power of ten that covers `largest` in at most six."""
    power = 10.0 ** math.floor(math.log10(largest / 6))
    return next(power * factor for factor in (1, 2, 5, 10) if 6 * power * factor >= largest)


def draw_bandwidth(canvas: Canvas, transfers: dict[tuple[str, str, int], list[float]]) -> None:
    rates = {key: key[2] / statistics.median(times) / 1e9 for key, times in transfers.items()}
    sizes = sorted({size for _, _, size in rates})
    found = {method for _, method, _ in rates}
    methods = [name for name in LINE_STYLES if name in found] + sorted(found - set(LINE_STYLES))
    directions = [name for name in DIRECTIONS if any(key[0] == name for key in rates)]
    step = round_step(max(rates.values()))
    steps = math.ceil(max(rates.values()) / step)
    pitch, height = (WIDTH - 24) / len(directions), 210
    top = canvas.top + 24
    octaves = max(math.log2(sizes[-1] / sizes[0]), 1)
    ticks = [1 << power for power in range(0, 50, 10) if sizes[0] <= 1 << power <= sizes[-1]]

    def x_of(column: int, size: int) -> float:
        return 40 + column * pitch + (pitch - 44) * math.log2(size / sizes[0]) / octaves

    def y_of(rate: float) -> float:
        return top + height * (1 - rate / (step * steps))

    for column, direction in enumerate(directions):
        left = x_of(column, sizes[0])
        canvas.title(left, top - 12, DIRECTIONS[direction])
        for level in (i * step for i in range(steps + 1)):
            canvas.rule((left, y_of(level)), (left + pitch - 44, y_of(level)))
            canvas.text(left - 6, y_of(level) + 4, f"{level:g}", "end")
        for size in [sizes[0], *(tick for tick in ticks if tick >= 32 * sizes[0])]:
            canvas.rule((x_of(column, size), top), (x_of(column, size), top + height + 4))
            canvas.text(x_of(column, size), top + height + 18, size_text(size), "middle")
        for method in methods:
            keys = [key for size in sizes if (key := (direction, method, size)) in rates]
            canvas.curve([(x_of(column, key[2]), y_of(rates[key])) for key in keys], method)

    x, y = 40.0, top + height + 44
    for method in methods:
        canvas.curve([(x, y - 4), (x + 22, y - 4)], method)
        canvas.text(x + 27, y, method)
        x += 38 + 7.2 * len(method)
    canvas.top = y + 16


def bar_colour(variant: str) -> str:
    if variant.startswith("xferkit"):
        return GREEN
    return {"floor": INK, "naive": ORANGE}.get(variant, BLUE)


def draw_workloads(canvas: Canvas, panels: dict[str, dict[str, float]]) -> None:
    names = list(panels)
    pitch, line = WIDTH / COLUMNS, 16
    for first in range(0, len(names), COLUMNS):
        row = names[first : first + COLUMNS]
        for column, name in enumerate(row):
            left, slowest = column * pitch + 112, max(panels[name].values())
            canvas.title(left, canvas.top + 12, name)
            for place, (variant, seconds) in enumerate(panels[name].items()):
                y, length = canvas.top + 20 + place * line, max(1, 125 * seconds / slowest)
                canvas.text(left - 6, y + 10, variant, "end")
                canvas.bar(left, y, length, line - 4, bar_colour(variant))
                canvas.text(left + length + 5, y + 10, seconds_text(seconds))
        canvas.top += 32 + line * max(len(panels[name]) for name in row)


def draw(results: Results, wanted_size: int | None, memory: str) -> str:
    if not results.transfers and not results.workloads:
        raise InputError("the files hold no transfers and no workloads")
    if len(results.gpus) > 1:
        raise InputError("the files come from different GPUs: " + ", ".join(sorted(results.gpus)))
    on_gpu = "".join(f", on {name}" for name in results.gpus)
    canvas = Canvas()
    if results.transfers:
        canvas.heading(f"One transfer's rate in GB/s, by size{on_gpu}")
        draw_bandwidth(canvas, results.transfers)
    if results.workloads:
        size = wanted_size or max(key[1] for key in results.workloads)
        panels: dict[str, dict[str, float]] = defaultdict(dict)
        for (name, its_size, its_memory, variant), times in results.workloads.items():
            if (its_size, its_memory) == (size, memory):
                panels[name][variant] = statistics.median(times)
        scenario = f"{size_text(size)} of {memory} data"
        if not panels:
            raise InputError(f"no workload ran on {scenario}; see --size and --memory")
        canvas.heading(f"Time for {scenario}{on_gpu} (shorter is better)")
        draw_workloads(canvas, panels)
    return canvas.svg()


def size_argument(text: str) -> int:
    if size := parse_size(text):
        return size
    raise argparse.ArgumentTypeError(f"{text!r} is not a size such as 256MiB")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", metavar="FILE", type=Path, nargs="+")
    parser.add_argument("-o", "--output", metavar="SVG", type=Path, required=True)
    parser.add_argument(
        "--size", type=size_argument, help="of the workloads (default: the largest)"
    )
    parser.add_argument("--memory", default="pageable", help="of the workloads (default: pageable)")
    arguments = parser.parse_args()
    try:
        results = Results()
        for path in arguments.files:
            read_file(path, results)
            if path.resolve() == arguments.output.resolve():
                raise InputError(f"{path} is both an input and the output")
        arguments.output.write_text(draw(results, arguments.size, arguments.memory), "utf-8")
    except (InputError, OSError) as failure:
        print(f"{parser.prog}: {failure}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
