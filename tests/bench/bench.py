"""Times gputap beside the floor, Nsight Systems and torch.profiler. What is absent is skipped."""

import argparse
import tempfile
from pathlib import Path

import added_time
import chrome
import leaving_on
import page
import parquet
import pipeline
import ranks
import reports
from support import BUILD, find_nsys, has_gpu, run

PARTS = [
    "collector",
    "reports",
    *added_time.SUITES,
    "start-up",
    "wait",
    "calibrate",
    "windows",
    "server",
    "day",
    "chrome",
    "ranks",
    "page",
    "parquet",
]


def measure_on_gpu(parts, arguments, folder):
    gpu = run("nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader")
    print(gpu.stdout, run(find_nsys(), "--version").stdout if find_nsys() else "No nsys.", sep="")
    if suites := [part for part in parts if part in added_time.SUITES]:
        added_time.measure(suites, arguments.rounds, arguments.copies, folder)
        runs = {name: folder / name / "0" for name in ("loops", "torch")}
        pipeline.measure_sizes({name: path for name, path in runs.items() if path.exists()})
    if "start-up" in parts:
        pipeline.measure_start_up(folder)
    if "wait" in parts:
        pipeline.measure_wait(folder)
    if "calibrate" in parts:
        pipeline.measure_calibrate()
    if "windows" in parts and added_time.is_available("torch"):
        leaving_on.measure_costs(arguments.rounds, arguments.copies, folder)
    if "chrome" in parts and added_time.is_available("torch"):
        chrome.measure(folder)
    if "server" in parts and added_time.is_available("torch"):
        leaving_on.measure_server(arguments.server_seconds, folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="default: all parts")
    parser.add_argument("--rounds", type=int, default=60, help="turns for each variant")
    parser.add_argument("--copies", type=int, default=3, help="processes that share those turns")
    parser.add_argument("--events", type=int, default=100_000_000, help="for the collector")
    parser.add_argument("--report-events", type=int, default=50_000_000, help="for the reports")
    parser.add_argument("--server-seconds", type=int, default=300, help="for the server's loop")
    parser.add_argument("--day-rate", type=int, default=10_000, help="events a second, for a day")
    arguments = parser.parse_args()
    parts = arguments.only or PARTS
    with tempfile.TemporaryDirectory(dir=BUILD) as scratch:
        if has_gpu():
            measure_on_gpu(parts, arguments, Path(scratch))
        else:
            print("No NVIDIA GPU: only the parts that need none are run.")
        if "collector" in parts:
            pipeline.measure_without_gpu(arguments.events, Path(scratch))
        if "day" in parts:
            leaving_on.measure_day(arguments.day_rate, Path(scratch))
        for part in ranks, page, parquet:
            if part.__name__ in parts:
                part.measure(Path(scratch))
        if "reports" in parts:
            reports.measure(arguments.report_events, Path(scratch))


if __name__ == "__main__":
    main()
