"""Reads the CSV that gpupc-bench writes."""

import csv
import sys
from pathlib import Path

Row = dict[str, str]


def read_problems(path: Path) -> list[list[Row]]:
    """The rows of each problem and size, in the file's order. The output of several runs may be joined."""
    with path.open(newline="", encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row.get("solve_ms") != "solve_ms"]
    if not rows or "solve_ms" not in rows[0]:
        sys.exit(f"{path} is not the output of gpupc-bench -csv")
    problems: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        problems.setdefault((row["problem"], row["unknowns"]), []).append(row)
    return list(problems.values())


def converged(row: Row) -> bool:
    return row["outcome"] == "converged"
