"""The time that gputap adds to a program, beside Nsight Systems and torch.profiler."""

import argparse
import importlib.util
import statistics
import sys
import tempfile
from pathlib import Path

from support import BUILD, GPUTAP, Trace, find_nsys, has_gpu, nsys_command, run
from turns import Contestant, added, play

SUITES = {
    "loops": (
        [BUILD / "tests/bench/loops"],
        [
            "launch",
            "launch_8_threads",
            "launch_and_wait",
            "small_copy",
            "graph_node",
            "get_device",
            "nvtx_range",
        ],
        [],
    ),
    "torch": (
        [sys.executable, Path(__file__).parent / "torch_loops.py"],
        ["gpt2_decode", "gpt2_training", "matrix_product"],
        ["torch", "transformers"],
    ),
}


def variants(suite, folder):
    yield "untraced", [], {}
    yield "untraced again", [], {}
    yield "gputap", [GPUTAP, "record", "-o", folder / "trace.db", "--spool", folder / "spool"], {}
    if find_nsys():
        yield "nsys", nsys_command(folder / "peer"), {}
    if suite == "torch":
        yield "torch.profiler", [], {"BENCH_TORCH_PROFILER": "1"}


def describe(times, baseline):
    low, median, high = added(times, baseline)
    if median > 10:  # Untraced it costs next to nothing, so a share would say little.
        return f"+{statistics.median(times) - statistics.median(baseline):,.0f} ns"
    return f"{median:+.1%} ({low:+.0%} to {high:+.0%})"


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def run_suite(suite, rounds, folder):
    program, workloads, _ = SUITES[suite]
    contestants = [Contestant(*variant, program, folder) for variant in variants(suite, folder)]
    try:
        names = [contestant.name for contestant in contestants]
        print(f"\nTime added to each operation: median (quartiles) of {rounds} paired turns\n")
        print_row("Workload", *names)
        print_row(*["---"] * (len(names) + 1))
        for workload in workloads:
            times = play(contestants, workload, rounds)
            baseline = times.pop("untraced")
            cells = [describe(values, baseline) for values in times.values()]
            print_row(workload, f"{statistics.median(baseline):,.0f} ns", *cells)
    finally:
        for contestant in contestants:
            contestant.dismiss()
        for contestant in contestants:
            contestant.process.wait()

    trace = Trace(folder / "trace.db")
    events = trace.value("select sum(event_count) from segments")
    spool_bytes = sum(path.stat().st_size for path in (folder / "spool").iterdir())
    print(
        f"\ngputap kept {events:,} events and lost {trace.losses() or 'none'}."
        f" Spool: {spool_bytes / events:.1f} bytes each. Trace:"
        f" {trace.path.stat().st_size / events:.1f} bytes each."
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite", choices=SUITES, action="append", help="default: all")
    parser.add_argument("--rounds", type=int, default=60)
    parser.add_argument("--keep", type=Path, help="a new folder in which to leave the traces")
    arguments = parser.parse_args()
    if not has_gpu():
        print("No NVIDIA GPU: there is nothing to time.")
        return
    print(
        run("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader").stdout.strip()
    )
    print(run(find_nsys(), "--version").stdout.strip() if find_nsys() else "No nsys: skipped.")
    with tempfile.TemporaryDirectory() as scratch:
        for suite in arguments.suite or SUITES:
            missing = [name for name in SUITES[suite][2] if not importlib.util.find_spec(name)]
            if missing:
                print(f"\nNo {' or '.join(missing)}: the {suite} suite is skipped.")
                continue
            folder = (arguments.keep or Path(scratch)) / suite
            folder.mkdir(parents=True)
            run_suite(suite, arguments.rounds, folder)


if __name__ == "__main__":
    main()
