"""`export --format chrome`, beside torch.profiler's stop and export of the same workload."""

from added_time import PYTHON
from pipeline import seconds
from support import GPUTAP, record, run
from tables import print_row, print_table_head


def measure(folder):
    trace = record(folder / "decode.db", *PYTHON, "profile")
    theirs = float(run(*PYTHON, "profile", folder / "peer.json").stdout.split()[-1])
    title = (
        f"A Chrome trace of GPT-2 decode, {trace.value('select count(*) from kernels'):,} kernels"
    )
    print_table_head(title, "Writer", "Time", "Size", "Times as fast")
    print_row("torch.profiler", f"{theirs:.2f} s", megabytes(folder / "peer.json"), "")
    for output in folder / "ours.json", folder / "ours.json.gz":
        ours = seconds(GPUTAP, "export", trace.path, "--format=chrome", "-o", output)
        print_row(
            f"gputap, {output.suffix}", f"{ours:.2f} s", megabytes(output), f"{theirs / ours:.1f}"
        )


def megabytes(path):
    return f"{path.stat().st_size / 1e6:.0f} MB"
