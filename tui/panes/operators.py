"""The Operators pane shows how each genetic operator's offspring compare with their parents.

A genetic operator, such as mutation or crossover, is the only kind of operator in this file.

A change is an offspring's error less its parent's, as a share of the parent's, so a negative change
is an improvement. The pane has a table with a line for each operator of each arm. If there is room,
a chart under it shows how large the changes are.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from textual.strip import Strip

from mwm.tui.panes.charts.axes import Interval, percent
from mwm.tui.panes.charts.drawing import draw
from mwm.tui.panes.charts.plot import Plot, Trace
from mwm.tui.panes.charts.timeline import arms_in_drawing_order
from mwm.tui.panes.pane import Picture, Span, line, pad_or_cut
from mwm.tui.panes.rerun_pane import RerunPane, red, selected_population
from mwm.tui.scene import Scene
from mwm.tui.text import number
from mwm.tui.theme import Palette

if TYPE_CHECKING:
    from mwm.core.population.offspring import Outcomes

# A change of the error by less than this share is small.
_SMALL_CHANGE = 0.1

# A line consists of the arm's name, the operator's name, a bar and the figures.
_OPERATOR_WIDTH = 16
_FIGURE_TITLES = " better equal worse   gain   loss small"
# An arm's long name is cut to leave the bar its columns, but never to less than the least width.
_WANTED_BAR_WIDTH = 8
_LEAST_NAME_WIDTH = 6
# Blank lines separate the arms if the pane has more than this many rows for each.
_ROWS_PER_ARM = 6
# The bar's part for far worse offspring has this share of red.
_FAR_WORSE_TINT = 0.6

_LEAST_CHART_HEIGHT = 7
# The chart's x axis covers changes of these sizes, in percent.
_CHART_PERCENTAGES = Interval(0.01, 10_000)

# A share that would round to less than 1% gets a decimal. Unless it is a mere rounding error, it is
# shown as at least 0.1%, so that 0% means none.
_ROUNDS_TO_ONE_PERCENT = 0.0095
_LEAST_SHOWN_SHARE = 0.001
_ROUNDING_ERROR = 1e-12
# A change gets a decimal if it would round to less than 10%, and is "≈0" if that decimal is 0.
_ROUNDS_TO_TEN_PERCENT = 0.095
_ROUNDS_TO_ZERO = 5e-4
# A change from this size on is written with one digit, so that it fits its column.
_HUGE_CHANGE = 1e4


class _Shares(NamedTuple):
    """These shares of an operator's offspring add up to 1, and are the parts of its bar."""

    far_better: float
    slightly_better: float
    equal: float
    slightly_worse: float
    far_worse: float


class OperatorsPane(RerunPane):
    """It shows the table and the chart for the shown run of every arm."""

    key = "operators"
    heading = "Operators"
    explanation = (
        "Each operator's last offspring, about 10,000 in all, against their parents: the shares "
        "that are better, equal and worse, and the median change of the error among the better "
        "and the worse. Small changes, ▒ in the bar, are under 10%. Soft assignment makes many of "
        "those, while a hard offspring is mostly equal to its parent or far worse."
    )
    reruns_needed = "every"  # It shows a population of every arm, and not only the selected one's.

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        faint = scene.palette.faint
        titles, lines = _table(scene, width, height)
        if lines:
            lines += _chart_of_changes(scene, width, height - 1 - len(lines))
        else:
            lines = [line(("The first generation has no offspring.", faint))]
        generation = selected_population(scene).generation
        return Picture(
            title=f"{self.heading} · offspring against their parents · up to gen {generation}",
            lines=lines,
            head=[line((titles, faint))],
            subtitle="█ by 10% or more  ▒ by less: small  · equal",
        )


def _table(scene: Scene, width: int, height: int) -> tuple[str, list[Strip]]:
    """Return the titles of the table's columns, and its lines."""
    populations = {}
    for arm in scene.arms:
        if population := scene.population(arm):
            populations[arm] = population

    spare_width = width - _OPERATOR_WIDTH - len(_FIGURE_TITLES)
    longest_name = max(len(arm.settings.name) for arm in populations)
    name_width = min(longest_name, max(spare_width - _WANTED_BAR_WIDTH, _LEAST_NAME_WIDTH))
    bar_width = max(spare_width - name_width, 0)
    separates_arms = height > _ROWS_PER_ARM * len(populations)

    lines: list[Strip] = []
    for arm, population in populations.items():
        if lines and separates_arms:
            lines.append(line())
        colour = scene.colour(arm)
        # The arm's first line begins with its name, and its second with the number of its run.
        labels = iter([(arm.settings.name, f"bold {colour}"), (f"#{population.run}", colour)])
        for operator, outcomes in population.operators.items():
            label, label_style = next(labels, ("", colour))
            shares = _shares_of(outcomes)
            spans = [
                (pad_or_cut(label, name_width), label_style),
                (f" {operator}".ljust(_OPERATOR_WIDTH), ""),
                *_stacked_bar(shares, bar_width, scene.palette),
                *_figures(outcomes, shares, scene.palette),
            ]
            lines.append(line(*spans))
    titles = " " * (name_width + _OPERATOR_WIDTH + bar_width) + _FIGURE_TITLES
    return titles, lines


