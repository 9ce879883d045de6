"""Compares gputap's reports with those of `nsys stats`, and writes tests/nsys/expected.

It takes constructed exports, the recorded spools of tests/fixtures, and any exports that are named.
"""

import sys
import tempfile
from pathlib import Path

from exports import random_export
from nsys.stats import REPORTS, SEED, differences, expected_path, ours
from support import ROOT, find_nsys, gputap, run

RULES = [
    "cuda_memcpy_async",
    "cuda_memcpy_sync",
    "cuda_memset_sync",
    "cuda_api_sync",
    "gpu_gaps:gap=1",
    "gpu_time_util",
]


def nsys(command, report, path):
    """Its exit status is 0 even after an error."""
    result = run(find_nsys(), command, "-q", "-f", "csv", "-r", report, path)
    assert "ERROR" not in result.stdout + result.stderr, (
        report,
        path,
        result.stdout,
        result.stderr,
    )
    return result.stdout


def compare(title, trace, exports):
    """Returns the number of reports that differ. nsys must say the same of each of the exports."""
    failures = row_count = 0
    for report in REPORTS:
        text = ours(trace, report)
        row_count += text.count("\n") - 1
        for path in exports:
            if found := differences(text, nsys("stats", report, path)):
                failures += 1
                print(
                    f"{title}: {report} on {path.name} differs in {len(found)} rows, such as {found[0]}"
                )
    for rule in RULES:
        results = [sorted(nsys("analyze", rule, path).splitlines()) for path in exports]
        if results[0] != results[-1]:
            failures += 1
            print(f"{title}: the rule {rule} differs")
    print(f"{title}: {row_count:,} rows, {failures} differences")
    return failures


def export(trace):
    gputap("export", trace, "--format=nsys", "-f", "-o", trace.with_name("ours.sqlite"))
    return trace.with_name("ours.sqlite")


def main(folder):
    trace, failures = folder / "trace.db", 0
    constructed = [
        random_export(SEED).write(folder / "small.sqlite"),
        random_export(SEED + 1, 300).write(folder / "large.sqlite"),
    ]
    for report in REPORTS:
        expected_path(report).write_text(nsys("stats", report, constructed[0]).strip() + "\n")
    for path in [*constructed, *map(Path, sys.argv[1:])]:
        gputap("import", path, "-f", "-o", trace)
        failures += compare(path.name, trace, [path, export(trace)])
    recorded = {segment.parent for segment in (ROOT / "tests/fixtures").rglob("*.gtap")}
    for spool in [ROOT / "demo/spool", *sorted(recorded)]:
        gputap("collect", spool, "-f", "-o", trace)
        failures += compare(spool.name, trace, [export(trace)])
    return failures


if __name__ == "__main__":
    if not find_nsys():
        sys.exit("Nsight Systems is not installed; set NSYS to its nsys.")
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(main(Path(scratch)) > 0)
