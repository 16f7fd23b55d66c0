"""Saves a checkpoint while training goes on, and loads it again."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import torch

import xferkit as xk

model = torch.nn.Sequential(*(torch.nn.Linear(1024, 1024) for _ in range(8))).cuda()
optimizer = torch.optim.AdamW(model.parameters())


def train() -> None:
    optimizer.zero_grad()
    model(torch.randn(64, 1024, device="cuda")).square().mean().backward()
    optimizer.step()


train()
expected = model[0].weight.detach().clone()
with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(1) as writer:
    path = Path(folder) / "checkpoint.pt"
    # [save]
    state = {"model": model.state_dict(), "optimizer": optimizer.state_dict()}
    snapshot = xk.to_host(state, like=torch)  # reuses the memory of snapshots you have dropped
    saving = writer.submit(torch.save, snapshot, path)
    train()  # goes on while the file is written
    saving.result()

    xk.copy(torch.load(path, mmap=True)["model"], model.state_dict())
    # [save]
assert torch.equal(model[0].weight, expected)
