"""Usage: habits.py NAME. PyTorch loops that each deserve one piece of advice, or none."""

import os
import sys
import time

import torch
from torch.cuda import nvtx


def steps(count=40):
    for step in range(count):
        with nvtx.range(f"step {step}"):
            yield step
    torch.cuda.synchronize()


def well_behaved():
    layers = [torch.nn.Linear(8192, 8192, dtype=torch.bfloat16, device="cuda") for _ in range(4)]
    model = torch.nn.Sequential(*layers)
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    batch = torch.zeros(4096, 64, dtype=torch.bfloat16).pin_memory()
    for _ in steps():
        loss = model(batch.cuda(non_blocking=True).repeat(1, 128)).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()


def tiny_copies():
    source, target = torch.zeros(16).pin_memory(), torch.zeros(300, 16, device="cuda")
    rows = list(target)
    for _ in steps():
        for row in rows:
            row.copy_(source, non_blocking=True)
        target.add_(1)


def compilation():
    import cupy

    matrix = cupy.ones((2048, 2048), dtype="float32")
    for step in steps(20):
        code = f"y = x + {step}.{os.getpid()}f"
        cupy.ElementwiseKernel("float32 x", "float32 y", code, "shift")(matrix @ matrix, matrix)


def small_grid():
    rows = torch.ones(2, 1 << 21, device="cuda")
    for _ in steps():
        for _ in range(5):
            rows.softmax(1)


def slow_loader():
    matrix = torch.ones(4096, 4096, device="cuda")
    for _ in steps():
        with nvtx.range("next batch"):
            time.sleep(0.01)
        matrix @ matrix


def rank(index, store):
    # NCCL refuses two ranks on one GPU, unless it takes them for two hosts.
    os.environ.update(NCCL_HOSTID=str(index), NCCL_SOCKET_IFNAME="lo", NCCL_IB_DISABLE="1")
    torch.distributed.init_process_group("nccl", f"file://{store}", world_size=2, rank=index)
    matrix, gradient = torch.ones(2048, 2048, device="cuda"), torch.ones(1 << 16, device="cuda")
    for _ in steps(20):
        time.sleep(0.02 * index)
        matrix @ matrix
        torch.distributed.all_reduce(gradient)
        torch.cuda.synchronize()
    torch.distributed.destroy_process_group()


def straggler():
    torch.multiprocessing.spawn(rank, (os.path.abspath(f"store-{os.getpid()}"),), nprocs=2)


if __name__ == "__main__":
    globals()[sys.argv[1]]()
