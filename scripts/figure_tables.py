"""Turns the results of figures.py's parts into the tables of docs/performance.md."""

from __future__ import annotations

import re
import statistics
from collections.abc import Callable, Iterator
from typing import Any

Document = dict[str, Any]
Cases = dict[str, dict[str, Any]]
Rows = Iterator[list[str]]

BY_HAND = ("pinned_copies", "zero_copy", "mapped_outputs", "pipeline")

# A pattern of case names, the row's title, the counter of its rival, and what that rival is.
COMPARISONS = [
    (r"copy/(\w+)/warm/(.+)", r"`copy` of \2 \1", "cudaMemcpy_us", "`cudaMemcpy`"),
    (r"single/round_trip/(.+)", r"`copy` of \1 up and down", "cudaMemcpy_us", "`cudaMemcpy`"),
    (
        r"single/column_major",
        "a column-major block of 64 MiB, up",
        "cudaMemcpy3D_us",
        "`cudaMemcpy3D`",
    ),
    (r"tiny/(.+)", r"a job of \1 in pinned memory", "by_hand_us", "a hand-written launch"),
    (r"pin/(.+)", r"allocating \1 of pinned memory", "cudaHostAlloc_us", "`cudaHostAlloc`"),
    (r"async/frames", "200 frames of 8 MiB by `run_async`", "by_run_us", "`run`"),
    (r"async/copy_(\w+)", r"`copy_async` of 256 MiB \1", "copy_us", "`copy`"),
    (r"guest/openmp", "16 MiB straight after an OpenMP region", "cudaMemcpy_us", "`cudaMemcpy`"),
    (r"guest/busy:(.)/(.+)", r"\2 beside \1 busy threads a core", "cudaMemcpy_us", "`cudaMemcpy`"),
    (r"views/list", "2,000 arrays of 4 to 28 KiB, in and out", "one_array_us", "one array"),
    (r"views/rows/(.+)", r"\1 of rows from a table of 1 GiB", "by_hand_us", "OpenMP, by hand"),
    (r"views/pinned/(\w+)", r"16,384 pinned rows of 4 KiB, \1", "one_piece_us", "one piece"),
    (r"views/field/up", "12 of each struct's 64 bytes, up", "whole_structs_us", "whole structs"),
    (r"views/field/both", "two such fields, in and out", "whole_structs_us", "whole structs"),
    (r"views/faces", "six faces of a 512^3 array, down and up", "dense_bytes_us", "dense bytes"),
]


def duration(microseconds: float | None) -> str:
    if microseconds is None:
        return ""
    for unit, scale in (("s", 1e6), ("ms", 1e3), ("us", 1)):
        if microseconds >= 0.9995 * scale or unit == "us":
            break
    return f"{microseconds / scale:#.3g}".rstrip(".") + f" {unit}"


def gain(theirs: float | None, ours: float | None) -> str:
    if not theirs or not ours:
        return ""
    return f"{theirs / ours:.{1 if theirs >= 2 * ours else 2}f}x"


def with_gain(theirs: float, ours: float | None) -> str:
    return f"{duration(ours)}, {gain(theirs, ours)}" if ours else ""


def spaced(text: str) -> str:
    return re.sub(r"(\d)([KMG]iB)", r"\1 \2", text)


def matching(cases: Cases, pattern: str) -> Iterator[tuple[re.Match[str], dict[str, Any]]]:
    for name, case in cases.items():
        if match := re.fullmatch(pattern, name):
            yield match, case


def cores(cases: Cases) -> Rows:
    yield [
        "cores",
        "`cudaMemcpy`",
        "xferkit",
        "xferkit, tuned",
        "`cudaMemcpy`, registered",
        "xferkit, registered",
        "registering, once",
    ]
    for match, case in sorted(matching(cases, r"cycling/cores:(\d+)"), key=lambda m: int(m[0][1])):
        plain = case["cudaMemcpy_us"]
        times = ("untuned_us", "real_time", "registered_cudaMemcpy_us", "registered_us")
        cells = [with_gain(plain, case.get(key)) for key in times]
        yield [match[1], duration(plain), *cells, duration(case.get("registering_us"))]


