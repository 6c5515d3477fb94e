"""The axes of a chart have distinct labels."""

from mwm.tui.panes.charts.axes import Interval
from mwm.tui.panes.charts.drawing import draw
from mwm.tui.panes.charts.plot import Plot
from mwm.tui.theme import DARK


def test_an_axis_never_repeats_a_label():
    plot = Plot(x_range=Interval(1e6, 1e6 + 4), y_range=Interval(7.8901, 7.8949))
    *rows, x_axis = [strip.text for strip in draw(plot, 60, 12, DARK)]
    y_labels = [row[: row.index("┤")] for row in rows if "┤" in row]
    labels = y_labels + x_axis.split()
    assert len(labels) == len(set(labels)) > 5
