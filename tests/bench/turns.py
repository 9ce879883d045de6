"""Times a program under several tracers in paired turns.

Run one after another, variants differ by more than the tracers cost. So all stay alive at once,
pinned to the same core, and take short turns in random order; each round gives one ratio.
"""

import math
import os
import random
import select
import statistics
import subprocess
import time
from pathlib import Path

from support import BUILD

SAMPLER = BUILD / "tests/bench/sampler.so"  # It does nothing until it is asked to.
START_LIMIT_S = 300
WARM_UP_ROUNDS = 2
# A program under nsys has ended by itself in mid-run, which should not cost the whole benchmark.
RESTARTS = {"nsys": 2}


class Contestant:
    def __init__(self, name, prefix, environment, program, folder):
        self.name = name
        self.log = folder / f"{name}.log"
        self.samples = folder / f"{name}.samples"
        sampler = {"LD_PRELOAD": str(SAMPLER), "BENCH_SAMPLES": str(self.samples)}
        fifos = [folder / f"{name}.{end}" for end in ("requests", "replies")]
        for fifo in fifos:
            os.mkfifo(fifo)
        self.requests, self.replies = (os.open(fifo, os.O_RDWR) for fifo in fifos)
        core = max(os.sched_getaffinity(0))
        self.command = [str(word) for word in (*prefix, *program, *fifos, core)]
        self.environment = {**os.environ, **sampler, **environment}
        self.restarts = []
        self.start()

    def start(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                self.command, env=self.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    def take_turn(self, workload):
        """Returns nanoseconds per operation."""
        os.write(self.requests, f"{workload}\n".encode())
        deadline = time.monotonic() + START_LIMIT_S
        while not select.select([self.replies], [], [], 1)[0]:
            status = self.process.poll()
            if status is not None and len(self.restarts) < RESTARTS.get(self.name, 0):
                self.restarts.append(f"{self.name} ended with status {status} in {workload}.")
                while select.select([self.requests], [], [], 0)[0]:
                    os.read(self.requests, 100)
                self.start()
                self.take_turn(workload)  # To warm up.
                return self.take_turn(workload)
            if status is not None or time.monotonic() > deadline:
                raise RuntimeError(f"{self.name} gave no answer:\n{self.log.read_text()[-2000:]}")
        elapsed, count, self.pid = map(int, os.read(self.replies, 100).split())
        return elapsed / count

    def dismiss(self):
        os.write(self.requests, b"quit\n")


def peak_mib(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


def play(contestants, workload, rounds):
    """Returns each contestant's time per operation in each round."""
    order = random.Random(0)
    times = {contestant.name: [] for contestant in contestants}
    for _ in range(WARM_UP_ROUNDS + rounds):
        for contestant in order.sample(contestants, len(contestants)):
            times[contestant.name].append(contestant.take_turn(workload))
    return {name: values[WARM_UP_ROUNDS:] for name, values in times.items()}


def added(times, baseline):
    """Returns the quartiles of the time added in each round, as a share of the baseline's."""
    return statistics.quantiles([a / b - 1 for a, b in zip(times, baseline, strict=True)], n=4)


def compare(times, name, peer):
    """Returns the ratio of their median added times, between the ends of its bootstrap interval."""

    def ratio(rounds):
        ours, theirs = (
            statistics.median(times[who][i] / times["untraced"][i] - 1 for i in rounds)
            for who in (name, peer)
        )
        return ours / theirs if theirs else math.inf

    rounds, chance = range(len(times[name])), random.Random(0)
    spread = [ratio(chance.choices(rounds, k=len(rounds))) for _ in range(1000)]
    low, *_, high = statistics.quantiles(spread, n=20)
    return low, ratio(rounds), high
