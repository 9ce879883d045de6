"""What gputap costs a job that it is left on: paused, sampling, and as a flight recorder."""

import statistics
import subprocess
import time

from added_time import PYTHON
from pipeline import seconds
from support import BUILD, GPUTAP, Trace, find_nsys, nsys_command, run
from tables import print_row, print_table_head
from turns import Contestant, added, play

WORKLOAD = "gpt2_decode"
OPTIONS = {"paused": ["--start-later"], "sampling": ["--sampling"], "tracing": []}
# Long turns, so that some windows fall into them.
STEADY_S = {"sampling": 12, "tracing": 2}


def variants(folder):
    yield "untraced", []
    yield "untraced again", []
    for name, options in OPTIONS.items():
        yield name, [GPUTAP, "record", "-o", folder / f"{name}.db", *options]
    if find_nsys():
        yield "nsys", nsys_command(folder / "peer")


def last_shares(path, last_s):
    trace = Trace(path)
    from_ns = trace.value("select max(start_ns) from kernels") - last_s * 10**9
    return dict(trace.table("kernels", "name percent", "--from", f"{max(from_ns, 0)}ns"))


def measure_costs(rounds, copies, folder):
    groups, times = [], {}
    try:
        for own in (folder / f"leaving-on-{copy}" for copy in range(copies)):
            own.mkdir()
            groups.append(
                [Contestant(*variant, {}, [*PYTHON, "decode"], own) for variant in variants(own)]
            )
        for contestant in sum(groups, []):
            contestant.take_turn(WORKLOAD)
        for group in groups:
            for name, values in play(group, WORKLOAD, rounds // copies).items():
                times.setdefault(name, []).extend(values)
        title = f"Time added to GPT-2 decode in {rounds} paired turns. Only the mean has sampling's windows in it."
        print_table_head(title, "Variant", "Median (quartiles)", "Mean")
        for name, values in list(times.items())[1:]:
            low, median, high = added(values, times["untraced"])
            mean = statistics.mean(values) / statistics.mean(times["untraced"]) - 1
            print_row(name, f"{median:+.1%} ({low * 100:.0f} to {high * 100:.0f})", f"{mean:+.1%}")
        for contestant in groups[0]:
            end = time.monotonic() + STEADY_S.get(contestant.name, 0)
            while time.monotonic() < end:
                contestant.take_turn(WORKLOAD)
    finally:
        for contestant in sum(groups, []):
            contestant.dismiss()
        for contestant in sum(groups, []):
            contestant.process.wait()
    sampled, whole = (
        last_shares(folder / f"leaving-on-0/{name}.db", s - 1) for name, s in STEADY_S.items()
    )
    error = max(abs(share - sampled.get(name, 0)) for name, share in list(whole.items())[:10])
    print(
        f"\nThe top ten kernels' shares in {STEADY_S['sampling'] - 1} s of sampling are within {error:.1f} points."
    )


def measure_server(duration_s, folder):
    spool = folder / "server-spool"
    options = "-q", "-o", folder / "server.db", "--spool", spool, "--max-size=4MiB"
    command = GPUTAP, "record", *options, BUILD / "tests/gpu/windows", "serve", duration_s
    job = subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE, text=True)
    title = f"A server's loop for {duration_s} s, with --max-size 4MiB"
    print_table_head(title, "Tenth", "Its memory", "Spool", "ctl status", "ctl snapshot")
    for tenth, line in enumerate(job.stdout, 1):
        status_s = seconds(GPUTAP, "ctl", "status", spool)
        snapshot_s = seconds(
            GPUTAP, "ctl", "snapshot", spool, "--last=10", "-f", "-o", folder / "last.db"
        )
        spool_kib = int(run("du", "-sk", "--apparent-size", spool, status=None).stdout.split()[0])
        sizes = (f"{kib / 1024:.1f} MiB" for kib in (int(line.split()[0]), spool_kib))
        print_row(str(tenth), *sizes, f"{status_s:.2f} s", f"{snapshot_s:.2f} s")
    assert job.wait() == 0
