"""A Numba kernel on chunks."""

from typing import Any

import numpy as np
from numba import cuda

import xferkit as xk


def square_each(x: Any, y: Any) -> None:
    i = cuda.grid(1)
    if i < x.size:
        y[i] = x[i] * x[i]


kernel = cuda.jit(square_each)
x = np.arange(1 << 24)


# [launch]
def square(x: Any, y: Any) -> None:
    kernel[(x.size + 255) // 256, 256, x.stream](x, y)


y = xk.map(square, x, out=np.empty_like(x), like=cuda)
# [launch]
assert (y == x * x).all()
