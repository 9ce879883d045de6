"""The time, memory and size of Parquet exports, and the time of the fleet queries on them."""

import os
import shutil
import sqlite3
import time
from contextlib import closing

from fleet import DUCKDB, LIBRARY, WITH_DUCKDB
from reports import cost, make_trace
from support import GPUTAP
from tables import print_row, print_table_head

# isort: split
from engines import QUERIES, ask_duckdb

SIZES = (600_000, 1), (6_000_000, 1), (6_000_000, 64), (6_000_000, 512)


def spread(trace, hosts):
    """Deals kernels and calls out in turns, the worst order for splitting them by host. The ranges
    stay with the first, so `range_calls` shrinks."""
    with closing(sqlite3.connect(trace)) as database:
        database.executescript(
            f"""create temp table ids as with recursive n (i) as
                (select 1 union all select i + 1 from n where i < {hosts}) select i from n;
            replace into process_keys select i, i from ids;
            replace into texts select -i, 'node' || i from ids;
            replace into process_starts (process_id, start_ns, host_id) select i, 0, -i from ids;
            update kernel_events set process_id = 1 + correlation_id % {hosts};
            update api_events set process_id = 1 + correlation_id % {hosts}"""
        )


def measure(folder):
    if not LIBRARY.exists():
        print("\nNo DuckDB, so Parquet is not measured; `make duckdb` installs it.")
        return
    os.environ.update(WITH_DUCKDB)
    folder, traces = folder / "parquet", {}
    folder.mkdir()
    columns = "Events", "Hosts", "Export", "Peak memory", "SQLite", "Parquet", "Queries on DuckDB"
    print_table_head("Parquet exports of synthetic traces", *columns)
    for events, hosts in SIZES:
        trace = traces[events] = traces.get(events) or make_trace(events, folder)
        if hosts > 1:
            spread(trace, hosts)
        output = folder / f"{events}-{hosts}"
        seconds, peak_mib = cost(GPUTAP, "export", trace, "--format=parquet", "-o", output)
        start = time.monotonic()
        ask_duckdb(DUCKDB, output, QUERIES)
        print_row(
            f"{events:,}",
            str(hosts),
            f"{seconds:.1f} s",
            f"{peak_mib:.0f} MiB",
            f"{trace.stat().st_size / 1e6:.0f} MB",
            f"{sum(path.stat().st_size for path in output.rglob('*.parquet')) / 1e6:.0f} MB",
            f"{time.monotonic() - start:.1f} s",
        )
    shutil.rmtree(folder)
