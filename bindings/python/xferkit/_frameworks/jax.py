"""JAX's arrays are sources only: they must never change."""

from typing import Any

import jax

from .. import _core, _protocols

ARRAY = jax.Array


def describe(array: Any, stream: int | None) -> _core.Array:
    return _protocols.from_dlpack(array, stream, may_write=False)
