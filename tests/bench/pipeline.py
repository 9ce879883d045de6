"""What tracing costs around the run: start-up, the wait for a trace, collection and file sizes."""

import json
import os
import statistics
import subprocess
import time

from added_time import FLOOR, LOOPS
from support import BUILD, GPUTAP, Trace, find_nsys, nsys_command, run
from tables import print_row, print_table_head

EVENTS = "select sum(event_count) from segments"


def seconds(*command, **options):
    start = time.monotonic()
    run(*command, timeout=None, **options)
    return time.monotonic() - start


def folder_bytes(folder):
    return sum(path.stat().st_size for path in folder.iterdir())


def collect_on_one_core(spool, trace):
    """Returns the events per second, and the peak memory in MiB."""
    core = {max(os.sched_getaffinity(0))}
    start = time.monotonic()
    collector = subprocess.Popen([GPUTAP, "collect", spool, "-f", "-o", trace])
    os.sched_setaffinity(collector.pid, core)
    _, status, usage = os.wait4(collector.pid, 0)
    elapsed = time.monotonic() - start
    assert status == 0
    return Trace(trace).value(EVENTS) / elapsed, usage.ru_maxrss / 1024


def measure_without_gpu(events, folder):
    title = "The collector on one core, from a synthetic spool"
    print_table_head(title, "Events", "Per second", "Peak memory", "Spool", "Trace")
    for count in (events // 100, events):
        spool, trace = folder / f"spool-{count}", folder / "synthetic.db"
        run(BUILD / "tests/bench/synthetic", spool, count, timeout=None)
        rate, peak_mib = collect_on_one_core(spool, trace)
        sizes = (
            f"{size / count:.1f} B each" for size in (folder_bytes(spool), trace.stat().st_size)
        )
        print_row(f"{count:,}", f"{rate / 1e6:.1f} M", f"{peak_mib:.0f} MiB", *sizes)
        trace.unlink()


def measure_start_up(folder, repeats=7):
    ways = {
        "untraced": ([], {}),
        "floor": ([], FLOOR),
        "gputap": ([GPUTAP, "record", "-f", "-o", folder / "one.db"], {}),
        **({"nsys": (nsys_command(folder / "one"), {})} if find_nsys() else {}),
    }
    times = {name: [] for name in ways}
    for _ in range(repeats):
        for name, (prefix, environment) in ways.items():
            times[name].append(seconds(*prefix, LOOPS, env=environment))
    print_table_head(f"A program with one kernel: median (range) of {repeats} runs", *ways)
    print_row(
        *(f"{statistics.median(t):.3f} s ({min(t):.3f} to {max(t):.3f})" for t in times.values())
    )


def wait_after_exit(folder, *prefix):
    run(*prefix, "sh", "-c", '"$0" 1000000; touch "$1"', LOOPS, folder / "ended")
    return time.time() - (folder / "ended").stat().st_mtime


def measure_wait(folder):
    trace, spool = folder / "million.db", folder / "million"
    ours = wait_after_exit(folder, GPUTAP, "record", "-q", "-o", trace, "--spool", spool)
    assert Trace(trace).value("select count(*) from kernels") == 1_000_000
    rate, _ = collect_on_one_core(spool, trace)
    title = "A million launches"
    print_table_head(title, "Tracer", "From exit to a SQLite file", "Events into SQLite per second")
    summary = seconds(GPUTAP, "report", trace)
    print_row(
        "gputap",
        f"{ours:.2f} s, and {summary:.2f} s for the summary",
        f"{rate / 1e6:.2f} M on one core",
    )
    if find_nsys():
        theirs = wait_after_exit(folder, *nsys_command(folder / "peer"), "--export=sqlite")
        print_row("nsys", f"{theirs:.2f} s", f"{Trace(trace).value(EVENTS) / theirs / 1e6:.2f} M")


def measure_sizes(runs):
    columns = "Suite", "Events", "Spool", "Trace", ".nsys-rep", "nsys's SQLite"
    print_table_head("The files of those runs", *columns)
    for name, folder in runs.items():
        events = Trace(folder / "trace.db").value(EVENTS)
        ours = folder_bytes(folder / "spool"), (folder / "trace.db").stat().st_size
        cells = [f"{size / events:.1f} B each" for size in ours]
        if find_nsys():
            report, export = folder / "peer.nsys-rep", folder / "peer.sqlite"
            run(find_nsys(), "export", "-t", "sqlite", "-o", export, report)
            sizes = report.stat().st_size, export.stat().st_size
            cells += [
                f"{theirs / size:.1f} times that" for theirs, size in zip(sizes, ours, strict=True)
            ]
        print_row(name, f"{events:,}", *cells)


def measure_calibrate():
    start = time.monotonic()
    rows = json.loads(run(GPUTAP, "calibrate", "--format=json").stdout)
    elapsed = time.monotonic() - start
    rates = {row["test"]: row["gb_per_s"] for row in rows if row["mode"] == "sequential"}
    print_table_head("calibrate, with no options", "Time", "Its copy", "cuMemcpy", "Share")
    copy, memcpy = rates["copy"], rates["memcpy"]
    print_row(
        f"{elapsed:.1f} s", f"{copy:,.0f} GB/s", f"{memcpy:,.0f} GB/s", f"{copy / memcpy:.1%}"
    )