def steps(cases: Cases) -> Rows:
    yield ["256 steps of", "on resident data", "from the host's memory", "share of resident speed"]
    for match, case in matching(cases, r"steps/heat(\d)d/past_the_budget"):
        times = [duration(case["resident_us"]), duration(case["real_time"])]
        yield [f"a {match[1]}-D stencil", *times, f"{case['share_percent']:.0f}%"]


def kept_part(cases: Cases) -> Rows:
    yield ["an iteration, with", "takes"]
    for _, case in matching(cases, r"keep_part/solver"):
        yield ["the whole matrix travelling", duration(case["streamed_ms"] * 1e3)]
        yield ["`keep_part`", with_gain(case["streamed_ms"] * 1e3, case["real_time"])]
        yield ["only the rest travelling, and no kernel", duration(case["rest_ms"] * 1e3)]


def workloads(cases: Cases) -> Rows:
    yield ["workload", "link alone", "`cudaMemcpy`", "by hand", "untuned", "tuned", "gain", "plan"]
    for match, tuned in matching(cases, r"((\w+)/.+)/xferkit_tuned"):
        times = {way[1]: case["real_time"] for way, case in matching(cases, rf"{match[1]}/(.+)")}
        by_hand = min((times[way] for way in BY_HAND if way in times), default=None)
        by_hand = by_hand and min(by_hand, times.get("naive", by_hand))
        shown = [times.get("floor"), times.get("naive"), by_hand, times.get("xferkit_untuned")]
        cells = [duration(each) for each in (*shown, tuned["real_time"])]
        speed_up = gain(times.get("naive"), tuned["real_time"])
        yield [f"`{match[2]}`", *cells, speed_up, f"`{tuned['label']}`"]


def sizes(cases: Cases) -> Rows:
    yield ["workload", "size", "`cudaMemcpy`", "untuned", "tuned", "winning policy"]
    for match, tuned in matching(cases, r"((\w+)/(\w+)/pageable)/xferkit_tuned"):
        plain = cases[f"{match[1]}/naive"]["real_time"]
        ours = [cases[f"{match[1]}/xferkit_untuned"], tuned]
        cells = [with_gain(plain, each["real_time"]) for each in ours]
        policy = tuned["label"].partition(":")[0]
        yield [f"`{match[2]}`", spaced(match[3]), duration(plain), *cells, f"`{policy}`"]


def comparisons(cases: Cases) -> Rows:
    def row(title: str, ours: float, rival: str, theirs: float) -> list[str]:
        return [title, duration(ours), rival, duration(theirs), gain(theirs, ours)]

    yield ["case", "xferkit", "compared with", "its time", "gain"]
    for pattern, title, counter, rival in COMPARISONS:
        for match, case in matching(cases, pattern):
            if counter in case:
                yield row(spaced(match.expand(title)), case["real_time"], rival, case[counter])
    for match, case in matching(cases, r"huge/(.+)"):
        title = spaced(f"a job of {match[1]}, with 256 MiB of the card")
        scaled = case["real_time"] * case["GBps"] / case["large_GBps"]
        yield row(title, case["real_time"], "the rate of a 256 MiB job", scaled)
    for _, case in matching(cases, r"bindings/run/.+"):
        for language in ("C", "Fortran"):
            native = case["cpp_ms"] * 1e3
            ours = native * (1 + case[f"{language.lower()}_percent"] / 100)
            yield row(f"a job of 256 MiB from {language}", ours, "C++", native)
    # These name themselves and their rivals.
    for name, case in cases.items():
        if "rival" in case:
            yield row(name, case["real_time"], case["rival"], case["rival_us"])


