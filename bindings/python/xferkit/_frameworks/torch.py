"""PyTorch."""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch

from .. import _core, _dtypes
from .._context import Context
from .._dtypes import DType

ARRAY = torch.Tensor
current_device = torch.cuda.current_device

_NAMES = {getattr(torch, name): name for name in _dtypes.DLPACK if hasattr(torch, name)}


def current_stream(device: int) -> int:
    # What Triton and torch.compile call. torch.cuda.current_stream takes as long as a small copy.
    handle: int = torch._C._cuda_getCurrentRawStream(device)
    return handle


def describe(tensor: Any, _stream: int | None) -> _core.Array:
    name = _NAMES.get(tensor.dtype)
    on_gpu = tensor.is_cuda
    if name is None or tensor.layout is not torch.strided or not (on_gpu or tensor.is_cpu):
        raise TypeError(
            f"a {tensor.layout} tensor of {tensor.dtype} on {tensor.device} cannot move"
        )
    if tensor.is_conj() or tensor.is_neg():
        raise ValueError("the tensor's values are pending: call resolve_conj() and resolve_neg()")
    size = tensor.itemsize
    device = tensor.get_device()
    return _core.Array(
        tensor.untyped_storage(),  # The tensor itself may be given another.
        tensor.data_ptr(),
        tuple(tensor.shape),
        None if tensor.is_contiguous() else [step * size for step in tensor.stride()],
        _dtypes.named(name),
        size,
        not (tensor.requires_grad and torch.is_grad_enabled()),
        device,
        current_stream(device) if on_gpu else None,
    )


def _name_for(dtype: DType) -> str:
    name = _dtypes.name_of(dtype)
    if name not in _dtypes.DLPACK or not hasattr(torch, name):
        raise TypeError(f"PyTorch has no type for {name}")
    return name


def empty_on_host(shape: tuple[int, ...], dtype: DType) -> Any:
    return torch.empty(shape, dtype=getattr(torch, _name_for(dtype)), device="cpu")


def empty(shape: tuple[int, ...], dtype: DType, context: Context) -> Any:
    device = torch.device("cuda", context._session.device)
    return torch.empty(shape, dtype=getattr(torch, _name_for(dtype)), device=device)


@contextlib.contextmanager
def using(context: Context) -> Iterator[None]:
    # No gradient can flow through a chunk, and a graph would keep every one.
    device = context._session.device
    stream = torch.cuda.ExternalStream(context._session.stream, device)
    with torch.cuda.device(device), torch.cuda.stream(stream), torch.no_grad():
        yield


def lend(
    address: int, shape: tuple[int, ...], dtype: DType, context: Context, owner: object
) -> Any:
    code = _dtypes.DLPACK[_name_for(dtype)]
    return torch.from_dlpack(_core.to_dlpack(address, shape, code, context._session.device, owner))
