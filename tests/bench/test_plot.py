"""Tests of scripts/plot.py, run as a user runs it."""

from __future__ import annotations

import importlib.util
import json
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

SCRIPT = Path(__file__).parents[2] / "scripts" / "plot.py"


def result_file(times: dict[str, float], gpu: str = "A GPU") -> str:
    runs = [
        {
            "run_name": f"{name}/iterations:1/manual_time",
            "run_type": "iteration",
            "real_time": microseconds,
            "time_unit": "us",
        }
        for name, microseconds in times.items()
    ]
    return json.dumps({"context": {"gpu": gpu}, "benchmarks": runs})


class PlotTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.output = Path(folder.name) / "plot.svg"

    def plot(self, *texts: str) -> subprocess.CompletedProcess[str]:
        files = [self.output.with_name(f"{number}.json") for number in range(len(texts))]
        for number, file in enumerate(files):
            file.write_text(texts[number])
        command: list[str | Path] = [sys.executable, SCRIPT, *files, "-o", self.output]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def labels(self) -> list[str | None]:
        return [label.text for label in ElementTree.parse(self.output).findall(".//{*}text")]

    def outlines(self) -> list[list[float]]:
        """x and y in turn, of each bar and curve. Only those and the grey grid are clipped."""
        return [
            [float(word) for word in path.attrib["d"].split() if not word.isalpha()]
            for path in ElementTree.parse(self.output).findall(".//{*}path[@clip-path]")
            if "#b0b0b0" not in path.attrib["style"]
        ]

    def test_bars_show_the_largest_size_to_scale(self) -> None:
        times = {
            "map/1MiB/pageable/naive": 7.0,
            "map/4MiB/pinned/naive": 9.0,
            "map/4MiB/pageable/naive": 5000.0,
            "map/4MiB/pageable/xferkit_tuned": 1000.0,
        }
        self.assertEqual(self.plot(result_file(times)).returncode, 0)
        slow, fast = (max(bar[::2]) - min(bar[::2]) for bar in self.outlines())
        self.assertAlmostEqual(slow / fast, 5, places=3)
        self.assertIn("5 ms", self.labels())

    def test_a_curve_rises_with_its_rate_and_names_stay_text(self) -> None:
        times = {"up/<$a$>&/1KiB": 10.0, "up/<$a$>&/1MiB": 40.0, "allocate/pinned/1KiB": 1.0}
        self.assertEqual(self.plot(result_file(times)).returncode, 0)
        (curve,) = self.outlines()
        small, large = curve[1::2]
        self.assertLess(large, small)
        self.assertIn("<$a$>&", self.labels())
        self.assertNotIn("pinned", self.labels())

    def test_bad_input_is_named_and_leaves_the_old_plot(self) -> None:
        self.output.write_text("old")
        times = {"up/pinned/4B": 1.0}
        for texts, cause in [
            (["{"], "cannot read"),
            (['{"reports": []}'], "not in Google Benchmark's JSON format"),
            ([result_file({})], "no transfers"),
            ([result_file(times), result_file(times, "Another")], "different GPUs"),
        ]:
            refused = self.plot(*texts)
            self.assertEqual(refused.returncode, 2)
            self.assertIn(cause, refused.stderr)
        self.assertEqual(self.output.read_text(), "old")


if __name__ == "__main__":
    if importlib.util.find_spec("matplotlib"):
        unittest.main()
    else:
        print("Skipped: there is no matplotlib")
