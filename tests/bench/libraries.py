"""In which library a contestant's main thread spends its time, from sampler.c."""

import array
import bisect
import collections
import os
import re
import signal
from pathlib import Path

from tables import print_row, print_table_head

TURNS = 20
# A call into the kernel counts where it returns to, which is mostly libc.
GROUPS = {
    "CUPTI": r"libcupti",
    "Tracer": r"libgputap|floor\.so|libToolsInjection",
    "Driver": r"libcuda\.so",
    "libc and clock": r"libc\.so|ld-linux|vdso",
    "Program": r"",
}


def sample(contestant, workload):
    """Returns the number of samples in each group."""
    os.kill(contestant.pid, signal.SIGUSR2)
    for _ in range(TURNS):
        contestant.take_turn(workload)
    os.kill(contestant.pid, signal.SIGUSR2)
    contestant.take_turn(workload)  # By its end the samples are written.
    maps = Path(f"/proc/{contestant.pid}/maps").read_text().splitlines()
    starts = [int(line.split("-")[0], 16) for line in maps]
    groups = [next(name for name in GROUPS if re.search(GROUPS[name], line)) for line in maps]
    addresses = array.array("Q", contestant.samples.read_bytes())
    return collections.Counter(groups[bisect.bisect(starts, at) - 1] for at in addresses)


def print_profiles(profiles):
    print_table_head("Where the main thread is", "Workload", "Variant", *GROUPS)
    for workload, name, counts in profiles:
        print_row(workload, name, *(f"{counts[group] / counts.total():.1%}" for group in GROUPS))
