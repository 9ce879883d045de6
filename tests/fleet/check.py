"""Usage: check.py FOLDER. Builds a fleet there, and checks DuckDB and Spark against SQLite."""

import os
import shutil
import sys
from pathlib import Path

from fleet import DUCKDB, planted, reference
from support import BUILD

# isort: split
from engines import QUERIES, EngineError, ask_duckdb, ask_spark
from query import print_answers


def check(engine, answers, expected, runs):
    reference.assert_same_answers(answers, expected)
    reference.assert_same_rows(answers, runs)
    count = sum(len(rows) for name, rows in answers.items() if name not in QUERIES)
    print(f"{engine} agrees with SQLite on {len(QUERIES)} queries, and on all {count:,} rows.")


def main(folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    os.chdir(folder)
    runs = planted.build()
    expected = reference.ask_sqlite(runs)
    print_answers(expected)
    planted.assert_found(expected)
    queries = QUERIES | reference.whole_views(runs)
    check("DuckDB", ask_duckdb(DUCKDB, Path("out"), queries), expected, runs)
    answers, rows_read = ask_spark(BUILD / "spark", Path("out"), queries)
    check("Spark", answers, expected, runs)
    print("Rows that each of its executors read:", rows_read)
    assert sum(count > 0 for executor, count in rows_read.items() if executor != "driver") >= 2


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]).resolve())
    except EngineError as error:
        sys.exit(str(error))
