"""A PyTorch model on data that stays on the host."""

import torch

import xferkit as xk

model = torch.nn.Sequential(torch.nn.Linear(256, 64), torch.nn.ReLU()).cuda()
samples = torch.randn(100_000, 256)

# [model]
features = xk.map(model, samples)  # a tensor on the CPU
# [model]
assert torch.allclose(features, model(xk.to_device(samples)).cpu(), atol=1e-4)
