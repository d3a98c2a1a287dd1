"""Putting measured results into docs/benchmarks.md. Its prose stays as it is; each table is found by its header."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmarks import page_accuracy, page_costs
from benchmarks.page_accuracy import EARMARK, SHARED, TESTS, Results, System, curve
from benchmarks.paper.results import paste, table
from benchmarks.peers.host import PEERS
from earmark.device.formats.files import replacing
from earmark.evaluate.reports.page import COLOURS

ALARMS = np.array([0, 1, 2, 3, 5, 7, 10, 14, 20, 28])
"""In the whole background."""


def _panel(axes: Axes, test: str, everyone: Sequence[System]) -> None:
    for name, colour in zip([EARMARK, *PEERS], COLOURS, strict=False):
        if settings := [one for one in everyone if one.name == name and one.on(test)]:
            curves = (np.array([curve(one.on(test), alarms) for alarms in ALARMS.tolist()]) for one in settings)
            missed, low, high = min(curves, key=lambda points: points[:, 0].mean()).T
            rates, learns = ALARMS / settings[0].keywords[0].hours, settings[0].learns
            label = f"{name}, {'five takes' if learns else 'pre-trained'}"
            width = 2.6 if name == EARMARK else 1.5
            axes.plot(rates, missed, "-" if learns else "--", color=colour, label=label, lw=width, clip_on=False)
            # Five bands over one another would hide the lines.
            if test != SHARED:
                axes.fill_between(rates, low, high, color=colour, alpha=0.13, lw=0)
    axes.set_xscale("symlog", linthresh=1, linscale=0.4)
    axes.set_yscale("function", functions=(lambda y: np.sqrt(np.maximum(y, 0)), np.square))
    axes.set(title=test[0].upper() + test[1:], xlim=(0, rates[-1]), ylim=(0, 100))
    axes.set(xticks=[0, 1, 3, 10, 30], yticks=[0, 1, 5, 10, 25, 50, 75, 100])
    axes.xaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_major_formatter("{x:g}%")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)


def _plot(everyone: Sequence[System], path: Path) -> None:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    panels = figure.subplots(1, len(TESTS), sharey=True)
    for axes, test in zip(panels, TESTS, strict=True):
        _panel(axes, test, everyone)
    panels[0].set_ylabel("Missed (square-root scale)")
    figure.supxlabel("False alarms an hour of unbroken speech, for each keyword", fontsize="medium")
    lines, labels = panels[-1].get_legend_handles_labels()
    figure.legend(lines, labels, loc="outside upper center", ncols=3, frameon=False)
    with replacing(path) as file:
        figure.savefig(file, format="png", dpi=130, metadata={"Software": None})


def write(results: Results, page: Path) -> None:
    """The plot goes beside the page, under the same name."""
    everyone = page_accuracy.systems(results)
    wins = [*page_accuracy.wins(everyone), *page_costs.wins(results)] or [["None", "", "", ""]]
    tables = [
        table(["Machine", "As measured"], results["speed"]["machine"].items()),
        table(["Measure", "Peer", "Its figure", "Earmark's"], wins),
        *page_accuracy.compared(everyone),
        *page_accuracy.of_earmark(results),
        *page_costs.cpu(results),
        *page_costs.footprints(results),
    ]
    paste(tables, page)
    _plot(everyone, page.with_suffix(".png"))
