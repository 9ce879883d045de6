"""PyTorch workloads for bench.py; the arguments and replies are those of loops.cu."""

import os
import sys
import time

import torch
from transformers import GPT2Config, GPT2LMHeadModel

# torch.profiler stops recording, and so costing, when its buffers are full.
TURNS_PER_PROFILE = 10


class Workloads:
    """GPT-2 (124 M parameters, random weights, bfloat16) at sizes where launches set the pace."""

    def __init__(self):
        torch.manual_seed(0)
        with torch.device("cuda"):
            self.model = GPT2LMHeadModel(GPT2Config()).bfloat16()
            self.tokens = torch.randint(0, 50000, (2, 64))
            self.matrix = torch.randn(8192, 8192, dtype=torch.bfloat16)
        self.optimizer = torch.optim.AdamW(self.model.parameters(), lr=1e-5)

    @torch.no_grad()
    def gpt2_decode(self, steps=6):
        self.model.eval()
        token, cache = self.tokens[:1, :1], None
        for _ in range(steps):
            output = self.model(token, past_key_values=cache, use_cache=True)
            token, cache = output.logits[:, -1:].argmax(-1), output.past_key_values
        return steps

    def gpt2_training(self, steps=2):
        self.model.train()
        for _ in range(steps):
            self.optimizer.zero_grad()
            self.model(self.tokens, labels=self.tokens).loss.backward()
            self.optimizer.step()
        return steps

    def matrix_product(self, count=20):
        for _ in range(count):
            self.matrix @ self.matrix
        return count


def pin(core):
    """Pins this thread and autograd's, which take turns, but not the tracers' own threads."""
    probe = torch.ones(1, device="cuda", requires_grad=True)
    probe.register_hook(lambda _: os.sched_setaffinity(0, {core}))
    (probe * 2).backward()
    os.sched_setaffinity(0, {core})


def start_profiler():
    profiler = torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA])
    profiler.start()
    return profiler


def main(requests_path, replies_path, core):
    workloads = Workloads()
    workloads.gpt2_training()
    profiler = start_profiler() if "BENCH_TORCH_PROFILER" in os.environ else None
    pin(int(core))
    with open(requests_path) as requests, open(replies_path, "w") as replies:
        for turn, line in enumerate(requests):
            if line == "quit\n":
                break
            start = time.perf_counter_ns()
            count = getattr(workloads, line.strip())()
            torch.cuda.synchronize()
            elapsed = time.perf_counter_ns() - start
            if profiler and turn % TURNS_PER_PROFILE == 0:
                profiler.stop()
                profiler = start_profiler()
                workloads.gpt2_decode(1)
                torch.cuda.synchronize()
            print(elapsed, count, file=replies, flush=True)
    if profiler:
        profiler.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
