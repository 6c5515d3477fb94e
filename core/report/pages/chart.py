"""A chart is a picture of one or more panels, with a name and a caption.

A chart holds only functions that draw, so making one is cheap and nothing is drawn until `render`.
This file lays the panels out in a grid, gives them one legend, and sets the look that all charts
share. Sizes are in inches.
"""

import io
import math
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams, style
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# This is a function that draws one panel.
Draw = Callable[[Axes], None]

# These are Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
# When the colours run out, lines differ in their dashes. When those run out there is no legend.
_DASHES = ["-", "--", "-.", ":"]
MOST_IN_LEGEND = len(COLOURS) * len(_DASHES)

_STYLE: Any = {
    "text.parse_math": False,  # an arm's name is text, whatever signs it has
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,  # this embeds fonts as TrueType
    "svg.hashsalt": "mwm",  # without it the ids in an SVG file are random
}
_DOTS_PER_INCH = 200
_CHART_WIDTH = 7
_PANEL_HEIGHT_BY_COLUMNS = {1: 3.8, 2: 2.6, 3: 2.1, 4: 1.6}
_MOST_PANELS_IN_THREE_COLUMNS = 12
_FONT_SIZE_ALONE = 10
_FONT_SIZE_IN_GRID = 8

# The legend stands beside a single panel if its names are within these two limits.
_MOST_NAMES_BESIDE = 16
_LONGEST_NAME_BESIDE = 24
# Otherwise it is on top, where a row holds about this many characters.
_LEGEND_CHARACTERS_ALONE = 80
_LEGEND_CHARACTERS_IN_GRID = 100
# The sample of a line, which stands before each name, is as wide as this many characters.
_LEGEND_LINE_CHARACTERS = 8
_LEGEND_ROW_HEIGHT = 0.2

# Matplotlib hides a label that starts with _, so every label gets this in front until it is shown.
_LABEL_PREFIX = " "
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


class Arranged(NamedTuple):
    """The drawing of a chart that lays out its own panels, and sets its own size."""

    arrange: Callable[[Figure], None]


class Chart(NamedTuple):
    name: str  # of its file, without the suffix
    caption: str
    draw: Draw | Mapping[str, Draw] | Arranged  # a mapping has several panels, by title
    height: float = 0.0  # of a panel, or 0 for the usual height

    def render(self, kind: str) -> bytes:
        """Return it as a file of a `kind` such as "svg". The user's matplotlibrc has no effect."""
        picture = io.BytesIO()
        with style.context(["default", _STYLE]), np.errstate(all="ignore"):
            figure = Figure(layout="constrained")
            if isinstance(self.draw, Arranged):
                self.draw.arrange(figure)
            elif isinstance(self.draw, Mapping):
                self._draw_in_grid(figure, self.draw)
            else:
                self._draw_in_grid(figure, {"": self.draw})
            with warnings.catch_warnings(action="ignore"):  # it warns of letters that a font lacks
                figure.savefig(picture, format=kind, dpi=_DOTS_PER_INCH)
        return picture.getvalue()

    def _draw_in_grid(self, figure: Figure, panels: Mapping[str, Draw]) -> None:
        columns = _grid_columns(len(panels))
        rows = math.ceil(len(panels) / columns)
        panel_height = self.height or _PANEL_HEIGHT_BY_COLUMNS[columns]
        # The style context in `render` undoes this setting.
        rcParams["font.size"] = _FONT_SIZE_ALONE if columns == 1 else _FONT_SIZE_IN_GRID
        figure.set_size_inches(_CHART_WIDTH, rows * panel_height)
        for number, (title, draw) in enumerate(panels.items(), 1):
            axes = figure.add_subplot(rows, columns, number)
            draw(axes)
            axes.set_title(title, fontsize="medium")
        _drop_repeated_labels(figure.axes, columns)
        _add_legend(figure, columns)


def _grid_columns(panels: int) -> int:
    if panels == 1:
        return 1
    if panels in (2, 4):
        return 2
    return 3 if panels <= _MOST_PANELS_IN_THREE_COLUMNS else 4


def _drop_repeated_labels(panels: list[Axes], columns: int) -> None:
    """Keep an axis label that all panels have only at the left or the lower edge of the grid."""
    share_x_label = len({axes.get_xlabel() for axes in panels}) == 1
    share_y_label = len({axes.get_ylabel() for axes in panels}) == 1
    for index, axes in enumerate(panels):
        has_panel_below = index + columns < len(panels)
        has_panel_to_left = index % columns > 0
        if share_x_label and has_panel_below:
            axes.set_xlabel("")
        if share_y_label and has_panel_to_left:
            axes.set_ylabel("")


def _add_legend(figure: Figure, grid_columns: int) -> None:
    """Add one legend for all panels, unless there is only one name or there are too many."""
    artist_of_name: dict[str, Artist] = {}
    for axes in figure.axes:
        for artist, label in zip(*axes.get_legend_handles_labels(), strict=True):
            artist_of_name.setdefault(label.removeprefix(_LABEL_PREFIX), artist)
    names = list(artist_of_name)
    artists = list(artist_of_name.values())
    if not 1 < len(names) <= MOST_IN_LEGEND:
        return

    longest = max(map(len, names))
    is_alone = grid_columns == 1
    if is_alone and longest <= _LONGEST_NAME_BESIDE and len(names) <= _MOST_NAMES_BESIDE:
        figure.axes[0].legend(artists, names, loc="upper left", bbox_to_anchor=(1, 1))
        return

    characters = _LEGEND_CHARACTERS_ALONE if is_alone else _LEGEND_CHARACTERS_IN_GRID
    names_that_fit = characters // (longest + _LEGEND_LINE_CHARACTERS)
    columns = max(min(len(names), names_that_fit), 1)
    rows = math.ceil(len(names) / columns)
    figure.set_figheight(figure.get_figheight() + _LEGEND_ROW_HEIGHT * rows)
    figure.legend(artists, names, loc="outside upper center", ncols=columns)


def legend_label(name: str) -> str:
    """Return the `label` by which something that is drawn gets this name in the legend."""
    return _LABEL_PREFIX + name


def colour_of(index: int) -> str:
    """Return the colour of the arm, or of any other series, that has this index."""
    return COLOURS[index % len(COLOURS)]


def line_style(index: int) -> dict[str, Any]:
    """Return the colour and the dashes of the line that has this index, as options for `plot`."""
    dashes = _DASHES[index // len(COLOURS) % len(_DASHES)]
    return {"color": colour_of(index), "linestyle": dashes}


def power_of_ten(value: float, _position: object = None) -> str:
    """Write a number such as 2×10⁻⁵ or 10⁸. It can serve as Matplotlib's formatter of ticks."""
    mantissa, _, exponent = f"{value:.2e}".partition("e")
    power = "10" + str(int(exponent)).translate(_SUPERSCRIPTS)
    if float(mantissa) == 1:
        return power
    return f"{float(mantissa):g}×{power}"
