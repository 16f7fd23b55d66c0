"""A halo and a reduction, checked on the host device. On a GPU, leave the context out."""

from typing import Any

import numpy as np

import xferkit as xk

u = np.random.default_rng().random((2000, 200))


# [smooth]
def smooth(u: Any, v: Any, change: Any) -> None:
    v[...] = (u[:-2] + u[2:]) / 2  # u has one more row at each end
    change += abs(v - u[1:-1]).sum()


v, change = u.copy(), np.empty(())
out = (v[1:-1], xk.reduce(change, np.add))
host = xk.Context("host")
report = xk.tune(smooth, xk.halo(u, 1), out=out, rtol=1e-9, context=host)
xk.map(smooth, xk.halo(u, 1), out=out, rtol=1e-9, context=host)
# [smooth]
print(report)
assert all(each.status != "wrong" for each in report.candidates)
assert (v[1:-1] == (u[:-2] + u[2:]) / 2).all()
assert np.isclose(change, abs(v - u).sum())
