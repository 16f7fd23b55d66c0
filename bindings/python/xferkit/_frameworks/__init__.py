"""What xferkit knows of each framework is in the file of its name.

Such a file is imported only after the user has imported the framework.
"""

import functools
import importlib
import sys
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from types import ModuleType
from typing import Any, Protocol, cast

from .. import _core
from .._context import Context, context_for
from .._dtypes import DType

Shape = tuple[int, ...]
Layout = Sequence[int] | None
"""Strides in elements that leave no gaps. None is C's order."""
Allocate = Callable[[int], Any]
"""Gives a buffer of so many bytes on the host."""


class Framework(Protocol):
    __name__: str
    ARRAY: type

    def describe(self, array: Any, stream: int | None) -> _core.Array: ...

    # JAX has nothing from here on.

    OUT_OF_MEMORY: type[BaseException]
    COMPUTES: bool
    """Whether it has `converted` and `restrided`."""

    def current_device(self) -> int: ...

    def current_stream(self, device: int) -> int: ...

    def new_stream(self, device: int) -> Any:
        """One that the default stream does not wait for, if the framework has such."""

    def empty(self, shape: Shape, layout: Layout, dtype: DType, context: Context) -> Any: ...

    def describe_new(self, array: Any, _stream: None) -> _core.Array:
        """`describe`, for an array from `empty` or `empty_on_host` that nobody has touched."""

    def empty_on_host(self, shape: Shape, layout: Layout, dtype: DType, allocate: Allocate) -> Any:
        """A tensor for PyTorch, and otherwise a NumPy array."""

    def lend(
        self, address: int, shape: Shape, dtype: DType, context: Context, owner: object
    ) -> Any:
        """An array over memory on a GPU that keeps `owner` alive, as its views do."""

    def calling(self, context: Context, own_stream: bool) -> AbstractContextManager[object]:
        """For a user's function: makes the context's device current, and perhaps its stream."""

    def assign(self, target: Any, values: Any) -> None: ...

    def converted(self, array: Any, dtype: DType) -> Any: ...

    def restrided(self, array: Any, shape: Shape, layout: Sequence[int]) -> Any:
        """A view of all of an array that has no gaps."""


# With the module that shows each to be in use.
_COMPUTING = {"cupy": "cupy", "torch": "torch", "numba": "numba.cuda"}
_owners: dict[type, Framework | None] = {}


@functools.cache
def load(name: str) -> Framework:
    return cast(Framework, importlib.import_module(f"{__name__}.{name}"))


def of(array: object) -> Framework | None:
    kind = type(array)
    if kind not in _owners:
        modules = (*_COMPUTING.items(), ("jax", "jax"))
        imported = (load(name) for name, module in modules if sys.modules.get(module))
        _owners[kind] = next((each for each in imported if isinstance(array, each.ARRAY)), None)
    return _owners[kind]


def computing(array: object) -> Framework | None:
    """The array's framework, if that can make others on a GPU."""
    owner = of(array)
    return owner if hasattr(owner, "empty") else None


def named(like: object) -> Framework:
    """`like` is a framework's module, or one of its arrays."""
    name = str(getattr(like, "__name__", type(like).__module__)).partition(".")[0]
    if name not in ("numpy", *_COMPUTING):
        raise TypeError(f"like is the module cupy, torch or numba, not {like!r}")
    return load(name)


@functools.cache
def _earliest(imported: tuple[str, ...]) -> str:
    """So the choice stays as it is when some library imports another framework later."""
    order = list(sys.modules)
    return min(imported, key=lambda name: order.index(_COMPUTING[name]))


def _named_by_caller() -> list[str]:
    """The packages that the calling module has imported, in that order."""
    frame = sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__package__")).partition(".")[0] == "xferkit":
        frame = frame.f_back
    modules = [each for each in list(frame.f_globals.values()) if type(each) is ModuleType]
    return [each.__name__.partition(".")[0] for each in modules]


def _guess(arrays: Sequence[object], mentioned: Callable[[], Sequence[str]]) -> Framework:
    for each in arrays:
        if owner := computing(each):
            return owner
    imported = tuple([name for name, module in _COMPUTING.items() if sys.modules.get(module)])
    if not imported:
        raise TypeError("a GPU's arrays need a framework: import cupy, torch or numba.cuda")
    for clues in (mentioned, _named_by_caller) if len(imported) > 1 else ():
        for package in clues():
            name = "cupy" if package == "cupyx" else package
            if name in imported:
                return load(name)
    return load(_earliest(imported))


def choose(
    like: object,
    context: Context | None,
    arrays: Sequence[object],
    device: int,
    mentioned: Callable[[], Sequence[str]],
) -> tuple[Framework, Context]:
    """Whose arrays to make, and where. `mentioned` gives the packages that the caller names."""
    framework = None if like is None else named(like)
    if context is not None and context_for(context, device)._device < 0:
        on_cpu = framework is not None and framework.__name__.endswith(".torch")
        return load("torch" if on_cpu else "numpy"), context
    framework = framework or _guess(arrays, mentioned)
    if framework is load("numpy"):
        raise TypeError('NumPy has no arrays on a GPU; it works with Context("host")')
    return framework, context or context_for(
        None, device if device >= 0 else framework.current_device()
    )
