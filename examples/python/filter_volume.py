"""Filters a volume from one HDF5 data set into another. Neither need fit in memory."""

import tempfile

import cupy as cp
import h5py
import numpy as np
from cupyx.scipy import ndimage

import xferkit as xk

values = np.random.default_rng().random((300, 256, 256), np.float32)

with tempfile.TemporaryFile() as storage, h5py.File(storage, "w") as file:
    file["raw"] = values

    # [filter]
    def blur(block: cp.ndarray, result: cp.ndarray) -> None:
        result[...] = ndimage.gaussian_filter(block, sigma=1)[4:-4]  # it reaches 4 planes

    smooth = file.create_dataset_like("smooth", file["raw"])
    xk.map(blur, xk.halo(file["raw"], 4, mode="reflect"), out=smooth)
    # [filter]
    assert np.allclose(smooth[:], ndimage.gaussian_filter(cp.asarray(values), 1).get(), atol=1e-6)
