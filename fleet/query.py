#!/usr/bin/env python3
"""Prints the answers of the fleet queries for a directory of Parquet exports."""

import argparse
import sys
from pathlib import Path

from engines import HERE, QUERIES, Answers, EngineError, ask_duckdb, ask_spark


def show(value: int | float | str | None) -> str:
    if isinstance(value, str):
        return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in value)
    return "" if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)


def print_answers(answers: Answers) -> None:
    for name, rows in answers.items():
        print(f"{name}:" if rows else f"{name}: no rows")
        lines = [list(row) for row in rows[:1]] + [list(map(show, row.values())) for row in rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        for line in lines:
            print("  ", *map(str.rjust, line[:-1], widths), line[-1], sep="  ")
        print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("-q", "--query", action="append", choices=QUERIES, help="default: all")
    parser.add_argument("--engine", choices=["duckdb", "spark"], default="duckdb")
    parser.add_argument("--build", type=Path, default=HERE.parent / "build", help="has the engines")
    arguments = parser.parse_args()
    queries = {name: QUERIES[name] for name in arguments.query or QUERIES}
    request = arguments.build / arguments.engine, arguments.directory, queries
    try:
        is_spark = arguments.engine == "spark"
        print_answers(ask_spark(*request).answers if is_spark else ask_duckdb(*request))
    except (EngineError, OSError) as error:
        print(f"{parser.prog}: {error}", file=sys.stderr)
        sys.exit(2)


if __name__ == "__main__":
    main()
