"""Trains a small model on what an extension computes, and prints that whenever it changes."""

import os

import torch
from torch.utils.cpp_extension import load

extension = load("extension", ["extension.cu"])
model = torch.nn.Linear(1024, 1024).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
inputs = torch.ones(4096, 1024, device="cuda")

with torch.profiler.profile() as profile:
    extension.forward(inputs)
    torch.cuda.synchronize()
print("profiled", any("activate" in event.name for event in profile.events()), flush=True)

last = None
while not os.path.exists("stop"):
    activated = extension.forward(inputs)
    optimizer.zero_grad()
    model(activated).square().mean().backward()
    optimizer.step()
    if (value := activated[0, 0].item()) != last:
        print(f"value={value:g}", flush=True)
    last = value
