"""The values of a few rows, as bytes on the host, whatever their type."""

import dataclasses
from typing import Any

import numpy as np
import numpy.typing as npt

from . import _dtypes
from ._core import Role

_EPSILONS = {"float16": 2**-10, "bfloat16": 2**-7, "float32": 2**-23, "complex64": 2**-23}

Bytes = npt.NDArray[np.uint8]


def _columns(values: npt.NDArray[Any]) -> list[npt.NDArray[Any]]:
    """Without the gaps between fields, which hold anything."""
    names = values.dtype.names
    return [values] if names is None else [c for name in names for c in _columns(values[name])]


@dataclasses.dataclass
class Output:
    name: str
    role: Role
    dtype: _dtypes.DType
    data: Bytes
    """Its elements' bytes are on the last axis."""

    def with_data(self, data: Bytes) -> "Output":
        return dataclasses.replace(self, data=data)

    def columns(self) -> list[npt.NDArray[Any]]:
        data = np.ascontiguousarray(self.data)
        return [data] if isinstance(self.dtype, str) else _columns(data.view(self.dtype))

    def holds(self, byte: int) -> npt.NDArray[np.bool_]:
        """For each number in it, whether that is made of this byte."""
        columns = [np.ascontiguousarray(each).reshape(-1, 1) for each in self.columns()]
        if isinstance(self.dtype, str):
            return np.asarray((self.data == byte).all(-1)).ravel()
        return np.concatenate([(each.view(np.uint8) == byte).all(-1) for each in columns])

    def is_near(self, other: "Output", tolerance: tuple[float, float], loosely: bool) -> bool:
        """Within rounding, or `loosely` within what another batch size may make of that."""
        if self.data.shape != other.data.shape or not _dtypes.same(self.dtype, other.dtype):
            return False
        if np.array_equal(self.data, other.data):
            return True
        for a, b in zip(self.columns(), other.columns(), strict=True):
            name = self.dtype if isinstance(self.dtype, str) else a.dtype.name
            if name == "bfloat16" and isinstance(self.dtype, str):
                a, b = (
                    (x.view(np.uint16).astype(np.uint32) << 16).view(np.float32) for x in (a, b)
                )
            elif isinstance(self.dtype, str) or _dtypes.family_of(name) not in ("float", "complex"):
                if a.tobytes() != b.tobytes():
                    return False
                continue
            wide = np.complex128 if a.dtype.kind == "c" else np.float64
            a, b = a.astype(wide), b.astype(wide)
            epsilon = _EPSILONS.get(name, 2**-3 if name.startswith("float8") else 2**-52)
            share = epsilon**0.75
            if loosely:  # Other kernels, which may compute in fewer bits than they store.
                share = max(2 * share, 0.05 if epsilon > 2**-52 else 1e-4)
            sizes = np.where(np.isfinite(a), abs(a), 0)
            scale = sizes.max(None if loosely or self.role is Role.REDUCE else 0, initial=0)
            allowed = share * scale + tolerance[1]
            if not np.isclose(b, a, tolerance[0], allowed, equal_nan=True).all():
                return False
        return True


def unusual(rows: Bytes, dtype: _dtypes.DType) -> list[int]:
    """Those with the greatest and the least number, and one with a NaN."""
    is_numeric = not isinstance(dtype, str) and dtype.kind in "biuf"
    values = rows.view(dtype) if is_numeric else rows
    if values.size == 0:
        return []
    places = [values.argmax(), values.argmin()]  # Both find the first NaN, if there is one.
    if values.dtype.kind == "f" and np.isnan(values.flat[places[0]]):
        numbers = np.nan_to_num(values)
        places += numbers.argmax(), numbers.argmin()
    return [int(each) // values.shape[1] for each in places]


def _scaled(values: npt.NDArray[Any], halvings: int) -> npt.NDArray[Any]:
    family = _dtypes.family_of(values.dtype)
    if family in ("float", "complex"):
        return values / 2**halvings if values.any() else np.full(values.shape, 0.5**halvings)
    if family != "int":
        return values
    for _ in range(halvings):
        values = values - (values > 0) * (values // 2) - (values < 0) * ((values + 1) // 2)
    return values


def halved(rows: Bytes, dtype: _dtypes.DType, halvings: int) -> Bytes:
    """Smaller numbers of the same signs, which a function that takes the real ones should take too:
    an index stays within its table. Floating-point numbers that are all 0 count as 1."""
    if _dtypes.same(dtype, "bfloat16"):
        wide = (rows.view(np.uint16).astype(np.uint32) << 16).view(np.uint8)
        upper = halved(wide, np.dtype(np.float32), halvings).view(np.uint32) >> 16
        return upper.astype(np.uint16).view(np.uint8)
    made = rows.copy()
    if not isinstance(dtype, str):
        for column in _columns(made.view(dtype)):
            column[...] = _scaled(column, halvings)
    return made
