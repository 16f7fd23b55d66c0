#!/usr/bin/env python3
"""Draws the JSON files of `xferkit bench` and xferkit-workload-bench as one plot."""

# The linter has a Python of its own, which need not have matplotlib.
# mypy: disable-error-code="import-not-found"

from __future__ import annotations

import argparse
import json
import math
import re
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median

import matplotlib.pyplot as plt
from matplotlib.figure import SubFigure
from matplotlib.ticker import EngFormatter

DIRECTIONS = {"up": "host to device", "down": "device to host", "duplex": "both ways, each"}
SECONDS_IN = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}
UNITS = ["B", "KiB", "MiB", "GiB", "TiB"]
BAR_COLOURS = {"floor": "C7", "naive": "C1", "xferkit_untuned": "C2", "xferkit_tuned": "C2"}
COLUMNS = 3
# Grey ink on no background suits light pages and dark ones. Names are drawn as they are.
STYLE = {
    **dict.fromkeys(["text.color", "axes.edgecolor", "xtick.color", "ytick.color"], "#737b86"),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
    "savefig.transparent": True,
    "text.parse_math": False,
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "xferkit",
}

# Seconds by panel, then by the bar or by the curve and its size.
Workloads = dict[str, dict[str, float]]
Transfers = dict[str, dict[str, dict[int, float]]]


def size(text: str) -> int:
    """The bytes in a size such as 256MiB."""
    if match := re.fullmatch(r"([1-9][0-9]*)(B|[KMGT]iB)", text):
        return int(match[1]) << (10 * UNITS.index(match[2]))
    raise ValueError(f"{text!r} is not a size")


def size_text(count: float, _tick: object = None) -> str:
    power = int(math.log2(max(count, 1))) // 10
    return f"{count / 1024**power:.4g} {UNITS[power]}"


def read(paths: list[Path]) -> tuple[dict[str, float], str]:
    """Each benchmark's median seconds, and words that name the GPU."""
    samples, gpus = defaultdict(list), set()
    for path in paths:
        try:
            document = json.loads(path.read_text(encoding="utf-8-sig"))
            for run in document["benchmarks"]:
                # The median of some repetitions, added to them, leaves their median as it is.
                if run.get("aggregate_name", "median") == "median" and not run.get(
                    "error_occurred"
                ):
                    seconds = run["real_time"] * SECONDS_IN[run["time_unit"]]
                    if 0 < seconds < math.inf:
                        name = run["run_name"].split("/iterations:")[0]
                        samples["".join(filter(str.isprintable, name))].append(seconds)
            if "gpu" in document["context"]:
                gpus.add("".join(filter(str.isprintable, document["context"]["gpu"])))
        except (OSError, ValueError, RecursionError) as failure:
            raise ValueError(f"cannot read {path}: {failure}") from failure
        except (KeyError, TypeError, AttributeError) as failure:
            raise ValueError(f"{path} is not in Google Benchmark's JSON format") from failure
    if len(gpus) > 1:
        raise ValueError("the files come from different GPUs: " + ", ".join(sorted(gpus)))
    medians = {name: median(times) for name, times in samples.items()}
    return medians, "".join(f", on {gpu}" for gpu in gpus)


def draw_transfers(figure: SubFigure, transfers: Transfers) -> None:
    methods = sorted({method for curves in transfers.values() for method in curves})
    panels = figure.subplots(1, len(transfers), sharey=True, squeeze=False).flat
    lines = {}
    for direction, curves in transfers.items():
        axes = next(panels)
        for method, times in curves.items():
            sizes, number = sorted(times), methods.index(method)
            rates = [count / times[count] / 1e9 for count in sizes]
            # Methods often coincide, so they differ in their dashes too.
            style = f"C{number % 10}." + ("-", "--", ":")[number % 3]
            lines[method] = axes.plot(sizes, rates, style, markersize=3)[0]
        axes.set_title(DIRECTIONS[direction])
        axes.set_xscale("log", base=1024, subs=[])
        axes.xaxis.set_major_formatter(size_text)
        axes.grid(alpha=0.3)
    axes.legend(lines.values(), lines.keys(), loc="center left", bbox_to_anchor=(1, 0.5))


def draw_workloads(figure: SubFigure, workloads: Workloads) -> None:
    for number, (name, times) in enumerate(workloads.items(), 1):
        axes = figure.add_subplot(math.ceil(len(workloads) / COLUMNS), COLUMNS, number)
        colours = [BAR_COLOURS.get(variant, "C0") for variant in times]
        bars = axes.barh(list(times), list(times.values()), color=colours)
        labels = [EngFormatter("s")(float(f"{seconds:.3g}")) for seconds in times.values()]
        axes.bar_label(bars, labels, padding=3)
        axes.set(title=name, xticks=[], xlim=(0, 1.4 * max(times.values())))
        axes.spines["bottom"].set_visible(False)
        axes.invert_yaxis()


def draw(times: dict[str, float], on_gpu: str, wanted_size: int | None, memory: str) -> None:
    transfers: Transfers = defaultdict(lambda: defaultdict(dict))
    scenarios: dict[tuple[int, str], Workloads] = defaultdict(lambda: defaultdict(dict))
    for name, seconds in times.items():
        if match := re.fullmatch(r"(up|down|duplex)/([^/]+)/(\d+\w*B)", name):
            transfers[match[1]][match[2]][size(match[3])] = seconds
        # A variant that names a plan has no room for its label.
        elif match := re.fullmatch(r"([^/]+)/(\d+\w*B)/([^/]+)/([^/=]+)", name):
            scenarios[size(match[2]), match[3]][match[1]][match[4]] = seconds
    if not transfers and not scenarios:
        raise ValueError("the files hold no transfers and no workloads")
    chosen = wanted_size or max((count for count, _ in scenarios), default=0)
    scenario, workloads = (
        f"{size_text(chosen)} of {memory} data",
        scenarios.get((chosen, memory), {}),
    )
    if scenarios and not workloads:
        raise ValueError(f"no workload ran on {scenario}; see --size and --memory")

    inches = [
        3.2 * bool(transfers),
        bool(workloads) * 0.3 + 1.7 * math.ceil(len(workloads) / COLUMNS),
    ]
    heights = [height for height in inches if height]
    figure = plt.figure(figsize=(10, sum(heights)), layout="constrained")
    parts = figure.subfigures(
        len(heights), squeeze=False, height_ratios=heights, facecolor="none"
    ).flat
    if transfers:
        parts[0].suptitle(f"One transfer's rate in GB/s, by size{on_gpu}", weight="bold")
        draw_transfers(parts[0], transfers)
    if workloads:
        parts[-1].suptitle(f"Time for {scenario}{on_gpu} (shorter is better)", weight="bold")
        draw_workloads(parts[-1], workloads)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", metavar="FILE", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True, help="an SVG or a .png file")
    parser.add_argument("--size", type=size, help="of the workloads (default: the largest)")
    parser.add_argument("--memory", default="pageable", help="of the workloads (default: pageable)")
    arguments = parser.parse_args()
    plt.rcParams.update(STYLE)
    try:
        if arguments.output.resolve() in [path.resolve() for path in arguments.files]:
            raise ValueError(f"{arguments.output} is both an input and the output")
        draw(*read(arguments.files), arguments.size, arguments.memory)
        kind = "png" if arguments.output.suffix == ".png" else "svg"
        plt.savefig(arguments.output, format=kind, metadata={"Date": None})
    except (ValueError, OSError) as failure:
        print(f"{parser.prog}: {failure}", file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
