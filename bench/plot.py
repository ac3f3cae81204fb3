"""Draws the times in gpupc-bench's CSV. Usage: plot.py RESULTS.csv PLOT.svg (or .png)"""

import sys
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from results import Row, converged, read_problems

# For the solve and for the set-up with new values.
OWN_COLOURS = ("#0072b2", "#9ccbe8")
PEER_COLOURS = ("#777777", "#cccccc")


def draw_problem(axes: Axes, rows: list[Row]) -> None:
    steps = [float(row["resetup_ms"]) + float(row["solve_ms"]) if converged(row) else 0.0 for row in rows]
    # A bar far longer than the shortest, as a CPU's is, would flatten the others, so it runs off the edge.
    shortest = min((step for step in steps if step), default=1.0)
    width = 1.35 * max((step for step in steps if step <= 25 * shortest), default=1.0) or 1.0
    for place, (row, step) in enumerate(zip(rows, steps, strict=True)):
        if not step:
            axes.text(0, place, " failed", va="center")
            continue
        solve_colour, setup_colour = OWN_COLOURS if row["method"].startswith("gpu") else PEER_COLOURS
        solve = float(row["solve_ms"])
        axes.barh(place, solve, color=solve_colour)
        axes.barh(place, step - solve, left=solve, color=setup_colour)
        if step < 0.8 * width:
            axes.text(step, place, f" {step:,.0f}", va="center")
        else:
            box = {"facecolor": "white", "edgecolor": "none", "pad": 1}
            axes.text(0.98 * width, place, f"{step:,.0f}", va="center", ha="right", bbox=box)
    axes.set_title(f"{rows[0]['problem']}, {int(rows[0]['unknowns']):,} unknowns", fontsize=10)
    axes.set_yticks(range(len(rows)), [row["method"] for row in rows])
    axes.set(xlim=(0, width), ylim=(len(rows) - 0.5, -0.5), xticks=[])
    axes.spines[["top", "right", "bottom"]].set_visible(False)


def draw(problems: list[list[Row]]) -> Figure:
    columns = min(len(problems), 3)
    lines = -(-len(problems) // columns)
    figure = Figure(figsize=(4.0 * max(columns, 2), 2.6 * lines + 0.4), layout="constrained")
    figure.suptitle(f"Solve (dark) plus set-up with new values (light), in ms, on {problems[0][0]['device']}")
    for place, rows in enumerate(problems, start=1):
        draw_problem(figure.add_subplot(lines, columns, place), rows)
    return figure


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    matplotlib.rcParams["svg.fonttype"] = "none"
    matplotlib.rcParams["svg.hashsalt"] = "gpupc"
    draw(read_problems(Path(sys.argv[1]))).savefig(sys.argv[2], metadata={"Date": None})


if __name__ == "__main__":
    main()
