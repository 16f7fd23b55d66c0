#!/usr/bin/env python3
"""Measures every figure of docs/performance.md on GPU 0, and writes that page's tables.

With no action, it does both. `measure` also runs in a bundle: copy the files that it leaves in
RESULTS to docs/results, and then run `write` in the checkout.
"""

from __future__ import annotations

import argparse
import datetime
import importlib.util
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import figure_tables

HERE = Path(__file__).resolve().parent
BUNDLE_MARKER = HERE / ".xferkit-bundle"
IN_BUNDLE = BUNDLE_MARKER.exists()
ROOT = HERE if IN_BUNDLE else HERE.parent
BUILD = HERE if IN_BUNDLE else Path(os.environ.get("XFERKIT_BUILD_DIR", ROOT / "build")).resolve()
KIT = BUILD / "python/kit"
SECONDS_A_PART = 100


def workloads(options: str, names: str = "") -> str:
    selection = f" --benchmark_filter='^({names})/'" if names else ""
    return f"xferkit-workload-bench --cold {options}{selection}"


def targets(names: str) -> str:
    return f"xferkit-target-bench --benchmark_filter='^({names})'"


# Each command writes its results when it is given `--json FILE`.
PARTS = {
    "cores": targets("cycling/cores"),
    "steps": targets("steps/.*/past_the_budget|keep_part"),
    "workloads": workloads("--rounds=5"),
    "pinned": workloads("--rounds=5 --memory=pinned", "map|gather|reread"),
    "sizes": workloads("--quick --sizes=4KiB,64KiB,1MiB,16MiB", "map|gather|reread"),
    "copies": targets(
        "copy/.*/warm/(4KiB|1MiB|16MiB|256MiB)|tiny|huge|pin/|bindings/run|single/round_trip/512KiB"
    ),
    "applications": targets("async|guest/(openmp|busy:2/8MiB)"),
    "views": targets("views/(list|rows|pinned|field|faces)|single/column_major"),
    "programs": "run-bench",
    "torch": "python bench/python/targets.py torch",
    "cupy": "python bench/python/targets.py cupy",
    "untuned": targets("untuned/.*iB"),
    "tuning": targets("(search|online)/(map|gather|reread)/4MiB|promise/.*/1MiB"),
    "energy": "xferkit tune map --device 0 --objective energy",
    "link": "xferkit bench --max-size 256MiB --benchmark_filter='^(up|down|duplex)/'",
}


def output_of(*words: str) -> str:
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def commit() -> str:
    if IN_BUNDLE:
        return BUNDLE_MARKER.read_text().strip()
    return output_of("git", "-C", str(ROOT), "describe", "--always", "--dirty")


def environment(scratch: Path) -> dict[str, str]:
    def prepend(name: str, *folders: Path) -> str:
        return os.pathsep.join(filter(None, [*map(str, folders), os.environ.get(name)]))

    return dict(
        os.environ,
        PATH=prepend("PATH", BUILD / "bin", HERE),
        LD_LIBRARY_PATH=prepend("LD_LIBRARY_PATH", BUILD / "lib"),
        PYTHONPATH=prepend("PYTHONPATH", scratch / "site"),
        XFERKIT_CACHE_DIR=str(scratch / "cache"),
        XFERKIT_READ_ONLY="1",
    )


def run(command: str, scratch: Path) -> dict[str, Any]:
    """Gives what the command wrote. A missed target is no failure here, but a wrong result is."""
    words, written = shlex.split(command), scratch / "part.json"
    written.unlink(missing_ok=True)
    if words[0] == "python":
        words[:2] = [sys.executable, str(KIT / words[1])]
    line = ["timeout", "--kill-after=2", str(SECONDS_A_PART), *words, "--json", str(written)]
    status = subprocess.run(line, env=environment(scratch), check=False).returncode
    if status == 77:
        sys.exit(77)
    if not written.exists() or (status != 0 and not command.startswith("python")):
        raise RuntimeError(f"exit status {status}")
    document: dict[str, Any] = json.loads(written.read_text())
    return document


def install_wheel(framework: str, scratch: Path) -> None:
    wheels = sorted(KIT.glob("*.whl"))
    if not wheels or importlib.util.find_spec(framework) is None:
        raise RuntimeError(f"it needs {framework}, and the wheel of scripts/test-python")
    if not (scratch / "site").exists():
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-index", "--no-deps"]
        output_of(*pip, "--target", str(scratch / "site"), str(wheels[0]))


def describe_machine(scratch: Path) -> dict[str, str]:
    found = run("xferkit tune map --device 0 --size 4KiB --plan pageable", scratch)["environment"]
    hardware = (
        "{gpu}, PCIe {pcie_generation} x{pcie_width}, {threads} cores of {cpu}, "
        "CUDA {cuda_runtime}, driver {driver}"
    )
    return {"gpu": found["gpu"], "hardware": hardware.format(**found), "commit": commit()}


def measure(parts: list[str], results: Path) -> int:
    results.mkdir(parents=True, exist_ok=True)
    outcomes, status = [], 0
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        context = describe_machine(scratch) | {"date": datetime.date.today().isoformat()}
        for part in parts:
            start, outcome = time.monotonic(), "measured"
            try:
                if PARTS[part].startswith("python"):
                    install_wheel(part, scratch)
                document = run(PARTS[part], scratch)
                document["context"] = context | {"command": PARTS[part]}
                (results / f"{part}.json").write_text(json.dumps(document) + "\n")
            except (RuntimeError, subprocess.CalledProcessError) as failure:
                outcome, status = f"FAILED: {failure}", 1
            outcomes.append(f"{part:14}{time.monotonic() - start:5.0f} s  {outcome}")
            print("==", outcomes[-1], flush=True)
    print("", *outcomes, sep="\n")
    return status


def write(results: Path) -> None:
    """Replaces what follows `<!-- figures PART -->`, for each part that has results."""
    paths = {part: results / f"{part}.json" for part in PARTS}
    found = {part: json.loads(path.read_text()) for part, path in paths.items() if path.exists()}
    tables = figure_tables.tables(found)

    def replace(block: re.Match[str]) -> str:
        return f"{block[1]}\n{tables[block[2]]}\n{block[3]}" if block[2] in tables else block[0]

    for page in (ROOT / "docs/performance.md", ROOT / "README.md"):
        blocks = r"(<!-- figures (\w+) -->\n).*?(<!-- end of figures -->)"
        page.write_text(re.sub(blocks, replace, page.read_text(), flags=re.DOTALL))

    if "link" in found and "workloads" in found:
        output_of(str(HERE / "install-deps"), "--plot")
        plot = [
            ROOT / ".deps/plot/bin/python3",
            HERE / "plot.py",
            paths["link"],
            paths["workloads"],
        ]
        output_of(*map(str, plot), "-o", str(ROOT / "docs/results/plot.svg"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", nargs="?", choices=["measure", "write"])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"some of: {', '.join(PARTS)}")
    parser.add_argument("--results", type=Path, default=ROOT / "docs/results")
    chosen = parser.parse_args()
    if unknown := [part for part in chosen.parts if part not in PARTS]:
        parser.error(f"there is no part '{unknown[0]}'")
    if IN_BUNDLE and chosen.action != "measure":
        parser.error("a bundle can only measure")

    status = 0
    if chosen.action != "write":
        try:
            status = measure(chosen.parts or list(PARTS), chosen.results)
        except RuntimeError as failure:
            sys.exit(f"figures.py: cannot run xferkit from {BUILD / 'bin'}: {failure}")
    if chosen.action != "measure":
        write(chosen.results)
    return status


if __name__ == "__main__":
    sys.exit(main())
