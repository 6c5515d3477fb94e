"""`draw` turns a plot into lines of text.

The labels of the y axis take the first columns, and those of the x axis take the last row. The
rest is the data area. Rows and columns here are character cells of that area, from its top left.
Each cell holds several dots, as `dots.py` describes.

A plot has traces, which are series of points; bands, which are shaded areas; and rules, which are
straight lines across it. A cell's ink is its character's colour, and its paper is its background.
"""

import math
from typing import NamedTuple

import numpy as np
from textual.strip import Strip

from mwm.core.arrays import Floats
from mwm.tui.panes.charts import dots
from mwm.tui.panes.charts.axes import Axis, choose_ticks, label_ticks
from mwm.tui.panes.charts.canvas import Canvas
from mwm.tui.panes.charts.plot import Band, Plot, Rule, Trace
from mwm.tui.text import compact
from mwm.tui.theme import Palette

# At most this many vertical rules are drawn, and the earliest are dropped.
MOST_VERTICAL_RULES = 200
# A data area that is narrower than this is left blank.
_FEWEST_COLUMNS = 4
# The labels of the y axis get at least this many columns, even if they are shorter.
_LEAST_LABEL_WIDTH = 3
# Ticks get this much room each, so that their labels stay apart.
_ROWS_PER_TICK = 2
_COLUMNS_PER_TICK = 8
# A band has this share of its colour, so that the traces over it stay legible.
_BAND_TINT = 0.18
# A cell is shaded if the band begins within this share of its height, from its bottom.
_BAND_REACH = 0.75


def draw(
    plot: Plot, width: int, height: int, palette: Palette, braille: bool = True
) -> list[Strip]:
    """Return the chart's lines, or none if there is no room for it."""
    layout = _lay_out(plot, width, height)
    if layout.rows < 1 or layout.columns < _FEWEST_COLUMNS:
        return []
    return _Chart(plot, layout, palette, braille).draw()


def cells_of(plot: Plot, x: Floats, y: Floats, width: int, height: int) -> tuple[Floats, Floats]:
    """Return the columns and the rows of the whole chart at which points appear, unrounded."""
    layout = _lay_out(plot, width, height)
    from_left = Axis(plot.x_range, plot.log_x, layout.columns).position(x)
    from_bottom = Axis(plot.y_range, plot.log_y, layout.rows).position(y)
    return layout.left + from_left, layout.rows - 1 - from_bottom


class _Layout(NamedTuple):
    """The layout says how much the labels take, and what is left for the data area."""

    y_labels: dict[float, str]
    left: int  # the width of the y axis with its labels
    rows: int
    columns: int


