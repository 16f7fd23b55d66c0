import enum
from collections.abc import Callable, Sequence
from typing import Any, final

import numpy as np
import numpy.typing as npt

VERSION: str
SLICE_BYTES: int

class Error(RuntimeError):
    """A failure of the device or the engine."""

    code: str
    """Such as `no_device`, `out_of_memory`, `unsupported`, `device_failure` or `wrong_result`."""

@final
class Candidate:
    """One plan's showing."""

    @property
    def plan(self) -> str: ...
    @property
    def status(self) -> str:
        """`ok`, `unverified`, `skipped`, `wrong` or `failed`."""
    @property
    def reason(self) -> str:
        """Why the status is not `ok`."""
    @property
    def median_seconds(self) -> float: ...
    @property
    def samples_seconds(self) -> list[float]: ...
    @property
    def scaled_from_items(self) -> int:
        """If not 0, only this many of the first rows were timed, and the times are scaled up."""

@final
class Report:
    """What `tune` found. Print it, or show it in a notebook."""

    @property
    def best(self) -> Candidate: ...
    @property
    def candidates(self) -> list[Candidate]:
        """The winner, then the other timed plans from best to worst, then the rest."""
    @property
    def job(self) -> str: ...
    @property
    def device(self) -> str: ...
    @property
    def items(self) -> int:
        """The rows that were timed: the first ones only, if the arrays are huge."""
    @property
    def baseline_seconds(self) -> float:
        """Plain upload, function, download."""
    @property
    def untuned_seconds(self) -> float:
        """By `map` without tuning; 0 if that was not timed."""
    @property
    def floor_seconds(self) -> float:
        """The larger of the function's time and the link's time for every byte."""
    @property
    def kernel_seconds(self) -> float:
        """The function alone, on data that is on the device."""
    @property
    def verdict(self) -> str: ...
    @property
    def advice(self) -> list[str]: ...
    @property
    def notes(self) -> list[str]: ...
    def _repr_html_(self) -> str: ...

@final
class Array:
    """Where an array's elements are. Strides are in bytes, and device -1 is the host."""

    def __init__(
        self,
        owner: object,
        address: int,
        shape: Sequence[int],
        strides: Sequence[int] | None,
        dtype: object,
        itemsize: int,
        writable: bool,
        device: int,
        stream: int | None,
        /,
    ) -> None: ...
    @property
    def address(self) -> int: ...
    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def dtype(self) -> np.dtype[Any] | str: ...
    @property
    def itemsize(self) -> int: ...
    @property
    def nbytes(self) -> int: ...
    @property
    def writable(self) -> bool: ...
    @property
    def device(self) -> int: ...
    def is_same(self, other: Array, /) -> bool: ...

@final
class Session:
    def __init__(
        self,
        on_host: bool,
        device: int | None,
        threads: int,
        pinned_limit: int,
        device_limit: int,
        cache_dir: str | None,
        /,
    ) -> None: ...
    @property
    def device(self) -> int: ...
    @property
    def name(self) -> str: ...
    @property
    def stream(self) -> int: ...
    @property
    def has_work_in_flight(self) -> bool: ...
    def copy(
        self, source: Array, destination: Array, progress: Callable[[int], None] | None
    ) -> None: ...
    def copy_async(
        self, source: Array, destination: Array, handle: int, stream: object, /
    ) -> None: ...
    def synchronize(self) -> None: ...
    def allocate_on_device(self, nbytes: int, /) -> npt.NDArray[np.uint8]: ...
    def held(self, pinned: bool, /) -> int: ...
    def release_memory(self) -> None: ...

class Role(enum.Enum):
    IN = 0
    OUT = 1
    INOUT = 2
    REDUCE = 3

@final
class Job:
    def __init__(
        self,
        session: Session,
        name: str,
        tag: str,
        items: int,
        function: Callable[[int, int, list[int]], None],
        after_stream: int,
        /,
    ) -> None: ...
    def add(
        self,
        array: Array,
        name: str,
        role: Role,
        per_item: int | None,
        halo: tuple[int, int],
        alignment: int,
        exact: bool,
        /,
    ) -> None: ...
    def tolerate(self, dtype: str, allowed: tuple[float, float], /) -> None: ...
    def reduce(self, identity: bytes, combine: Callable[[bytes, bytes], bytes], /) -> None: ...
    def run(self, plan: str | None, /) -> None: ...
    def tune(
        self,
        once: bool,
        budget_seconds: float | None,
        exhaustive: bool,
        cold_cache: bool,
        plans: Sequence[str],
        progress: Callable[[str], None],
        between_runs: Callable[[], object] | None,
        /,
    ) -> Report: ...

def from_numpy(array: Any, stream: int | None) -> Array: ...
def from_dlpack(
    capsule: object,
    dtype_for: Callable[[int, int, int], object],
    may_write: bool,
    device: int,
    stream: int | None,
    /,
) -> Array: ...
def to_dlpack(
    address: int, shape: Sequence[int], dtype: tuple[int, int], device: int, owner: object, /
) -> object: ...
def joined(members: list[Array], /) -> Array: ...
def taken(table: Array, indices: Array, /) -> Array: ...
def device_of(address: int, /) -> int: ...
def current_device() -> int: ...
