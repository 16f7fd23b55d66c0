"""Copies."""

from collections.abc import Iterable
from typing import Any

from . import _core, _dtypes, _structures
from ._arrays import describe, describe_written
from ._context import Context, context_for
from ._moving import Move
from ._structures import Path, is_structure
from ._transfer import SHOWN_BYTES, Transfer


def _is_list_of_arrays(value: object) -> bool:
    return isinstance(value, list) and bool(_structures.arrays_of(value[:1]))


def _copy_members(
    members: Iterable[tuple[Path, Any, Any]],
    stream: Any,
    context: Context | None,
    progress: bool | None,
) -> None:
    transfer = Transfer(stream)
    pairs: list[tuple[Path, _core.Array, _core.Array]] = []
    first_at: dict[int, int] = {}
    device = -1
    for path, source, destination in members:
        try:
            read = describe(source, transfer.handle)
            written = describe_written(destination, transfer.handle)
            first = first_at.setdefault(written.address, len(pairs))
            if first < len(pairs) and written.nbytes and _are_tied(pairs[first], read, written):
                continue
        except (TypeError, ValueError) as failure:
            raise _structures.at(path, failure) from None
        pairs.append((path, read, written))
        device = max(device, read.device, written.device)
        transfer.uses(source, read)
        transfer.uses(destination, written)
    for path, read, written in pairs:
        own = max(read.device, written.device)
        try:
            transfer.add(context_for(context, own if own >= 0 else device), read, written)
        except (TypeError, ValueError) as failure:
            raise _structures.at(path, failure) from None
    transfer.run(progress)


def _are_tied(
    earlier: tuple[Path, _core.Array, _core.Array], read: _core.Array, written: _core.Array
) -> bool:
    """Whether an earlier member makes this very copy, perhaps transposed."""
    path, earlier_read, earlier_written = earlier

    def axes(source: _core.Array, destination: _core.Array) -> list[tuple[int, ...]]:
        return sorted(zip(source.shape, source.strides, destination.strides, strict=False))

    if not (written.is_plain and earlier_written.is_plain):
        return False
    if axes(written, written) != axes(earlier_written, earlier_written):
        return False
    _core.require_fit(read, written)
    if read.is_plain and read.address == earlier_read.address:
        same_types = _dtypes.same(read.dtype, earlier_read.dtype)
        if same_types and axes(read, written) == axes(earlier_read, earlier_written):
            return True
    raise ValueError(
        f"the destination is tied to {_structures.text_of(path)}, but the source is not; "
        "leave one of the two out of both structures"
    )


def copy(
    source: Any,
    destination: Any,
    stream: Any = None,
    context: Context | None = None,
    *,
    progress: bool | None = None,
) -> None:
    """Copies between two arrays of one shape and type, or two structures of such, as one transfer.

    It follows the work on their frameworks' current streams, and returns once the data has arrived.

    Args:
        source: An array on the host or a GPU, a list that stands for its arrays joined, a `take`,
            or a tuple, dict or dataclass of arrays.
        destination: The same. The members of structures are matched by their keys.
        stream: Queues the copy there, and returns at once. Leave the arrays alone until the stream
            has got past the copy. You may drop them, as the copy holds their memory until it ends.
        context: By default, that of the arrays' GPU.
        progress: Whether to show a bar. By default a terminal gets one after two seconds.

    Raises:
        TypeError: The types differ, or one side is no array. Nothing has been written.
        ValueError: The shapes or structures differ, the arrays overlap, or the destination is
            read-only. Nothing has been written.
        Error: The device has failed, or a budget does not allow the copy.
    """
    members: Iterable[tuple[Path, Any, Any]] = [((), source, destination)]
    if is_structure(source) or is_structure(destination):
        members = _structures.matched(source, destination)
    elif isinstance(source, list):
        lists = _is_list_of_arrays(source) and isinstance(destination, list)
        if lists and len(source) == len(destination):
            members = (
                ((i,), *pair) for i, pair in enumerate(zip(source, destination, strict=True))
            )
    elif stream is None:
        read, written = describe(source), describe_written(destination)
        # The commonest copy, and the one for which microseconds count.
        if read.dtype is written.dtype and read.nbytes <= SHOWN_BYTES:
            context = context_for(context, max(read.device, written.device))
            return context._session.copy([read, written])
    _copy_members(members, stream, context, progress)


def to_device(
    structure: Any,
    like: Any = None,
    dtype: Any = None,
    stream: Any = None,
    *,
    context: Context | None = None,
    progress: bool | None = None,
) -> Any:
    """Makes a new array on the GPU, or a structure of them, and returns once the data has arrived.

    The order of axes in memory is kept, tied arrays stay tied, and a tensor gets its gradient.

    Args:
        structure: What `copy` takes as a source. Members that are no arrays pass through.
        like: The module cupy, torch or numba.cuda, from whose pool the memory comes. By default it
            is the array's own framework, or else the first that the calling module imports.
        dtype: Converts an array, or those members of a structure that are numbers of its kind. The
            call then waits for that, even with a stream.
        stream: As for `copy`.
        context: As for `copy`.
        progress: As for `copy`.

    Raises:
        TypeError: Something is no array, or the framework lacks its type.
        ValueError: A tensor has no memory, or needs a gradient that cannot flow.
        Error: The device has failed. A full pool raises the framework's own error.
    """
    hint = type(dtype).__module__
    return Move(structure, dtype, stream).to_device(like, context, progress, hint)


def to_host(
    structure: Any,
    like: Any = None,
    dtype: Any = None,
    stream: Any = None,
    *,
    context: Context | None = None,
    progress: bool | None = None,
) -> Any:
    """Like `to_device`, but makes NumPy arrays, or with `like=torch` tensors on the CPU.

    It waits and raises as `to_device` does. The results reuse the memory of earlier ones that have
    been dropped, which `Context.release_memory` frees.
    """
    return Move(structure, dtype, stream).to_host(like, context, progress)
