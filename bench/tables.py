"""Fills the tables of Markdown pages from gpupc-bench's CSV. Usage: tables.py [--check] PAGE.md...

A table stands between the lines `<!-- STYLE table of PATH.csv -->` and `<!-- end of table -->`. STYLE is `full`,
`summary` or `ranks`, and PATH starts at the page's folder. With --check, a page that is out of date is an error.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

from results import Row, converged, read_problems

TABLE = re.compile(r"(<!-- (full|summary|ranks) table of (\S+) -->\n).*?(<!-- end of table -->)", re.DOTALL)


def number(text: str) -> str:
    if not text:
        return ""
    value = float(text)
    return f"{value:,.0f}" if value >= 10 or value.is_integer() else f"{value:.1f}"


def times(row: Row) -> list[str]:
    return [number(row["setup_ms"]), number(row["resetup_ms"]), number(row["solve_ms"]) if converged(row) else "failed"]


def title(row: Row) -> str:
    return f"{row['problem']}, {number(row['unknowns'])}"


def full(problems: list[list[Row]]) -> Iterator[list[str]]:
    yield ["Problem, unknowns", "Method", "Iterations", "First set-up", "New values", "Solve", "Device MB"]
    for rows in problems:
        for row in rows:
            problem = f"{title(row)} ({number(row['matrix_mb'])} MB)" if row is rows[0] else ""
            yield [problem, row["method"], number(row["iterations"]), *times(row), number(row["memory_mb"])]


def summary(problems: list[list[Row]]) -> Iterator[list[str]]:
    """Each problem's first method, beside the cuSPARSE variant with the shortest step. It needs runs with -steps."""
    yield ["Problem, unknowns", "Type", "First set-up", "New values", "Solve", "Step", "Step with cuSPARSE", "Gain"]
    for rows in problems:
        own = rows[0]
        step = float(own["step_ms"])
        peer = min(float(row["step_ms"]) for row in rows if row["method"].startswith("cusparse") and row["step_ms"])
        yield [title(own), f"`{own['method']}`", *times(own), f"{step:,.0f}", f"{peer:,.0f}", f"{peer / step:.1f}"]


def by_ranks(problems: list[list[Row]]) -> Iterator[list[str]]:
    yield ["Problem, unknowns", "Method", "Ranks", "Iterations", "First set-up", "New values", "Solve"]
    for rows in problems:
        for row in rows:
            problem = title(row) if row is rows[0] else ""
            yield [problem, row["method"], row["ranks"], number(row["iterations"]), *times(row)]


def with_tables(page: Path) -> str:
    def fill(match: re.Match[str]) -> str:
        opening, style, path, closing = match.groups()
        header, *body = {"full": full, "summary": summary, "ranks": by_ranks}[style](read_problems(page.parent / path))
        alignment = ["---"] * 2 + ["---:"] * (len(header) - 2)
        lines = "".join(f"| {' | '.join(cells)} |\n" for cells in (header, alignment, *body))
        return f"{opening}\n{lines}\n{closing}"

    return TABLE.sub(fill, page.read_text(encoding="utf-8"))


def main() -> None:
    pages = [Path(argument) for argument in sys.argv[1:] if argument != "--check"]
    if not pages:
        sys.exit(__doc__)
    for page in pages:
        text = with_tables(page)
        if "--check" not in sys.argv:
            page.write_text(text, encoding="utf-8")
        elif text != page.read_text(encoding="utf-8"):
            sys.exit(f"The tables of {page} differ from their CSV. Run bench/tables.py on it.")


if __name__ == "__main__":
    main()
