"""A halo, a reduction and time steps, on the host device. On a GPU, leave the context out."""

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
before = v.copy()


# [steps]
def diffuse(now: Any, after: Any) -> None:
    after[...] = (now[:-2] + 2 * now[1:-1] + now[2:]) / 4


xk.map(diffuse, xk.state(v, halo=1), steps=10, context=host)  # the rows at both ends stay
# [steps]
# [keep]
kept = xk.keep(v, context=host)  # or at most some bytes: xk.keep(v, 1 << 30)
for _ in range(3):
    xk.map(diffuse, xk.state(kept, halo=1), steps=10)
kept.fetch()  # v is whole again
# [keep]
for _ in range(40):
    diffuse(before, before[1:-1])
assert (v == before).all()
