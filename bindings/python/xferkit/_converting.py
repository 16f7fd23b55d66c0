"""Copies that change the element type, a few pieces at a time."""

from collections.abc import Iterator

from . import _core, _dtypes
from ._context import Context
from ._frameworks import Framework
from ._transfer import sides_of

_BATCH_BYTES = 32 << 20

Pair = tuple[_core.Array, _core.Array]


def _pieces(source: _core.Array, destination: _core.Array) -> Iterator[Pair]:
    """Cuts along the axes that are slowest in the source."""
    shape = source.shape
    axes = [i for i, extent in enumerate(shape if source.is_plain else shape[:1]) if extent > 1]
    nbytes = max(source.nbytes, destination.nbytes)
    if nbytes <= _BATCH_BYTES or not axes:
        yield source, destination
        return
    axis = max(axes, key=lambda i: abs(source.strides[i])) if source.is_plain else 0
    step = max(_BATCH_BYTES * shape[axis] // nbytes, 1)
    for begin in range(0, shape[axis], step):
        cut = begin, min(begin + step, shape[axis]), axis
        yield from _pieces(_core.part_of(source, *cut), _core.part_of(destination, *cut))


class Converter:
    """A framework does the arithmetic, on the context's device or on the host."""

    def __init__(self, framework: Framework, context: Context, on_device: bool) -> None:
        self._framework = framework
        self._context = context
        self._on_device = on_device
        self._pairs: list[Pair] = []

    def add(self, source: _core.Array, destination: _core.Array) -> None:
        self._pairs += _core.split(source, destination)

    def run(self, stream: int | None) -> None:
        """Follows the work on `stream`, and blocks."""
        batch: list[Pair] = []
        nbytes = 0
        for pair in self._pairs:
            if stream is not None:
                pair[0].follow(stream)
            for piece in _pieces(*pair):
                size = max(piece[0].nbytes, piece[1].nbytes)
                if nbytes + size > _BATCH_BYTES:
                    self._convert(batch)
                    batch, nbytes = [], 0
                batch.append(piece)
                nbytes += size
        self._convert(batch)

    def _convert(self, batch: list[Pair]) -> None:
        framework, session = self._framework, self._context._session
        arrived, sides = [], []
        for source, _ in batch:
            form = source.shape, source.layout, _dtypes.native(source.dtype)
            if self._on_device:
                arrived.append(framework.empty(*form, self._context))
            else:
                arrived.append(framework.empty_on_host(*form, session.allocate_result))
            sides += sides_of(source, framework.describe(arrived[-1], None))
        session.copy(sides)
        sides = []
        for array, (_, destination) in zip(arrived, batch, strict=True):
            converted = framework.converted(array, destination.dtype)
            sides += [framework.describe(converted, None), destination]
        session.copy(sides)
