"""Copies and functions of chunks, with CuPy."""

# [start]
import cupy as cp
import numpy as np

import xferkit as xk

x = np.random.default_rng().random(1 << 24, np.float32)
on_gpu = xk.to_device(x)  # a CuPy array, from CuPy's pool
back = xk.to_host(on_gpu)
xk.copy(x[::-2], on_gpu[1::2])  # between any two arrays of one shape and type
# [start]
assert (back == x).all()
assert (on_gpu.get()[1::2] == x[::-2]).all()

# [pieces]
table = x.reshape(-1, 128)
rows = xk.to_device(xk.take(table, [7, 999, 7]))  # only these rows travel
batch = xk.to_device([table[:10], table[500:520]])  # one array of 30 rows
# [pieces]
assert (rows.get() == table[[7, 999, 7]]).all()
assert (batch.get()[10:] == table[500:520]).all()

# [stream]
stream = cp.cuda.Stream(non_blocking=True)
with stream:
    xk.copy(x, on_gpu, stream)  # returns at once
    on_gpu *= 2
    xk.copy(on_gpu, back, stream)
stream.synchronize()
# [stream]
assert (back == 2 * x).all()


# [map]
def wave(x: cp.ndarray, y: cp.ndarray) -> None:
    y[...] = cp.sin(x) + 1


y = np.empty_like(x)
print(xk.tune(wave, x, out=y))  # optional: times several plans, and stores the fastest
xk.map(wave, x, out=y)
# [map]
assert np.allclose(y, np.sin(x) + 1)