def _shares_of(outcomes: Outcomes) -> _Shares:
    # `changes` leaves out the offspring whose error equals their parent's.
    counts, _ = np.histogram(outcomes.changes, [-np.inf, -_SMALL_CHANGE, 0, _SMALL_CHANGE, np.inf])
    far_better, slightly_better, slightly_worse, far_worse = counts / outcomes.offspring
    return _Shares(far_better, slightly_better, outcomes.equal, slightly_worse, far_worse)


def _stacked_bar(shares: _Shares, width: int, palette: Palette) -> list[Span]:
    # The boundaries between the parts are rounded, so that their widths add up to the whole.
    boundaries = np.rint(np.cumsum([0, *shares]) * width)
    part_widths = np.diff(boundaries).astype(int).tolist()
    looks = [
        ("█", palette.good),
        ("▒", palette.good),
        ("·", palette.faint),
        ("▒", red(palette)),
        ("█", palette.tint(red(palette), _FAR_WORSE_TINT)),
    ]
    return [
        (sign * cells, colour) for (sign, colour), cells in zip(looks, part_widths, strict=True)
    ]


def _figures(outcomes: Outcomes, shares: _Shares, palette: Palette) -> list[Span]:
    small = shares.slightly_better + shares.slightly_worse
    return [
        (f"{_share_text(outcomes.better):>7}", palette.good),
        (f"{_share_text(outcomes.equal):>6}", palette.faint),
        (f"{_share_text(outcomes.worse):>6}", red(palette)),
        (f"{_change_text(outcomes.gain):>7}", palette.good),
        (f"{_change_text(outcomes.loss):>7}", red(palette)),
        (f"{_share_text(small):>6}", "bold"),
    ]


def _share_text(share: float) -> str:
    if _ROUNDING_ERROR < share < _ROUNDS_TO_ONE_PERCENT:
        return f"{max(share, _LEAST_SHOWN_SHARE):.1%}"
    return f"{share:.0%}"


def _change_text(change: float) -> str:
    """Write a change as a percentage, or as a factor if it at least doubles the error."""
    if math.isnan(change):
        return "–"
    if change >= 1:
        digits = 2 if change < _HUGE_CHANGE else 1
        return f"×{number(1 + change, digits)}"
    if abs(change) > _ROUNDS_TO_TEN_PERCENT:
        return f"{100 * change:+.0f}%"
    if abs(change) > _ROUNDS_TO_ZERO:
        return f"{100 * change:+.1f}%"
    return "≈0"


def _chart_of_changes(scene: Scene, width: int, height: int) -> list[Strip]:
    """Return a captioned chart of the changes' cumulative distribution, or nothing without room."""
    text = "Share of offspring that change the error, but by less than so many percent:"
    caption = [line(), line((pad_or_cut(text, width), scene.palette.faint))]
    chart_height = height - len(caption)
    if chart_height < _LEAST_CHART_HEIGHT:
        return []

    plot = Plot(_CHART_PERCENTAGES, Interval(0, 1), log_x=True, y_formatter=percent)
    percentages = np.geomspace(_CHART_PERCENTAGES.low, _CHART_PERCENTAGES.high, 2 * width)
    for arm in arms_in_drawing_order(scene):
        population = scene.population(arm)
        if population is None or not population.operators:
            continue
        all_outcomes = population.operators.values()
        sizes = np.sort(np.abs(np.concatenate([outcomes.changes for outcomes in all_outcomes])))
        offspring = sum(outcomes.offspring for outcomes in all_outcomes)
        shares = np.searchsorted(sizes, percentages / 100) / offspring
        plot.traces.append(Trace(percentages, shares, scene.colour(arm), name=arm.settings.name))
    return caption + draw(plot, width, chart_height, scene.palette, scene.view.braille)
