#!/usr/bin/env python3
"""Draws the manual's chart: the applications and the untuned loops, beside CUDA. Needs matplotlib.

usage: chart.py RESULTS_DIRECTORY CHART.svg
"""
import csv
import sys
from pathlib import Path

import matplotlib.pyplot as plt

Speedups = dict[str, float]


def read_rows(path: Path) -> list[dict[str, str]]:
    return list(csv.DictReader(path.read_text().splitlines()))


def read_application_speedups(directory: Path) -> Speedups:
    rows = [row for row in read_rows(directory / "h200/applications.csv") if row["size"] == "usual"]
    times = {(row["peer"], row["application"]): float(row["median_ms"]) for row in rows}
    return {name: times["cuda", name] / time for (peer, name), time in times.items() if peer == "omp"}


def read_loop_speedups(directory: Path, set_name: str) -> Speedups:
    rows = [row for row in read_rows(directory / "untuned.csv") if row["set"] == set_name]
    return {row["loop"]: float(row["cuda_us"]) / float(row["omp_us"]) for row in rows}


def draw_panel(axes: plt.Axes, title: str, speedups: Speedups) -> None:
    names = sorted(speedups, key=speedups.get)
    values = [speedups[name] for name in names]
    colors = ["#3b6ea5" if value >= 1 else "#d9531e" for value in values]
    axes.bar_label(axes.barh(names, values, 0.7, color=colors), fmt="%.2f", padding=3, fontsize=8)
    axes.axvline(1, color="black", linewidth=0.6, zorder=0)
    axes.set_title(title, loc="left", fontsize=9, fontweight="bold")
    axes.margins(x=0.08, y=0.02)
    axes.spines[["top", "right"]].set_visible(False)


def main() -> None:
    directory, chart_path = map(Path, sys.argv[1:])
    panels = {
        "Whole applications (H200)": read_application_speedups(directory),
        "New loops, first run (H100)": read_loop_speedups(directory / "h100", "flat"),
        "New loops with teams, and solvers, first run (H200)": read_loop_speedups(directory / "h200", "teams"),
    }
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "omp", "font.size": 9})
    heights = [len(speedups) for speedups in panels.values()]
    figure, all_axes = plt.subplots(len(panels), figsize=(8, 6.5), sharex=True, height_ratios=heights, layout="constrained")
    for axes, (title, speedups) in zip(all_axes, panels.items()):
        draw_panel(axes, title, speedups)
    all_axes[-1].set_xlabel("speed as a multiple of hand-written CUDA's")
    figure.savefig(chart_path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
