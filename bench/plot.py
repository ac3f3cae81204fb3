"""Draws solve times from gpupc-bench's CSV. Usage: plot.py RESULTS.csv PLOT.svg (or .png)"""

import csv
import sys

import matplotlib
from matplotlib.figure import Figure

COLOURS = {"gpuisai": "#0072b2", "gpuilu": "#56b4e9", "gpuicc": "#009e73"}
PEER_COLOUR = "#999999"


def draw(rows: list[dict[str, str]]) -> Figure:
    problems = list(dict.fromkeys((row["problem"], row["unknowns"]) for row in rows))
    columns = min(len(problems), 3)
    lines = -(-len(problems) // columns)
    figure = Figure(figsize=(3.8 * columns, 2.4 * lines + 0.4), layout="constrained")
    figure.suptitle(f"Solve time in ms on {rows[0]['device']} (shorter is better; hatched bars are cut)")
    for place, (problem, unknowns) in enumerate(problems, start=1):
        own = [row for row in rows if (row["problem"], row["unknowns"]) == (problem, unknowns)]
        times = [float(row["solve_ms"]) if row["outcome"] == "converged" else 0.0 for row in own]
        methods = [row["method"] for row in own]
        axes = figure.add_subplot(lines, columns, place)
        # One bar far longer than the rest, as the CPU's is, would flatten them all, so it is cut short and hatched.
        longest = max(times)
        if len(times) > 2 and longest > 3 * sorted(times)[-2] > 0:
            longest = 1.3 * sorted(times)[-2]
        bars = axes.barh(
            methods,
            [min(time, longest) for time in times],
            color=[COLOURS.get(name.split()[0], PEER_COLOUR) for name in methods],
        )
        for bar, time in zip(bars, times, strict=True):
            if time > longest:
                bar.set(hatch="//", facecolor="white", edgecolor=PEER_COLOUR)
        axes.bar_label(bars, [f"{time:,.0f}" if time else "failed" for time in times], padding=3)
        axes.set_title(f"{problem}, {int(unknowns):,} unknowns", fontsize=10)
        axes.invert_yaxis()
        axes.set_xlim(0, 1.25 * max(longest, 1.0))
        axes.set_xticks([])
        axes.spines[["top", "right", "bottom"]].set_visible(False)
    return figure


def main() -> None:
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    with open(sys.argv[1], newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    if not rows or "solve_ms" not in rows[0]:
        sys.exit(f"{sys.argv[1]} is not the output of gpupc-bench -csv")
    matplotlib.rcParams["svg.fonttype"] = "none"
    matplotlib.rcParams["svg.hashsalt"] = "gpupc"
    draw(rows).savefig(sys.argv[2], metadata={"Date": None})


if __name__ == "__main__":
    main()