def untuned(cases: Cases) -> Rows:
    yield ["size", "workloads", "first run over plain copies", "third run over the best plan"]
    by_size: dict[str, Cases] = {}
    for match, case in matching(cases, r"untuned/(\w+)/(\w+).*"):
        by_size.setdefault(match[2], {})[match[1]] = case

    def summary(named: Cases, key: str) -> str:
        worst, name = max((case[key], name) for name, case in named.items())
        middle = statistics.median(case[key] for case in named.values())
        return f"{middle:.2f}x; at worst {worst:.2f}x (`{name}`)"

    for size, named in by_size.items():
        ratios = (summary(named, key) for key in ("first_over_plain", "third_over_best"))
        yield [spaced(size), str(len(named)), *ratios]


def searches(cases: Cases) -> Rows:
    yield ["workload", "`tune` takes", "its pick is slower by", "an exhaustive search takes"]
    for match, case in matching(cases, r"search/(\w+)/.+"):
        quick, full = (duration(case[key] * 1e6) for key in ("quick_s", "exhaustive_s"))
        yield [f"`{match[1]}`", quick, f"{case['gap_percent']:.1f}%", full]


def promises(cases: Cases) -> Rows:
    loops = {
        "tight": "back to back",
        "pause": "after a pause of 3 ms",
        "openmp": "after an OpenMP region",
        "new_output": "into a new output",
    }
    yield ["loop", "`tune` reports", "`run` takes"]
    for match, case in matching(cases, r"promise/(\w+)/1MiB"):
        title = loops.get(match[1], match[1])
        yield [title, duration(case["promised_us"]), duration(case["real_time"])]


def online(cases: Cases) -> Rows:
    yield ["workload", "searches within 5% of the best, of 10", "the worst is slower by"]
    for match, case in matching(cases, r"online/(\w+)/4MiB"):
        yield [f"`{match[1]}`", f"{case['within_5_percent']:.0f}", f"{case['gap_percent']:.1f}%"]


def energy(cases: Cases) -> Rows:
    yield ["plan", "GPU energy a run", "time"]
    for plan, case in cases.items():
        if case.get("joules"):
            yield [f"`{plan}`", f"{case['joules']:#.3g} J", duration(case["median_seconds"] * 1e6)]


# The name of a table, its part, and what makes its rows. Any other part has one of comparisons.
TABLES: dict[str, tuple[str, Callable[[Cases], Rows]]] = {
    "cores": ("cores", cores),
    "steps": ("steps", steps),
    "kept": ("steps", kept_part),
    "workloads": ("workloads", workloads),
    "pinned": ("pinned", workloads),
    "sizes": ("sizes", sizes),
    "untuned": ("untuned", untuned),
    "tuning": ("tuning", searches),
    "promises": ("tuning", promises),
    "online": ("tuning", online),
    "energy": ("energy", energy),
}


def cases_of(document: Document) -> Cases:
    if "reports" in document:
        return {each["plan"]: each for each in document["reports"][0]["candidates"]}
    measured = (each for each in document["benchmarks"] if not each.get("error_occurred"))
    return {each["name"].partition("/iterations:")[0]: each for each in measured}


def origin(document: Document) -> str:
    return "{hardware}; commit {commit}, {date}".format(**document["context"])


def markdown(rows: Rows, document: Document) -> str:
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    lines.insert(1, "|---" * (lines[0].count(" | ") + 1) + "|")
    context = document["context"]
    return "\n".join([*lines, "", f"From `{context['command']}`, on an {context['gpu']}.", ""])


def tables(parts: dict[str, Document]) -> dict[str, str]:
    """Markdown by the name of each table. The one named `machine` says where they were measured."""
    plans = {part: (part, comparisons) for part in parts} | TABLES
    made = {
        name: markdown(rows(cases_of(parts[part])), parts[part])
        for name, (part, rows) in plans.items()
        if part in parts
    }
    origins: dict[str, list[str]] = {}
    for part, document in parts.items():
        origins.setdefault(origin(document), []).append(part)
    if len(origins) == 1:
        made["machine"] = f"Measured on an {next(iter(origins))}.\n"
    elif origins:
        made["machine"] = "".join(f"- {', '.join(of)}: {at}.\n" for at, of in origins.items())
    return made
