"""`keep`."""

import operator
from typing import Any

from . import _core, _dtypes
from ._arrays import describe, describe_written
from ._context import Context, context_for


class Kept:
    """What `keep` returns. Dropping it frees its memory on the GPU, without a `fetch`."""

    array: Any
    """The array on the host."""

    def __init__(self, array: Any, nbytes: int | None, context: Context | None) -> None:
        host = describe(array)
        if host.device >= 0 or not host.is_dense or _dtypes.native(host.dtype) is not host.dtype:
            raise ValueError(
                "keep takes an array on the host that is contiguous, in C's order and in native "
                "byte order"
            )
        if nbytes is not None and operator.index(nbytes) < 0:
            raise ValueError(f"nbytes cannot be negative, and is {nbytes}")
        self.array = array
        self._host = host
        self._context = context_for(context, -1)
        self._context._session.wait_for_array(host)
        most = None if nbytes is None else min(nbytes, host.nbytes)
        self._copy = _core.KeptArray(self._context._session, host, most)
        self._is_newer = False

    @property
    def nbytes(self) -> int:
        """How many of the array's bytes are on the GPU."""
        return self._copy.nbytes

    def update(self) -> None:
        """Copies the kept part to the GPU again, after you have changed the array.

        It waits for the copy, and raises `Error` if the device fails.
        """
        self._context._session.wait_for_array(self._host)
        self._copy.update()
        self._is_newer = False

    def fetch(self) -> Any:
        """Copies the kept part into the array, which then is whole again, and returns that.

        It waits for the copy, and raises `ValueError` if the array is read-only.
        """
        self._require_writable()
        self._context._session.wait_for_array(self._host)
        self._copy.fetch()
        self._is_newer = False
        return self.array

    def _require_writable(self) -> None:
        if not describe_written(self.array).writable:
            raise ValueError("the kept array is read-only")

    def _on_device(self) -> _core.Array | None:
        """If all of it is there."""
        host = self._host
        if self.nbytes < host.nbytes:
            return None
        form = host.shape, None, host.dtype, host.itemsize
        return _core.Array(self._copy, self._copy.address, *form, True, self._context._device, None)


def keep(array: Any, nbytes: int | None = None, *, context: Context | None = None) -> Kept:
    """Keeps an array on the GPU between calls of `map`: all of it, or the part that fits.

    Give the result to `map` or `tune` in the array's place, and only the rest travels. After a
    `map` that writes it, `Kept.fetch` makes the array whole. This call waits for the upload, and
    the result holds on to the array.

    Args:
        array: It is on the host, contiguous and in C's order.
        nbytes: The most to keep. By default that is what the card and the context's budget have
            room for, less some for the rest to pass through.
        context: By default, that of the current GPU.

    Raises:
        ValueError: The array is not of that kind.
        Error: `nbytes` cannot be had.
    """
    return Kept(array, nbytes, context)
