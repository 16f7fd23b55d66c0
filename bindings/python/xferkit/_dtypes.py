"""Element types. One is a NumPy dtype, or only a name if NumPy lacks it."""

import contextlib
import functools
import re
from typing import Any, TypeAlias

import numpy as np

DType: TypeAlias = np.dtype[Any] | str

_FLOAT8 = ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")

# DLPack's code and bits for each.
DLPACK = {
    "bool": (6, 8),
    **{f"int{bits}": (0, bits) for bits in (2, 4, 8, 16, 32, 64)},
    **{f"uint{bits}": (1, bits) for bits in (2, 4, 8, 16, 32, 64)},
    **{f"float{bits}": (2, bits) for bits in (16, 32, 64)},
    **{f"complex{bits}": (5, bits) for bits in (32, 64, 128)},
    **{f"float8_{kind}": (code, 8) for code, kind in enumerate(_FLOAT8, 7)},
    "bfloat16": (4, 16),
    "float6_e2m3fn": (15, 6),
    "float6_e3m2fn": (16, 6),
    "float4_e2m1fn": (17, 4),
}


@functools.cache
def named(name: str) -> DType:
    with contextlib.suppress(TypeError):
        return np.dtype(name)
    with contextlib.suppress(ImportError, AttributeError):
        import ml_dtypes

        scalar: type[np.generic] = getattr(ml_dtypes, name)
        return np.dtype(scalar)
    return name


def given(dtype: Any) -> DType:
    """What a user means by `dtype=`."""
    if type(dtype).__module__ == "torch" or isinstance(dtype, str):
        return native(named(str(dtype).removeprefix("torch.")))
    return native(np.dtype(dtype))


@functools.cache
def name_of(dtype: DType) -> str:
    """NumPy takes microseconds to spell one."""
    return str(dtype)


def same(a: DType, b: DType) -> bool:
    """NumPy would try to read a name as one of its own."""
    return a is b or (isinstance(a, str) == isinstance(b, str) and a == b)


@functools.cache
def family_of(dtype: DType) -> str:
    """It is "float", "int" or "complex" for single numbers, and otherwise the type's name."""
    name = name_of(native(dtype))
    found = re.fullmatch(r"[bu]?(float|int|complex)\d+(_e\w+)?(?<!_x\d)", name)
    return found[1] if found else name


@functools.cache
def is_native(dtype: DType) -> bool:
    return isinstance(dtype, str) or dtype.newbyteorder("=") == dtype


def native(dtype: DType) -> DType:
    """The same type in this machine's byte order."""
    return dtype if is_native(dtype) else for_numpy(dtype).newbyteorder("=")


@functools.cache
def from_dlpack(code: int, bits: int, lanes: int) -> DType:
    if bits * lanes % 8 != 0:
        raise TypeError(f"elements of {bits * lanes} bits have no address; pack them into bytes")
    names = (name for name, known in DLPACK.items() if known == (code, bits))
    name = next(names, f"dlpack{code}_{bits}")
    return named(name if lanes == 1 else f"{name}_x{lanes}")


def for_numpy(dtype: DType) -> np.dtype[Any]:
    if isinstance(dtype, str):
        remedy = "install ml_dtypes" if dtype in DLPACK else "PyTorch may have it"
        raise TypeError(f"NumPy has no type {dtype}; {remedy}")
    return dtype
