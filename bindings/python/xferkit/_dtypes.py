"""Element types. One is a NumPy dtype, or only a name if NumPy lacks it."""

import contextlib
import functools
from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any] | str

# DLPack's code and bits for each.
DLPACK = {
    "bool": (6, 8),
    **{f"int{bits}": (0, bits) for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits) for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (2, bits) for bits in (16, 32, 64)},
    **{f"complex{bits}": (5, bits) for bits in (64, 128)},
    "bfloat16": (4, 16),
    "float8_e4m3fn": (10, 8),
    "float8_e4m3fnuz": (11, 8),
    "float8_e5m2": (12, 8),
    "float8_e5m2fnuz": (13, 8),
    "float8_e8m0fnu": (14, 8),
}


@functools.cache
def named(name: str) -> DType:
    with contextlib.suppress(TypeError):
        return np.dtype(name)
    try:
        import ml_dtypes
    except ImportError:
        return name
    scalar: type[np.generic] = getattr(ml_dtypes, name)
    return np.dtype(scalar)


@functools.cache
def name_of(dtype: DType) -> str:
    """NumPy takes microseconds to spell one."""
    return str(dtype)


@functools.cache
def from_dlpack(code: int, bits: int, lanes: int) -> DType:
    for name, known in DLPACK.items():
        if known == (code, bits) and lanes == 1:
            return named(name)
    raise TypeError(f"DLPack's type {code} with {lanes} x {bits} bits is not supported")


def for_numpy(dtype: DType) -> np.dtype[Any]:
    if isinstance(dtype, str):
        raise TypeError(f"NumPy has no {dtype} without the package ml_dtypes")
    return dtype


def for_gpu(dtype: DType) -> np.dtype[Any]:
    known = for_numpy(dtype)
    if not known.isnative:
        raise TypeError(f"a GPU cannot compute with the byte order of {known}; convert the array")
    return known
