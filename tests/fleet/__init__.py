"""What the tests of the Parquet export and of the fleet queries share."""

import os
import sys
from pathlib import Path

from harness import SANITIZER
from support import BUILD, ROOT, gputap

sys.path.append(str(ROOT / "fleet"))

DUCKDB = Path(os.environ.get("GPUTAP_TEST_DUCKDB", BUILD / "duckdb"))
LIBRARY = DUCKDB / "lib/libduckdb.so"
WITH_DUCKDB = {"GPUTAP_DUCKDB": str(LIBRARY)}
if SANITIZER:  # Its runtime would load the system's libstdc++ first, which may be too old.
    WITH_DUCKDB["LD_LIBRARY_PATH"] = str(LIBRARY.parent)


def export(trace, *options, output="out", **keywords):
    return gputap(
        "export", trace, "--format=parquet", "-o", output, *options, env=WITH_DUCKDB, **keywords
    )
