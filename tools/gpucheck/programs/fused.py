"""Trains a small model on a fused softmax, and prints the sum of a row whenever it changes. It has no __main__ guard."""
# mypy: allow-untyped-defs, allow-incomplete-defs, allow-untyped-decorators

import os

import settings
import torch
import triton
import triton.language as tl


@triton.jit
def softmax(out, x, columns, BLOCK: tl.constexpr):
    offsets = tl.arange(0, BLOCK)
    row, inside = tl.program_id(0) * columns + offsets, offsets < columns
    values = tl.load(x + row, mask=inside, other=-float("inf"))
    powers = tl.exp(values - tl.max(values, axis=0))
    tl.store(out + row, powers / tl.sum(powers, axis=0) * settings.GAIN, mask=inside)


model = torch.nn.Linear(1024, 1024).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-4)
inputs = torch.randn(4096, 1024, device="cuda")
weights = torch.empty_like(inputs)
last = None
while True:
    softmax[(4096,)](weights, inputs, 1024, BLOCK=1024)
    optimizer.zero_grad()
    model(weights).square().mean().backward()
    optimizer.step()
    if (total := round(weights[7].sum().item(), 2)) != last:
        print(f"sum={total:g}", flush=True)
    last = total
    if os.path.exists("stop"):
        break
