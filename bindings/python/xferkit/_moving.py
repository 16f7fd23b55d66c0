"""New arrays on the other side of the link."""

import math
from typing import Any

from . import _core, _dtypes, _frameworks, _structures
from ._arrays import Rows, describe, first_member
from ._context import Context, context_for
from ._converting import Converter
from ._dtypes import DType
from ._frameworks import Framework
from ._transfer import Transfer


def _solid_layout(array: _core.Array) -> list[int] | None:
    """Its strides in elements, if a new array in its layout would have the same."""
    shape = array.shape
    layout = array.layout or [math.prod(shape[i + 1 :]) for i in range(len(shape))]
    return layout if [step * array.itemsize for step in layout] == array.strides else None


def _tied(source: _core.Array, members: list[tuple[_core.Array, Any]], framework: Framework) -> Any:
    """What was made of an earlier member with the same elements as `source`, or a view of that."""
    for earlier, made in members:
        if not isinstance(made, framework.ARRAY):
            continue
        if earlier.is_same(source):
            return made
        is_alike = framework.COMPUTES and _dtypes.same(earlier.dtype, source.dtype)
        if is_alike and _solid_layout(earlier) and (layout := _solid_layout(source)):
            return framework.restrided(made, source.shape, layout)
    return None


class Move:
    """One call of `to_device` or `to_host`. If `given` is an item of a `prefetch`, `wrapped` in
    a tuple of one, a list is a container too, and no container is shared with the result."""

    def __init__(self, given: Any, dtype: Any, stream: Any, wrapped: bool = False) -> None:
        self._given = given
        self._wrapped = wrapped
        self._is_structure = wrapped or _structures.is_structure(given)
        self._dtype = None if dtype is None else _dtypes.given(dtype)
        self._transfer = Transfer(stream)
        self._converters: dict[tuple[Framework, Context, bool], Converter] = {}
        self.queued: list[tuple[Context, int]] = []

        found = _structures.arrays_of(given) if self._is_structure else [((), given)]
        self._members: list[tuple[_structures.Path, Any, _core.Array]] = []
        self._device = -1
        for path, array in found:
            try:
                source = describe(array, self._transfer.handle)
            except (TypeError, ValueError) as failure:
                raise _structures.at(path[wrapped:], failure) from None
            self._members.append((path[wrapped:], array, source))
            self._device = max(self._device, source.device)

    def to_device(
        self, like: Any, context: Context | None, progress: bool | None, hint: str = ""
    ) -> Any:
        """`hint` is a package that the caller has named."""
        if not self._members:
            return _structures.replaced(self._given, iter(()), self._wrapped)
        arrays = [first_member(array) for _, array, _ in self._members]
        usual, usual_context = _frameworks.choose(
            like, context, arrays, self._device, lambda: [hint]
        )
        places = []
        for array, (_, _, source) in zip(arrays, self._members, strict=True):
            own = _frameworks.computing(array) if like is None else None
            elsewhere = context is None and source.device >= 0
            places.append(
                (
                    own if own and usual_context._device >= 0 else usual,
                    context_for(None, source.device) if elsewhere else usual_context,
                )
            )
        return self._run(places, True, progress)

    def to_host(self, like: Any, context: Context | None, progress: bool | None) -> Any:
        if not self._members:
            return _structures.replaced(self._given, iter(()))
        framework = _frameworks.load("numpy") if like is None else _frameworks.named(like)
        if not framework.__name__.endswith(".torch"):
            framework = _frameworks.load("numpy")
        usual = context_for(context, self._device)
        places = [
            (framework, usual if source.device < 0 else context_for(context, source.device))
            for _, _, source in self._members
        ]
        return self._run(places, False, progress)

    def _run(
        self, places: list[tuple[Framework, Context]], on_device: bool, progress: bool | None
    ) -> Any:
        results = []
        firsts: dict[tuple[int, int], list[tuple[_core.Array, Any]]] = {}
        linked: dict[int, Any] = {}
        for (path, array, source), (framework, context) in zip(self._members, places, strict=True):
            try:
                place = source.address, source.nbytes
                made = _tied(source, firsts[place], framework) if place in firsts else None
                if made is None:
                    made = self._make(array, source, framework, context, on_device)
                    if all(place):
                        firsts.setdefault(place, []).append((source, made))
                if _needs_gradient(array, framework):
                    made = linked.setdefault(id(array), framework.linked(array, made))  # type: ignore[attr-defined]
            except (TypeError, ValueError) as failure:
                raise _structures.at(path, failure) from None
            results.append(made)
        for converter in self._converters.values():
            converter.run(self._transfer.handle)
        self.queued = self._transfer.run(progress)
        if self._is_structure:
            return _structures.replaced(self._given, iter(results), self._wrapped)
        return results[0]

    def _type_for(self, source: DType) -> DType:
        wanted = self._dtype
        # In a structure, counters and labels are to stay integers beside floating-point members.
        if wanted is None or (
            self._is_structure and _dtypes.family_of(source) != _dtypes.family_of(wanted)
        ):
            return _dtypes.native(source)
        return wanted

    def _make(
        self,
        array: object,
        source: _core.Array,
        framework: Framework,
        context: Context,
        on_device: bool,
    ) -> Any:
        dtype = self._type_for(source.dtype)
        form = source.shape, source.layout, dtype
        if on_device:
            made = framework.empty(*form, context)
        else:
            made = framework.empty_on_host(*form, context._session.allocate_result)
        destination = framework.describe_new(made, None)
        if self._dtype is None or _dtypes.same(dtype, _dtypes.native(source.dtype)):
            self._transfer.add(context, source, destination)
            if self._transfer.handle is not None:
                self._transfer.uses(array, source)
                self._transfer.uses(made, destination)
            return made
        numpy = _frameworks.load("numpy")
        worker = framework if on_device else _frameworks.computing(first_member(array)) or framework
        worker = worker if worker.COMPUTES else numpy
        place = worker, context, worker is not numpy and (on_device or source.device >= 0)
        self._converters.setdefault(place, Converter(*place)).add(source, destination)
        return made


def _needs_gradient(array: object, framework: Framework) -> bool:
    needs = getattr(framework, "needs_gradient", None)
    if needs is None:
        return False
    if isinstance(array, list | Rows):
        if any(map(needs, array if isinstance(array, list) else [array.table])):
            raise ValueError(
                "no gradient flows through a list or a take(): detach the tensors, or use a tuple"
            )
        return False
    return bool(needs(array))
