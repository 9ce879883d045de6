"""What the comparison with `nsys stats` and its replay in CI share."""

import csv
import io

from support import ROOT, gputap

EXPECTED = ROOT / "tests/nsys/expected"
SEED = 1  # Of the export that the expected files are for.
REPORTS = [
    "cuda_api_sum",
    "cuda_gpu_kern_sum",
    "cuda_gpu_kern_sum:base",
    "cuda_gpu_kern_sum:mangled",
    "cuda_gpu_mem_time_sum",
    "cuda_gpu_mem_size_sum",
    "cuda_gpu_sum",
    "cuda_gpu_trace",
    "cuda_kern_exec_sum",
    "nvtx_sum",
    "nvtx_kern_sum",
    "nvtx_gpu_proj_sum",
]


def expected_path(report):
    return EXPECTED / f"{report.replace(':', '_')}.csv"


def ours(trace, report):
    return gputap("report", trace, "-r", report, "--format=csv").stdout


def is_same_cell(first, second):
    """Or differs by one in its last decimal, as a half can be rounded either way."""
    try:
        return first == second or (
            "." in first
            and abs(float(first) - float(second)) < 1.01 * 10 ** -len(first.split(".")[1])
        )
    except ValueError:
        return False


def differences(our_text, their_text):
    """Rows that tie can come in either order, so they are compared sorted by their exact columns."""
    our_rows, their_rows = (
        [row for row in csv.reader(io.StringIO(text)) if row] for text in (our_text, their_text)
    )
    if not their_rows:  # nsys skips a report without rows.
        return our_rows[1:]
    if our_rows[0] != their_rows[0] or len(our_rows) != len(their_rows):
        return [(our_rows[0], len(our_rows)), (their_rows[0], len(their_rows))]
    ordered_by = {
        "PID": "TAvg (ns)",
        "NVTX Range": "NVTX Range",
        "Range": "Total Proj Time (ns)",
        "Time (%)": "Total Time (ns)",
    }
    column = our_rows[0].index(ordered_by.get(our_rows[0][0], our_rows[0][0]))
    if not all(
        is_same_cell(a[column], b[column]) for a, b in zip(our_rows, their_rows, strict=True)
    ):
        return ["the order differs"]

    def exact_cells(row):
        return [
            cell for cell in row if not cell.replace(".", "", 1).isdigit() or "." not in cell
        ], row

    pairs = zip(
        sorted(our_rows[1:], key=exact_cells), sorted(their_rows[1:], key=exact_cells), strict=True
    )
    return [(a, b) for a, b in pairs if not all(map(is_same_cell, a, b))]
