"""What `tune` returns: plain values, which can be pickled."""

import dataclasses
from typing import Any

from . import _core


@dataclasses.dataclass(frozen=True)
class Candidate:
    """One plan's showing."""

    plan: str
    """Its text, which `map` takes as `plan=`."""
    status: str
    """It is "ok" for a plan that was timed and gave the right results."""
    reason: str
    """Why it has another status."""
    median_seconds: float
    samples_seconds: list[float]
    scaled_from_items: int
    """If it is not 0, the plan was timed on so many rows, and its times are scaled to all."""

    def __repr__(self) -> str:
        return f"<Candidate {self.plan}: {self.status}, {self.median_seconds:.3g} s>"


@dataclasses.dataclass(frozen=True)
class Report:
    """What `tune` found. Print it, or show it in a notebook."""

    job: str
    device: str
    items: int
    candidates: list[Candidate]
    """The winner first, then the other timed plans from best to worst, then the rest."""
    baseline_seconds: float
    """With plain copies, and the function called once."""
    untuned_seconds: float
    """By the plan that `map` would follow without `tune`."""
    floor_seconds: float
    """The time of the function or of the link's busier direction, whichever is longer."""
    kernel_seconds: float
    """The function alone, on data that is on the GPU."""
    verdict: str
    advice: list[str]
    notes: list[str]
    _text: str
    _html: str

    @property
    def best(self) -> Candidate:
        """The winner."""
        return self.candidates[0]

    def __repr__(self) -> str:
        return self._text

    def _repr_html_(self) -> str:
        return self._html


def _values(kind: Any, source: object, **given: object) -> Any:
    names = [each.name for each in dataclasses.fields(kind) if each.name not in given]
    return kind(**{name: getattr(source, name) for name in names}, **given)


def report_of(found: _core.Report) -> Report:
    candidates = [_values(Candidate, each) for each in found.candidates]
    report: Report = _values(
        Report, found, candidates=candidates, _text=repr(found), _html=found._repr_html_()
    )
    return report
