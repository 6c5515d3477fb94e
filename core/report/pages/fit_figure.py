"""The figure of a fit: its formula on top, the data with curves and bands, and the residuals below.

This file lays the figure out, and `fit_axes.py` draws into each panel. A *series* is the rows that
share one curve, such as a group's. A few series share one panel. More get a small panel each, and
very many share one again. Sizes are in inches.
"""

import math
from functools import partial
from textwrap import fill
from typing import NamedTuple

from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.gridspec import GridSpec

from mwm.core.fitting.constants import LEVEL
from mwm.core.model.model import Model
from mwm.core.report.curves import Curves, Series
from mwm.core.report.exports.latex import math_lines
from mwm.core.report.pages.chart import Arranged, Chart
from mwm.core.report.pages.fit_axes import FitPainter, constant_text

_WIDTH = 6.5
_PANEL_HEIGHT = 3.3
_SMALL_PANEL_HEIGHT = 1.35
_RESIDUALS_HEIGHT = 1.1
_HEIGHT_BESIDES_PANELS = 1.6
_HEADING_LINE_HEIGHT = 0.3
# A formula is the heading only within these limits. A line's width is counted in digits.
_MOST_OPERATIONS = 60
_MOST_LINES = 5
_LINE_WIDTH = 80
_CONSTANTS_A_LINE = 3
# The titles of a row of small panels share this many characters.
_TITLE_CHARACTERS = 72
# The label of the y axis is wrapped at this many characters.
_Y_LABEL_WIDTH = 40
# Small panels have no room for their constants if they stand in this many columns.
_MOST_COLUMNS = 5
# Small panels that show constants get this share of their height free at the top.
_ROOM_FOR_CONSTANTS = 0.25


class _Panel(NamedTuple):
    axes: Axes
    series: range  # the numbers of the series that it shows


def _heading(model: Model) -> str:
    """Write the formula, and under it what all groups share. A long formula gets no heading."""
    lines = math_lines(model, _LINE_WIDTH) if model.operations <= _MOST_OPERATIONS else []
    if not 0 < len(lines) <= _MOST_LINES:
        return ""
    facts = []
    if model.text.shows_names:
        facts += [constant_text(each) for each in model.constants if each.group is None]
    if model.fit and (chi_squared := model.fit.uncertainty.chi_squared):
        facts.append(f"χ² = {chi_squared.value:.4g} for {chi_squared.degrees_of_freedom:,} d.f.")
    for first in range(0, len(facts), _CONSTANTS_A_LINE):
        lines.append(",   ".join(facts[first : first + _CONSTANTS_A_LINE]))
    return "\n".join(lines)


def _columns_for(panels: int) -> int:
    """Choose the columns that make the grid about square."""
    return min(math.ceil(math.sqrt(panels)), _MOST_COLUMNS)


def _title_small_panel(axes: Axes, painter: FitPainter, series: Series, columns: int) -> None:
    width = _TITLE_CHARACTERS // columns
    title = f"{painter.curves.titles[0]} {series.label}"
    if len(title) > width:
        title = series.label
    axes.set_title(fill(title, width, max_lines=3, placeholder="…"), fontsize="medium", pad=2)
    constants = painter.constants_of(series)
    if constants and columns < _MOST_COLUMNS:
        text = "\n".join(constants)
        # An empty legend with a title is a text that Matplotlib places clear of the data.
        axes.legend([], [], title=text, title_fontsize=6.5, borderpad=0, alignment="left")


def _add_data_panels(figure: Figure, grid: GridSpec, painter: FitPainter) -> list[_Panel]:
    """Add the panels with their data points. They share both axes."""
    curves = painter.curves
    count = len(curves.series)
    columns = grid.ncols
    shown = [range(n, n + 1) for n in range(count)] if painter.has_small_panels else [range(count)]
    panels: list[_Panel] = []
    for place, series in enumerate(shown):
        row, column = divmod(place, columns)
        first = panels[0].axes if panels else None
        axes = figure.add_subplot(grid[row, column], sharex=first, sharey=first)
        panels.append(_Panel(axes, series))
        painter.draw_data(axes, series)
        # A single panel takes its horizontal labels from the residuals below it.
        is_lowest_small_panel = painter.has_small_panels and place + columns >= count
        axes.tick_params(labelleft=column == 0, labelbottom=is_lowest_small_panel)
        if painter.has_small_panels:
            _title_small_panel(axes, painter, curves.series[place], columns)
    middle_row = (grid.nrows - 1) // 2
    y_label = fill(curves.model.problem.title, _Y_LABEL_WIDTH, max_lines=3, placeholder="…")
    panels[middle_row * columns].axes.set_ylabel(y_label)
    return panels


def _arrange(curves: Curves, figure: Figure) -> None:
    painter = FitPainter(curves)
    heading = _heading(curves.model)
    columns = 1
    row_heights = [_PANEL_HEIGHT]
    if painter.has_small_panels:
        columns = _columns_for(len(curves.series))
        row_heights = [_SMALL_PANEL_HEIGHT] * math.ceil(len(curves.series) / columns)
    rcParams["font.size"] = 8.5 if painter.has_small_panels else 10  # `render` puts it back
    heading_lines = len(heading.splitlines()) + heading.count("dfrac")  # a fraction takes two
    height = sum(row_heights) + _HEIGHT_BESIDES_PANELS + _HEADING_LINE_HEIGHT * heading_lines
    figure.set_size_inches(_WIDTH, height)
    heights = [*row_heights, _RESIDUALS_HEIGHT]
    grid = figure.add_gridspec(len(heights), columns, height_ratios=heights)

    panels = _add_data_panels(figure, grid, painter)
    first = panels[0].axes
    low, high = first.get_ylim()
    if painter.has_small_panels and first.get_legend() and not curves.log_y:
        low, high = first.set_ylim(low, high + _ROOM_FOR_CONSTANTS * (high - low))
    for panel in panels:
        painter.draw_curves(panel.axes, panel.series, low, high)

    shares_x_with = None if painter.has_small_panels else first
    painter.draw_residuals(figure.add_subplot(grid[-1, :], sharex=shares_x_with))
    figure.align_ylabels()
    if heading:
        figure.suptitle(heading, fontsize=10.5, parse_math=True)


def fit_chart(model: Model, name: str = "fit", caption_start: str = "") -> Chart:
    """Make the figure. `name` is that of its file."""
    curves = Curves(model)
    caption = f"{caption_start}The data and the formula, with the residuals below."
    if model.fit and curves.along is not None:
        caption += f" A band is the curve's {LEVEL:.0%} interval, if the form is right."
    if model.problem.sigmas is not None:
        caption += " Bars are the stated errors."
    return Chart(name, caption, Arranged(partial(_arrange, curves)))
