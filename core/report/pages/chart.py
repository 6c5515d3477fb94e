"""A chart of one or more panels, and the look that all charts share."""

import io
import warnings
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from matplotlib import rcParams, style, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Draw = Callable[[Axes], None]
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000", "#999999"]
_STYLE: Any = {
    "text.parse_math": False,  # an arm's name is text, whatever signs it has
    "axes.prop_cycle": f"cycler(color={COLOURS})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "pdf.fonttype": 42,
    "svg.hashsalt": "mwm",
}


# Lines past the eighth colour differ in their dashes, and past those there is no legend.
_DASHES = ["-", "--", "-.", ":"]
MOST_NAMED, MOST_BANDS = len(COLOURS) * len(_DASHES), 4


class Arranged(NamedTuple):
    """A chart that lays out its own panels, and sets its own size."""

    arrange: Callable[[Figure], None]


class Chart(NamedTuple):
    name: str
    caption: str
    draw: Draw | Mapping[str, Draw] | Arranged  # several panels, by title
    height: float = 0.0  # of a panel, in inches, if not the usual

    def render(self, kind: str) -> bytes:
        """The same for everyone, whatever their matplotlibrc says."""
        with style.context(["default", _STYLE]), np.errstate(all="ignore"):
            figure = Figure(layout="constrained")
            if isinstance(self.draw, Arranged):
                self.draw.arrange(figure)
            else:
                self._in_grid(
                    figure, self.draw if isinstance(self.draw, Mapping) else {"": self.draw}
                )
            with warnings.catch_warnings(action="ignore"):  # of a letter that the font lacks
                figure.savefig(buffer := io.BytesIO(), format=kind, dpi=200)
        return buffer.getvalue()

    def _in_grid(self, figure: Figure, panels: Mapping[str, Draw]) -> None:
        across = 1 if len(panels) == 1 else 2 if len(panels) in (2, 4) else 3 + (len(panels) > 12)
        down, height = -(-len(panels) // across), {1: 3.8, 2: 2.6, 3: 2.1, 4: 1.6}[across]
        rcParams["font.size"] = 8 if across > 1 else 10  # `render` puts it back
        figure.set_size_inches(7, down * (self.height or height))
        for place, (title, draw) in enumerate(panels.items()):
            draw(axes := figure.add_subplot(down, across, place + 1))
            axes.set_title(title, fontsize="medium")
        _share_labels(figure, across)
        _legend(figure, across)


def _share_labels(figure: Figure, across: int) -> None:
    """A label that all panels have stands only at the edge."""
    every = figure.axes
    x, y = ({get(axes) for axes in every} for get in (Axes.get_xlabel, Axes.get_ylabel))
    for place, axes in enumerate(every):
        if len(x) == 1 and place + across < len(every):
            axes.set_xlabel("")
        if len(y) == 1 and place % across:
            axes.set_ylabel("")


def _legend(figure: Figure, across: int) -> None:
    """One for all panels."""
    handles: dict[str, Artist] = {}
    for axes in figure.axes:
        for artist in axes.get_legend_handles_labels()[0]:
            handles.setdefault(artist.get_label()[1:], artist)  # type: ignore[index]
    if not 1 < len(handles) <= MOST_NAMED:
        return
    entries, width = (list(handles.values()), list(handles)), max(map(len, handles))
    if across == 1 and width <= 24 and len(handles) <= 16:
        figure.axes[0].legend(*entries, loc="upper left", bbox_to_anchor=(1, 1))
        return
    columns = max(min(len(handles), (100 if across > 1 else 80) // (width + 8)), 1)
    figure.set_figheight(figure.get_figheight() + 0.2 * -(-len(handles) // columns))
    figure.legend(*entries, loc="outside upper center", ncols=columns)


def labelled(name: str) -> str:
    """As a label, which would be hidden if it started with _."""
    return f" {name}"


def look(number: int) -> dict[str, Any]:
    """How the line of an arm is drawn."""
    dashes, colour = divmod(number, len(COLOURS))
    return {"color": COLOURS[colour], "linestyle": _DASHES[dashes % len(_DASHES)]}


def logarithmic(axes: Axes, limits: tuple[float, float] | None = None) -> None:
    drawn = [line for line in axes.lines if line.get_transform() != axes.get_xaxis_transform()]
    values = np.concatenate([np.ravel(line.get_ydata()) for line in drawn])
    if not len(values := values[(values > 0) & (values < 1e100)]):
        return
    # Exact solutions have only rounding errors, which would squeeze all else into a line.
    least, most = values[values > 1e-10 * np.quantile(values, 0.9)].min(), values.max()
    axes.set_yscale("log", nonpositive="clip")
    low, high = axes.get_ylim()
    if limits is None:
        # A curve that spikes far above where any began would squeeze the others too.
        starts = [each[0] for line in drawn if len(each := np.ravel(line.get_ydata()))]
        most = min(most, 30 * max([np.median(values), *(s for s in starts if s < 1e100)]))
        limits = max(low, least / (10 if values.min() < least else 3)), min(high, 3 * most)
    low, high = axes.set_ylim(*limits)
    if low > 1e-4 and high < 1e5:
        axes.yaxis.set_major_formatter(ticker.FuncFormatter(lambda value, _: f"{value:g}"))
    else:
        axes.yaxis.set_major_formatter(ticker.FuncFormatter(power_of_ten))
    axes.yaxis.set_minor_formatter(ticker.NullFormatter())
    if high < 3 * low:
        axes.yaxis.set_major_locator(ticker.MaxNLocator(5))
        axes.yaxis.set_minor_locator(ticker.NullLocator())
    elif high < 200 * low:
        axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5), numticks=20))


def power_of_ten(value: float, _: object = None) -> str:
    factor, _, power = f"{value:.2e}".partition("e")
    raised = str(int(power)).translate(str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹"))
    return f"{float(factor):g}×".removeprefix("1×") + f"10{raised}"
