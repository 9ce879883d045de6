"""What the Python tests and the benchmark share."""

import glob
import json
import os
import shutil
import sqlite3
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("BUILD", "build")
GPUTAP = BUILD / "gputap"
AGENT = BUILD / "libgputap.so"

# Of the launches that lie wholly in a window. Each of five threads may have a call under way at an
# edge, which is there without its work, so the first and last five by id are left out.
KERNELS_OF_LAUNCHES = """
    with counts as materialized (select correlation_id, count(*) as kernels from kernels group by 1),
    moments as (
        select start_ns, end_ns, null as name, null as correlation_id from windows
        union all select start_ns, end_ns, name, correlation_id from api_calls where name like '%Launch%'),
    launches as (
        select *, row_number() over own as place, count(*) over (partition by window_end_ns) as total from (
            select *, max(iif(name is null, end_ns, null)) over (order by start_ns) as window_end_ns
            from moments left join counts using (correlation_id))
        where name is not null and end_ns < window_end_ns
        window own as (partition by window_end_ns order by correlation_id))
    select name, kernels, count(*) from launches where place between 6 and total - 5 group by 1, 2"""


def run(*command, env=None, status=0, timeout=300, **options):
    result = subprocess.run(
        [str(word) for word in command],
        env={**os.environ, **{name: str(value) for name, value in (env or {}).items()}},
        capture_output=True,
        encoding="utf-8",
        errors="surrogateescape",
        timeout=timeout,
        check=False,
        **options,
    )
    assert status is None or result.returncode == status, (result.returncode, result.stderr[-3000:])
    return result


def gputap(*arguments, **options):
    return run(GPUTAP, *arguments, **options)


class Trace:
    """A trace read with plain SQLite, and the run that made it."""

    def __init__(self, path, result=None):
        self.path = path
        self.result = result

    def rows(self, sql, *parameters):
        database = sqlite3.connect(f"{Path(self.path).as_uri()}?mode=ro", uri=True)
        try:
            return database.execute(sql, parameters).fetchall()
        finally:
            database.close()

    def row(self, sql, *parameters):
        (row,) = self.rows(sql, *parameters)
        return row

    def value(self, sql, *parameters):
        (value,) = self.row(sql, *parameters)
        return value

    def mapping(self, sql, *parameters):
        return dict(self.rows(sql, *parameters))

    def report(self, name, *options):
        return json.loads(gputap("report", self.path, "-r", name, "--format=json", *options).stdout)

    def table(self, name, columns, *options):
        """Some columns of a report, named with spaces between."""
        return [tuple(row[c] for c in columns.split()) for row in self.report(name, *options)]

    def losses(self):
        return self.mapping("select cause, sum(count) from losses group by 1")


def record(path, *command, options=(), **keywords):
    return Trace(path, gputap("record", "-o", path, *options, "--", *command, **keywords))


def has_gpu():
    return bool(shutil.which("nvidia-smi")) and "GPU" in run("nvidia-smi", "-L", status=None).stdout


def find_nsys():
    bundled = glob.glob("/opt/nvidia/nsight-*/*/host/target-linux-*/nsys")
    return os.environ.get("NSYS") or shutil.which("nsys") or max(bundled, default=None)


def nsys_command(output, traced="cuda,nvtx"):
    """Nsight Systems at the detail of gputap's defaults, and with its own sampling off."""
    flags = f"-t {traced} -s none --cpuctxsw=none --cuda-graph-trace=node -f true"
    return [find_nsys(), "profile", *flags.split(), "-o", str(output)]
