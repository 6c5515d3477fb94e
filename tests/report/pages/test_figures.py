"""Figures show all the data on suitable axes, whatever Matplotlib's settings are."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure

from mwm.core import api
from mwm.core.report.pages.fit_figure import fit_chart
from tests.support.paths import COMMAND, RELEASED_RECORDS


def arranged(model):
    """The figure, laid out."""
    figure = Figure(layout="constrained")
    with rc_context():
        fit_chart(model).draw.arrange(figure)
        figure.draw_without_rendering()
    return figure


def test_a_figure_has_every_group_of_a_long_table_and_room_for_its_formula():
    t, group = np.repeat(np.arange(1.0, 1001), 4), np.tile(list("abcd"), 1000)
    y = np.tile([1, 2, 3, 4], 1000) * t / (90 + t)
    fit = api.fit({"t": t}, y, by=group, model="a/(1 + (K/t)^n)", generations=1)
    figure = arranged(fit)
    data, (heading,) = figure.axes[0], figure.texts
    assert [text.get_text()[1] for text in data.get_legend().get_texts()] == list("abcd")
    assert sorted(len(line.get_xdata()) for line in data.lines) == [300] * 4 + [500] * 4
    box = heading.get_window_extent()
    assert data.get_window_extent().y1 < box.y0 and box.y1 <= figure.bbox.y1


@pytest.mark.parametrize(
    ("x", "scale", "first"),
    [(np.linspace(0, 100, 30), "linear", None), (np.r_[0, np.geomspace(1e-3, 99, 29)], "log", "0")],
)
def test_an_axis_is_logarithmic_where_the_data_call_for_it(x, scale, first):
    fit = api.fit({"x": x}, 5 + 90 / (1 + x / 0.3), model="b + a/(1 + x/K)", generations=1)
    residuals = arranged(fit).axes[1]
    assert residuals.get_xscale() == scale
    assert first in (None, residuals.get_xticklabels()[0].get_text())


def test_a_matplotlibrc_changes_no_figure(mwm):
    def figure(name):
        subprocess.run(
            [COMMAND, "export", RELEASED_RECORDS / "format-1-papers.mwm", name], check=True
        )
        return Path(name).read_bytes()

    usual = figure("usual.png")
    Path("matplotlibrc").write_text("text.usetex: True\naxes.formatter.use_mathtext: True\n")
    assert figure("own.png") == usual
