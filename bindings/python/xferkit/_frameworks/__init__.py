"""What xferkit knows of each framework is in the file of its name.

Such a file is imported only after the user has imported the framework.
"""

import importlib
import sys
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import Any, Protocol

from .. import _core
from .._context import Context, context_for
from .._dtypes import DType


class Framework(Protocol):
    __name__: str
    ARRAY: type

    def describe(self, array: Any, stream: int | None) -> _core.Array: ...

    def empty_on_host(self, shape: tuple[int, ...], dtype: DType) -> Any: ...

    # JAX has nothing from here on.

    def current_device(self) -> int: ...

    def current_stream(self, device: int) -> int: ...

    def empty(self, shape: tuple[int, ...], dtype: DType, context: Context) -> Any: ...

    def using(self, context: Context) -> AbstractContextManager[object]:
        """Makes the context's device and stream the framework's current ones."""

    def lend(
        self, address: int, shape: tuple[int, ...], dtype: DType, context: Context, owner: object
    ) -> Any:
        """An array over the engine's memory that keeps `owner` alive, as its views do."""


# By preference, with the module that shows each to be in use.
_COMPUTING = {"cupy": "cupy", "torch": "torch", "numba": "numba.cuda"}


def _load(name: str) -> Any:
    return importlib.import_module(f"{__name__}.{name}")


def of(array: object) -> Framework | None:
    for name, module in (*_COMPUTING.items(), ("jax", "jax")):
        if sys.modules.get(module) and isinstance(array, _load(name).ARRAY):
            found: Framework = _load(name)
            return found
    return None


def named(like: object) -> Framework:
    """`like` is a framework's module, or one of its arrays."""
    name = str(getattr(like, "__name__", type(like).__module__)).partition(".")[0]
    if name not in ("numpy", *_COMPUTING):
        raise TypeError(f"like is the module cupy, torch or numba, not {like!r}")
    found: Framework = _load(name)
    return found


def _guess(arrays: Sequence[object], mentioned: Sequence[str]) -> Framework:
    imported = [name for name, module in _COMPUTING.items() if sys.modules.get(module)]
    own = [name for name in imported if any(isinstance(a, _load(name).ARRAY) for a in arrays)]
    for name in (*own, *(name for name in mentioned if name in imported), *imported):
        found: Framework = _load(name)
        return found
    raise TypeError("a GPU's arrays need a framework: import cupy, torch or numba.cuda")


def choose(
    like: object,
    context: Context | None,
    arrays: Sequence[object],
    device: int,
    mentioned: Sequence[str] = (),
) -> tuple[Framework, Context]:
    """Whose arrays to make, and where. `mentioned` are the packages that a function names."""
    framework = None if like is None else named(like)
    if context is not None and context_for(context, device)._session.device < 0:
        return _load("numpy"), context
    framework = framework or _guess(arrays, mentioned)
    if framework is _load("numpy"):
        raise TypeError('NumPy has no arrays on a GPU; it works with Context("host")')
    return framework, context_for(context, device if device >= 0 else framework.current_device())
