"""Runs a model whose weights stay on the host. The card holds three layers at a time."""

import torch

import xferkit as xk

layers = [torch.nn.TransformerEncoderLayer(512, 8, batch_first=True).eval() for _ in range(12)]
tokens = torch.randn(2, 64, 512)

# [layers]
weights = [layer.state_dict() for layer in layers]
x = xk.to_device(tokens)
with torch.no_grad(), xk.pin(weights):  # pinning is optional, and pays over many passes
    for layer, on_gpu in zip(layers, xk.prefetch(weights), strict=True):
        x = torch.func.functional_call(layer, on_gpu, (x,))
# [layers]
with torch.no_grad():
    assert torch.allclose(x.cpu(), torch.nn.Sequential(*layers)(tokens), atol=1e-2)
