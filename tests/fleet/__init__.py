"""What the tests of the Parquet export and of the fleet queries share."""

import os
import sys
from pathlib import Path

from support import BUILD, ROOT, gputap

sys.path.append(str(ROOT / "fleet"))

DUCKDB = Path(os.environ.get("GPUTAP_TEST_DUCKDB", BUILD / "duckdb"))
LIBRARY = DUCKDB / "lib/libduckdb.so"
WITH_DUCKDB = {"GPUTAP_DUCKDB": str(LIBRARY)}


def export(trace, *options, output="out", **keywords):
    return gputap(
        "export", trace, "--format=parquet", "-o", output, *options, env=WITH_DUCKDB, **keywords
    )
