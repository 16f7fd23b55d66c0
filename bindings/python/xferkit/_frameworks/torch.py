"""PyTorch. On the host device, its tensors on the CPU stand for those on a GPU."""

import contextlib
import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import torch

from .. import _core, _dtypes
from .._context import Context
from .._dtypes import DType
from . import Allocate, Layout, Shape, numpy

ARRAY = torch.Tensor
OUT_OF_MEMORY = torch.cuda.OutOfMemoryError
COMPUTES = True
current_device = torch.cuda.current_device

_TYPES = {
    str(each).removeprefix("torch."): each
    for each in vars(torch).values()
    if isinstance(each, torch.dtype) and not str(each).startswith("torch.q")  # Not quantized ones.
}
_NAMES = {each: name for name, each in _TYPES.items()}


def current_stream(device: int) -> int:
    # What Triton and torch.compile call. torch.cuda.current_stream takes as long as a small copy.
    handle: int = torch._C._cuda_getCurrentRawStream(device) if device >= 0 else 0
    return handle


def new_stream(device: int) -> Any:
    return torch.cuda.Stream(device) if device >= 0 else numpy.new_stream(device)


def describe(tensor: Any, _stream: int | None) -> _core.Array:
    kind = type(tensor)
    if kind is not ARRAY and kind.__torch_dispatch__ is not ARRAY.__torch_dispatch__:
        raise TypeError(f"a {kind.__name__} wraps other tensors, and cannot move; give those")
    dtype = tensor.dtype
    is_near = tensor.is_cpu or tensor.is_cuda
    if dtype not in _NAMES or tensor.layout is not torch.strided or not is_near:
        raise TypeError(f"a {tensor.layout} tensor of {dtype} on {tensor.device} cannot move")
    if tensor.is_conj() or tensor.is_neg():
        raise ValueError("the tensor's values are pending: call resolve_conj() and resolve_neg()")
    try:
        described = describe_new(tensor, None)
    except RuntimeError as failure:  # It is nested, or belongs to a transform such as vmap.
        raise TypeError(f"the tensor has no plain memory, and cannot move: {failure}") from None
    if not described.lies_within(tensor.storage_offset(), described.owner.nbytes()):
        raise ValueError("the tensor's storage has been freed, or is too small for it")
    if tensor.requires_grad and torch.is_grad_enabled():
        described.writable = False
    return described


@functools.cache
def _facts_of(dtype: Any) -> tuple[DType, int]:
    return _dtypes.named(_NAMES[dtype]), dtype.itemsize


def describe_new(tensor: Any, _stream: None) -> _core.Array:
    dtype, size = _facts_of(tensor.dtype)
    device = tensor.get_device()
    return _core.Array(
        tensor.untyped_storage(),  # The tensor itself may be given another.
        tensor.data_ptr(),
        tuple(tensor.shape),
        None if tensor.is_contiguous() else [step * size for step in tensor.stride()],
        dtype,
        size,
        True,
        device,
        torch._C._cuda_getCurrentRawStream(device) if device >= 0 else None,
    )


@functools.cache
def _type_for(dtype: DType) -> Any:
    known = _TYPES.get(_dtypes.name_of(dtype))
    if known is None:
        raise TypeError(f"PyTorch has no type for {dtype}")
    return known


def empty_on_host(shape: Shape, layout: Layout, dtype: DType, allocate: Allocate) -> Any:
    known = _type_for(dtype)
    count = math.prod(shape)
    if count == 0:
        return torch.empty(shape, dtype=known, device="cpu")
    flat = torch.frombuffer(allocate(count * known.itemsize), dtype=known)
    if layout:
        return flat.as_strided_(shape, layout)
    return flat if len(shape) == 1 else flat.resize_(size=shape)


@functools.cache
def _gpu(device: int) -> Any:
    return torch.device("cuda", device)


def empty(shape: Shape, layout: Layout, dtype: DType, context: Context) -> Any:
    if context._device < 0:
        return empty_on_host(shape, layout, dtype, context._session.allocate_on_device)
    if layout:
        return torch.empty_strided(
            shape, layout, dtype=_type_for(dtype), device=_gpu(context._device)
        )
    return torch.empty(size=shape, dtype=_type_for(dtype), device=_gpu(context._device))


def restrided(array: Any, shape: Shape, layout: Sequence[int]) -> Any:
    return array.as_strided(shape, layout)


def converted(array: Any, dtype: DType) -> Any:
    return array.to(_type_for(dtype))


def assign(target: Any, values: Any) -> None:
    target.copy_(values)


_adopted = functools.cache(torch.cuda.ExternalStream)


@contextlib.contextmanager
def _switched(context: Context, own_stream: bool) -> Iterator[None]:
    stream = _adopted(context._session.stream, context._device) if own_stream else None
    with torch.cuda.device(context._device), torch.cuda.stream(stream), torch.no_grad():
        yield


def calling(context: Context, own_stream: bool) -> contextlib.AbstractContextManager[object]:
    # No gradient can flow through a chunk, and a graph would keep every one.
    stays = context._device < 0 or (not own_stream and context._device == current_device())
    return torch.set_grad_enabled(False) if stays else _switched(context, own_stream)


@contextlib.contextmanager
def leaving_no_trace(objects: Sequence[object], context: Context) -> Iterator[None]:
    """Puts back the random state, and the statistics that models in training keep."""
    models = [each for each in objects if isinstance(each, torch.nn.Module)]
    layers = {layer for model in models for layer in model.modules() if layer.training}
    saved = [
        (each, each.detach().clone())
        for layer in layers
        for each in layer.buffers(recurse=False)
        if not torch.nn.parameter.is_lazy(each) and not (each.is_inference() or each.is_meta)
        if each.layout is torch.strided
    ]
    try:
        with torch.random.fork_rng([context._device] if context._device >= 0 else []):
            yield
    finally:
        for each, values in saved:
            if each.shape == values.shape and not torch.equal(each, values):
                each.detach().copy_(values)


def lend(address: int, shape: Shape, dtype: DType, context: Context, owner: object) -> Any:
    known = _type_for(dtype)
    bits = 8 * known.itemsize
    code = _dtypes.DLPACK["complex128" if bits == 128 else f"int{bits}"]
    tensor = torch.from_dlpack(_core.to_dlpack(address, shape, code, context._device, owner))
    return tensor.view(known)


def entrust(tensor: Any, stream: object) -> bool:
    """Has PyTorch's pool keep a tensor's memory for the work now on a stream, if it can. It then
    reuses the memory sooner than anyone could who held the tensor."""
    if not (isinstance(stream, torch.cuda.Stream) and tensor.is_cuda):
        return False
    tensor.record_stream(stream)
    return bool(tensor.untyped_storage().resizable())  # Otherwise the memory is not the pool's.


def needs_gradient(array: object) -> bool:
    return isinstance(array, ARRAY) and array.requires_grad and torch.is_grad_enabled()


class _Moved(torch.autograd.Function):  # type: ignore[misc]
    @staticmethod
    def forward(notes: Any, source: Any, moved: list[Any]) -> Any:
        notes.place = source.device, source.dtype
        return moved[0].detach()

    @staticmethod
    def backward(notes: Any, gradient: Any) -> tuple[Any, None]:
        return gradient.to(*notes.place), None


def linked(source: Any, moved: Any) -> Any:
    """`moved`, with the gradient that `source.to(...)` would have."""
    return _Moved.apply(source, [moved])
