"""The axes of a chart have distinct labels."""

from mwm.tui.panes.chart import Plot, draw
from mwm.tui.theme import DARK


def test_an_axis_never_repeats_a_label():
    rows = draw(Plot((1e6, 1e6 + 4), (7.8901, 7.8949)), 60, 12, DARK)
    labels = [row.text.partition("┤")[0] for row in rows if "┤" in row.text] + rows[-1].text.split()
    assert len(labels) == len(set(labels)) > 5
