"""The training loop of docs/tutorial.md. It is slow on purpose, and each option mends one fault."""

import argparse
import time

import torch
from torch import nn
from torch.cuda import nvtx

STEPS, WARM_UP_STEPS = 200, 20
BATCHES, BATCH_SIZE, FEATURES, WIDTH, CLASSES = 8, 256, 3 * 64 * 64, 512, 10

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--keep-cache", action="store_true", help="do not call empty_cache")
parser.add_argument("--pin", action="store_true", help="keep the batches in pinned memory")
parser.add_argument("--log-rarely", action="store_true", help="read the loss every 50 steps")
parser.add_argument("--graph", action="store_true", help="replay the step as a CUDA graph")
options = parser.parse_args()

torch.manual_seed(0)
batches = [torch.randn(BATCH_SIZE, FEATURES) for _ in range(BATCHES)]
if options.pin:
    batches = [batch.pin_memory() for batch in batches]
with torch.device("cuda"):
    images, labels = torch.zeros(BATCH_SIZE, FEATURES), torch.randint(CLASSES, (BATCH_SIZE,))
    hidden = [part for _ in range(12) for part in (nn.LayerNorm(WIDTH), nn.Linear(WIDTH, WIDTH))]
    model = nn.Sequential(nn.Linear(FEATURES, WIDTH), *hidden, nn.Linear(WIDTH, CLASSES))
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)


def learn() -> torch.Tensor:
    with nvtx.range("forward"):
        loss: torch.Tensor = nn.functional.cross_entropy(model(images), labels)
    with nvtx.range("backward"):
        loss.backward()
    with nvtx.range("optimizer"):
        optimizer.step()
        optimizer.zero_grad()
    return loss.detach()


if options.graph:
    graph = torch.cuda.CUDAGraph()
    learn()  # Libraries must be set up before a capture.
    with torch.cuda.graph(graph):
        loss = learn()

losses = []
for step in range(STEPS):
    if step == WARM_UP_STEPS:
        torch.cuda.synchronize()
        start = time.perf_counter()
    with nvtx.range(f"step {step}"):
        with nvtx.range("load"):
            images.copy_(batches[step % BATCHES], non_blocking=True)
        if options.graph:
            graph.replay()
        else:
            loss = learn()
        if not options.log_rarely or step % 50 == 49:
            losses.append(loss.item())
        if not options.keep_cache:
            torch.cuda.empty_cache()
torch.cuda.synchronize()
elapsed_ms = (time.perf_counter() - start) * 1000
print(f"{elapsed_ms / (STEPS - WARM_UP_STEPS):.2f} ms a step, final loss {losses[-1]:.4f}")
