"""Usage: workloads.py NAME LOCK ELEMENTS BALLAST_BYTES PLANT. prove.py explains the arguments."""

import fcntl
import os
import sys

STEPS = 50


def wait_for_the_gpu(lock):
    """Imports take longer than the work, so they overlap another run. Ending frees the lock."""
    fcntl.flock(os.open(lock, os.O_RDONLY), fcntl.LOCK_EX)


class TorchParts:
    """What the two PyTorch loops share, which is where the regressions are planted."""

    def __init__(self, torch, shape, elements, ballast_bytes, plant):
        self.torch, self.plant = torch, plant
        torch.manual_seed(0)
        self.ballast = torch.empty(ballast_bytes, dtype=torch.uint8, device="cuda")
        self.values = torch.ones(elements, device="cuda")
        self.sent = torch.randn(shape, pin_memory=plant != "pageable")
        self.received = torch.zeros(1, pin_memory=True)
        self.batch, self.shift, self.scale = (torch.randn(shape, device="cuda") for _ in range(3))

    def send(self):
        self.batch.copy_(self.sent, non_blocking=True)

    def prepare(self):
        self.values.atan_()
        if self.plant == "fusion":
            return self.shift + self.batch * self.scale
        return self.torch.addcmul(self.shift, self.batch, self.scale)

    def finish(self):
        if self.plant == "copy":
            self.received.copy_(self.values[:1], non_blocking=True)
        if self.plant == "sync":
            self.torch.cuda.current_stream().synchronize()


def eager(lock, *arguments):
    """Trains a transformer, with a range around each step."""
    import torch
    import torch._dynamo  # The optimizer would import it while the GPU is ours.

    wait_for_the_gpu(lock)
    parts = TorchParts(torch, (8, 128, 256), *arguments)
    layer = torch.nn.TransformerEncoderLayer(256, 4, 1024, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 2).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(STEPS):
        with torch.cuda.nvtx.range("step"):
            parts.send()
            optimizer.zero_grad()
            model(parts.prepare()).square().mean().backward()
            optimizer.step()
            parts.finish()
    torch.cuda.synchronize()


def graphs(lock, *arguments):
    """Replays the inference of a convolutional network, with no ranges."""
    import torch

    wait_for_the_gpu(lock)
    parts, nn = TorchParts(torch, (16, 32, 64, 64), *arguments), torch.nn
    blocks = [(nn.Conv2d(32, 32, 3, padding=1), nn.BatchNorm2d(32), nn.SiLU()) for _ in range(8)]
    model = nn.Sequential(*sum(blocks, ())).cuda().eval()
    graph = torch.cuda.CUDAGraph()
    with torch.no_grad():
        model(parts.prepare())
        with torch.cuda.graph(graph):
            model(parts.prepare())
    for _ in range(STEPS):
        parts.send()
        graph.replay()
        parts.finish()
    torch.cuda.synchronize()


def jax(lock, elements, ballast_bytes, plant):
    """Trains a perceptron. XLA tunes its kernels anew in each run, as it does for users."""
    # JAX's own pool would hide how much memory it uses.
    os.environ.update(
        XLA_PYTHON_CLIENT_ALLOCATOR="cuda_async", XLA_PYTHON_CLIENT_PREALLOCATE="false"
    )
    import jax
    import jax.numpy as jnp
    import numpy

    def loss(weights, rows):
        for layer in weights:
            rows = jnp.tanh(rows @ layer)
        return jnp.mean(rows**2)

    @jax.jit
    def train(weights, rows):
        return jax.tree.map(lambda w, g: w - 0.01 * g, weights, jax.grad(loss)(weights, rows))

    @jax.jit
    def prepare(rows):
        rows = rows * 0.5
        return jnp.cos(jax.lax.optimization_barrier(rows) if plant == "fusion" else rows)

    wait_for_the_gpu(lock)
    atan = jax.jit(jnp.arctan, donate_argnums=0)
    weights = [jnp.eye(1024) for _ in range(4)]
    values, sent = jnp.ones(elements), numpy.ones((2048, 1024), numpy.float32)
    ballast = jnp.zeros(ballast_bytes, jnp.uint8)
    for _ in range(STEPS):
        values = atan(values)
        weights = train(weights, prepare(jax.device_put(sent)))
        if plant == "copy":
            weights[0].copy_to_host_async()
    jax.block_until_ready((weights, values, ballast))


if __name__ == "__main__":
    name, lock, elements, ballast_bytes, plant = sys.argv[1:]
    globals()[name](lock, int(elements), int(ballast_bytes), plant)
