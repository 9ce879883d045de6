"""The time and memory of each report, beside `nsys stats` on an export that is already made."""

import json
import os
import subprocess
import time

from support import BUILD, GPUTAP, find_nsys, gputap, run
from tables import print_row, print_table_head

USUAL_EVENTS, MILLION_KERNELS_EVENTS = 200_000, 2_045_000
# For each of our own reports, that of nsys which is nearest to it.
PEERS = {
    "summary": "cuda_gpu_sum",
    "kernels": "cuda_gpu_kern_sum",
    "kernel_shapes": "cuda_gpu_kern_gb_sum",
    "copies": "cuda_gpu_mem_time_sum",
    "calls": "cuda_api_sum",
    "launches": "cuda_kern_exec_sum",
    "ranges": "nvtx_gpu_proj_sum",
    "steps": "nvtx_gpu_proj_sum",
}


def cost(*command, repeats=1):
    """The shortest time in seconds, and the peak memory in MiB."""
    times = []
    for _ in range(repeats):
        start = time.monotonic()
        process = subprocess.Popen([str(word) for word in command], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        times.append(time.monotonic() - start)
        assert status == 0, command
    return min(times), usage.ru_maxrss / 1024


def make_trace(events, folder):
    spool, trace = folder / f"reports-{events}", folder / f"reports-{events}.db"
    run(BUILD / "tests/bench/synthetic", spool, events, timeout=None)
    gputap("collect", spool, "-o", trace, timeout=None)
    return trace


def measure(large_events, folder):
    usual, million, large = (
        make_trace(n, folder) for n in (USUAL_EVENTS, MILLION_KERNELS_EVENTS, large_events)
    )
    export, peer_seconds = folder / "reports.sqlite", {}
    exporting, _ = cost(GPUTAP, "export", million, "--format=nsys", "-o", export)
    importing, _ = cost(GPUTAP, "import", export, "-o", folder / "imported.db")
    columns = (
        "Report",
        f"{USUAL_EVENTS:,} events",
        "A million kernels",
        "nsys stats",
        "Times as fast",
    )
    print_table_head(
        "Reports on synthetic traces, as CSV", *columns, f"{large_events:,} events", "Peak memory"
    )
    for entry in json.loads(gputap("report", "--list", "--format=json").stdout):
        name, options = entry["name"], ["-r", entry["name"], "--format=csv"]
        small, _ = cost(GPUTAP, "report", usual, *options, repeats=5)
        ours, _ = cost(GPUTAP, "report", million, *options, repeats=3)
        peer = name if "nsys" in entry["description"] else PEERS.get(name)
        cells = ["", ""]
        if peer and find_nsys():
            if peer not in peer_seconds:
                peer_seconds[peer], _ = cost(
                    find_nsys(), "stats", "-q", "-f", "csv", "-r", peer, export
                )
            cells = [f"{peer_seconds[peer]:.2f} s", f"{peer_seconds[peer] / ours:.1f}"]
        seconds, peak_mib = cost(GPUTAP, "report", large, *options)
        print_row(
            f"`{name}`",
            f"{small:.3f} s",
            f"{ours:.2f} s",
            *cells,
            f"{seconds:.1f} s",
            f"{peak_mib:.0f} MiB",
        )
    print(
        f"\nThe million kernels take {exporting:.1f} s to export and {importing:.1f} s to import."
    )
    checks = (
        cost(GPUTAP, "check", t, "-b", t, repeats=n)[0]
        for t, n in ((usual, 5), (million, 3), (large, 1))
    )
    print(
        "`check` on two traces of each size takes {:.2f} s, {:.2f} s and {:.1f} s.".format(*checks)
    )
    large.unlink()