def _lay_out(plot: Plot, width: int, height: int) -> _Layout:
    rows = height - 1
    most_ticks = max(rows // _ROWS_PER_TICK + 1, 2)
    y_labels = label_ticks(choose_ticks(plot.y_range, most_ticks, plot.log_y), plot.y_formatter)
    label_width = max([_LEAST_LABEL_WIDTH, *map(len, y_labels.values())])
    left = label_width + 1
    return _Layout(y_labels, left, rows, width - left)


class _RuleLabel(NamedTuple):
    """A rule's label waits in this form until the traces are drawn, so that none covers it."""

    position: int  # the row of a horizontal rule, or the column of a vertical one
    text: str
    ink: int


class _Chart:
    """A chart draws one plot on a canvas, layer by layer."""

    def __init__(self, plot: Plot, layout: _Layout, palette: Palette, braille: bool) -> None:
        self.plot = plot
        self.palette = palette
        self.braille = braille
        self.y_labels = layout.y_labels
        self.left = layout.left
        self.rows = layout.rows
        self.columns = layout.columns

        self.bits = dots.BRAILLE_BITS if braille else dots.BLOCK_BITS
        self.dots_down, self.dots_across = map(int, self.bits.shape)
        self.x_axis = Axis(plot.x_range, plot.log_x, self.columns * self.dots_across)
        self.y_axis = Axis(plot.y_range, plot.log_y, self.rows * self.dots_down)

        self.canvas = Canvas(self.left + self.columns, self.rows + 1, palette.faint)
        # These are views, so what is written to them is written to the canvas.
        data_area = np.s_[: self.rows, self.left :]
        self.codes = self.canvas.codes[data_area]
        self.inks = self.canvas.inks[data_area]
        self.papers = self.canvas.papers[data_area]

    def draw(self) -> list[Strip]:
        plot = self.plot
        self._draw_y_axis()
        if self.palette.shades:
            for band in plot.bands:
                self._shade(band)
        row_labels = self._draw_horizontal_rules(plot.horizontal_rules)
        column_labels = self._draw_vertical_rules(plot.vertical_rules[-MOST_VERTICAL_RULES:])
        for trace in plot.traces:
            if trace.kind == "signs":
                self._draw_signs(trace)
            else:
                self._draw_dots(trace)
        if not self.palette.coloured:
            for trace in plot.traces:
                self._write_name(trace)

        for label in row_labels:
            self.canvas.write(label.position, self.left, label.text, label.ink)
        # The first label to claim a spot keeps it, so the latest rule goes first and ticks go last.
        for label in reversed(column_labels):
            column = self.left + label.position
            self.canvas.write_centred_if_free(self.rows, column, label.text, label.ink)
        self._label_x_axis()
        return self.canvas.strips()

    def _row_of(self, y: float) -> int:
        return self.rows - 1 - round(float(self.y_axis.position(y))) // self.dots_down

    def _nearest_row(self, y: float) -> int:
        """Return the row of a value, or the top or bottom one for a value that is off the scale."""
        return min(max(self._row_of(y), 0), self.rows - 1)

    def _column_of(self, x: float) -> int:
        return round(float(self.x_axis.position(x))) // self.dots_across

    def _draw_y_axis(self) -> None:
        label_width = self.left - 1
        self.canvas.codes[: self.rows, label_width] = ord("│")
        for tick, label in self.y_labels.items():
            self.canvas.write(self._row_of(tick), 0, label.rjust(label_width) + "┤")

    def _label_x_axis(self) -> None:
        plot = self.plot
        most_ticks = max(self.columns // _COLUMNS_PER_TICK, 2)
        ticks = choose_ticks(plot.x_range, most_ticks, plot.log_x, plot.whole_x)
        for tick, label in label_ticks(ticks, compact if plot.whole_x else None).items():
            self.canvas.write_centred_if_free(self.rows, self.left + self._column_of(tick), label)

    def _shade(self, band: Band) -> None:
        x = self.x_axis.position(band.x)
        column_centres = (np.arange(self.columns) + 0.5) * self.dots_across - 0.5

        def height_in_each_column(y: Floats) -> Floats:
            in_dots = np.interp(column_centres, x, self.y_axis.position(y), np.nan, np.nan)
            return np.asarray(in_dots / self.dots_down)

        low = height_in_each_column(band.low)
        high = height_in_each_column(band.high)
        row_heights = np.arange(self.rows)[::-1, None]
        is_shaded = (row_heights >= low - _BAND_REACH) & (row_heights <= high)
        self.papers[is_shaded] = self.canvas.add_colour(self.palette.tint(band.colour, _BAND_TINT))

    def _draw_horizontal_rules(self, rules: list[Rule]) -> list[_RuleLabel]:
        """Draw the rules that are in sight, and return their labels."""
        labels = []
        for rule in rules:
            row = self._row_of(rule.at)
            if 0 <= row < self.rows:
                ink = self.canvas.add_colour(rule.colour)
                self.codes[row] = ord(rule.sign)
                self.inks[row] = ink
                labels.append(_RuleLabel(row, rule.label, ink))
        return labels

    def _draw_vertical_rules(self, rules: list[Rule]) -> list[_RuleLabel]:
        """Draw the rules that are in sight, and return their labels."""
        labels = []
        for rule in rules:
            column = self._column_of(rule.at)
            if 0 <= column < self.columns:
                ink = self.canvas.add_colour(rule.colour)
                self.codes[:, column] = ord(rule.sign)
                self.inks[:, column] = ink
                if rule.label:
                    labels.append(_RuleLabel(column, rule.label, ink))
        return labels

    def _draw_signs(self, trace: Trace) -> None:
        ink = self.canvas.add_colour(trace.colour)
        for x, y in zip(trace.x.tolist(), trace.y.tolist(), strict=True):
            if math.isnan(y):
                continue
            column = self._column_of(x)
            if not 0 <= column < self.columns:
                continue
            if y > self.plot.y_range.high:
                sign = "▲"
            elif y < self.plot.y_range.low:
                sign = "▼"
            else:
                sign = trace.sign
            row = self._nearest_row(y)
            self.codes[row, column] = ord(sign)
            self.inks[row, column] = ink

    def _draw_dots(self, trace: Trace) -> None:
        patterns = dots.cell_patterns(dots.dots_of(trace, self.x_axis, self.y_axis), self.bits)
        drawn = patterns > 0
        if self.braille:
            self.codes[drawn] = dots.braille_codes(patterns[drawn], trace.kind, self.codes[drawn])
        else:
            self.codes[drawn] = dots.block_codes(patterns[drawn], trace.kind)
        self.inks[drawn] = self.canvas.add_colour(trace.colour)

    def _write_name(self, trace: Trace) -> None:
        """Write a trace's name after its last point, or as near to there as it fits."""
        if not trace.name or not len(trace.x):
            return
        column = min(self._column_of(trace.x[-1]) + 1, self.columns - len(trace.name))
        row = self._nearest_row(np.nan_to_num(trace.y[-1]))
        # The canvas has one cell for each character, and some beyond ASCII would need two.
        name = trace.name.encode("ascii", "replace").decode()
        self.canvas.write(row, self.left + max(column, 0), name)
