"""The protocols by which any library can hand over an array or a stream."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from . import _core, _dtypes

_LEGACY_STREAM = 1
_CPU, _CUDA, _CUDA_HOST, _CUDA_MANAGED = 1, 2, 3, 13


def stream_handle(stream: Any) -> int:
    if hasattr(stream, "__cuda_stream__"):
        offered = stream.__cuda_stream__
        version, handle = offered() if callable(offered) else offered
        if version != 0:
            raise TypeError(f"version {version} of __cuda_stream__ is not supported")
        return int(handle)
    # Earlier releases of PyTorch and CuPy have only these.
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if not isinstance(handle, int) or isinstance(handle, bool):
        raise TypeError(f"a stream has __cuda_stream__ or is a handle, and {stream!r} is neither")
    if handle < 0 or 2 < handle < 4096:
        raise ValueError(f"{handle} is not the handle of a stream")
    return handle


def from_dlpack(array: Any, stream: int | None, may_write: bool = True) -> _core.Array:
    """The producer makes `stream` wait until the array is ready."""
    kind, device = array.__dlpack_device__()
    if kind in (_CUDA, _CUDA_MANAGED):
        stream = stream or _LEGACY_STREAM
    elif kind in (_CPU, _CUDA_HOST):
        stream, device = None, -1
    else:
        raise TypeError(f"the array is on DLPack's device {kind}, which is neither CUDA nor a CPU")
    try:
        try:
            capsule = array.__dlpack__(stream=stream, max_version=(1, 1), copy=False)
        except TypeError:
            capsule = array.__dlpack__(stream=stream)  # It is from before DLPack 1.
    except BufferError as refusal:
        raise TypeError(f"the array cannot be shared: {refusal}") from refusal
    return _core.from_dlpack(capsule, _dtypes.from_dlpack, may_write, int(device), stream)


def from_cuda_interface(
    array: Any, _stream: int | None, usual_stream: int | None = None
) -> _core.Array:
    """`usual_stream` is where the producer works on an array that names no stream."""
    facts = array.__cuda_array_interface__
    if facts.get("mask") is not None:
        raise TypeError("a masked array would lose its mask; copy its data and its mask")
    if facts.get("stream") == 0 and usual_stream is None:
        raise ValueError("__cuda_array_interface__ forbids the stream 0")
    dtype = getattr(array, "dtype", None)
    if not isinstance(dtype, np.dtype):
        dtype = np.dtype(facts["typestr"])
        if dtype.kind == "V" and any(field[0] for field in facts.get("descr") or ()):
            dtype = np.lib.format.descr_to_dtype(facts["descr"])  # A field without a name is a gap.
    if dtype.hasobject:
        raise TypeError(f"an array of type {dtype} holds Python objects, which cannot move")
    address, read_only = facts["data"]
    return _core.Array(
        array,
        address,
        facts["shape"],
        facts.get("strides"),
        dtype,
        dtype.itemsize,
        not read_only,
        _core.device_of(address),
        facts.get("stream") or usual_stream,
    )


def _has_nulls(values: Any) -> bool:
    """In a column or a table of Arrow's, Polars' or pandas'. NumPy would make them NaNs."""
    kind = type(values)  # A table's columns may pose as its attributes.
    for name in ("itercolumns", "iter_columns", "iterchunks"):
        if hasattr(kind, name):
            return any(map(_has_nulls, getattr(values, name)()))
    # Arrow counts no null that lies among an encoded column's values.
    if hasattr(kind, "dictionary_decode"):
        return bool(values.null_count) or (
            _has_nulls(values.dictionary) and _has_nulls(values.dictionary_decode())
        )
    if hasattr(kind, "run_ends"):
        return _has_nulls(
            values.values.slice(values.find_physical_offset(), values.find_physical_length())
        )
    if hasattr(kind, "null_count"):
        return bool(values.null_count() if callable(values.null_count) else values.null_count)
    if not hasattr(kind, "isna"):
        return False
    if hasattr(kind, "columns"):
        return any(_has_nulls(column) for _, column in values.items())
    return not isinstance(values.dtype, np.dtype) and bool(values.isna().any())


def from_values(values: Any) -> _core.Array:
    """What NumPy makes of it, which may be a copy, and so is a source only."""
    if _has_nulls(values):
        raise TypeError("the array has missing values, which would be lost; fill them in first")
    described = _core.from_numpy(np.asarray(values), None)
    described.writable = False
    return described


def describe(array: Any, stream: int | None) -> _core.Array:
    # Arrow's DLPack lacks some of its types.
    if hasattr(array, "__dlpack__") and not hasattr(array, "null_count"):
        return from_dlpack(array, stream)
    if hasattr(array, "__cuda_array_interface__"):
        return from_cuda_interface(array, stream)
    with contextlib.suppress(TypeError):
        memory = memoryview(array)
        return _core.from_numpy(np.asarray(memory), stream)
    if hasattr(array, "__array__") or hasattr(array, "__array_interface__"):
        return from_values(array)
    if hasattr(array, "fetch") and type(array).__module__.startswith("xferkit."):
        raise TypeError("only map and tune take a kept array; its fetch() gives the values")
    remedy = "; give its state_dict()" if hasattr(array, "state_dict") else ""
    if isinstance(array, dict | tuple | Iterator):
        remedy = "; give several arrays or structures as a tuple, and not as a list or a generator"
    raise TypeError(
        f"{type(array).__name__} is not an array: it has neither DLPack, "
        f"__cuda_array_interface__, __array__ nor a buffer{remedy}"
    )
