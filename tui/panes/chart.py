"""Line charts in braille dots, or in half blocks for fonts that lack braille."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

import numpy as np
from rich.segment import Segment
from rich.style import Style
from textual.strip import Strip

from mwm.core.arrays import Array, Floats
from mwm.tui.text import compact, number
from mwm.tui.theme import Palette

_BRAILLE = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
_BLOCKS = np.array([[1], [2]])


class Trace(NamedTuple):
    x: Floats
    y: Floats
    colour: str
    kind: Literal["line", "dashes", "dots", "points", "crosses"] = "line"
    name: str = ""  # written at its end when there are no colours to tell traces apart
    sign: str = "×"  # of crosses


class Band(NamedTuple):
    x: Floats
    low: Floats
    high: Floats
    colour: str


class Mark(NamedTuple):
    """A rule across the chart at some x or y."""

    at: float
    label: str
    colour: str
    sign: str = "┊"


@dataclass
class Plot:
    """Later traces are drawn over earlier ones."""

    x_range: tuple[float, float]
    y_range: tuple[float, float]
    log_x: bool = False
    log_y: bool = False
    whole_x: bool = False
    y_label: Callable[[float], str] | None = None
    traces: list[Trace] = field(default_factory=list)
    bands: list[Band] = field(default_factory=list)
    uprights: list[Mark] = field(default_factory=list)
    levels: list[Mark] = field(default_factory=list)


def extent(values: Iterable[Array | float], log: bool = False) -> tuple[float, float]:
    """The range of what can be drawn of some values. It is never empty."""
    every = np.concatenate([[], *map(np.ravel, values)])
    every = every[(np.abs(every) < 1e300) & ((every > 1e-300) | (not log))]
    if log and len(every) and (exact := every < 1e-10 * every.max()).any():
        every = np.r_[every[~exact], every[~exact].min() / 3]  # rounding errors lie on the floor
    low, high = (float(every.min()), float(every.max())) if len(every) else (1.0, 1.0)
    if high - low > 1e-9 * abs(high):
        return low, high
    return (low / 2, high * 2) if log else (low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2)


def ticks(low: float, high: float, most: int, log: bool, whole: bool = False) -> list[float]:
    """At most `most` round numbers in a range."""
    if log and high > 4 * low:
        decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
        for factors in ((1, 2, 5), (1, 3), (1,)):
            found = [f * 10.0**d for d in decades for f in factors if low <= f * 10.0**d <= high]
            if len(found) <= most:
                return found
        return found[:: -math.ceil(len(found) / most)]
    unit = 10.0 ** math.floor(math.log10((high - low) / most))
    for step in (unit, 2 * unit, 5 * unit, 10 * unit, 20 * unit):
        step = max(step, 1.0) if whole else step
        found = [
            n * step
            for n in range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
        ]
        if len(found) <= most:
            break
    return found


def _named(values: list[float], label: Callable[[float], str] | None) -> dict[float, str]:
    """With as many digits as it takes to show the steps between them."""
    texts = [(label or number)(value) for value in values]
    step = min((b - a for a, b in itertools.pairwise(values)), default=math.inf)
    for digits in range(3, 16):
        if label and len(set(texts)) == len(texts):
            break
        texts = [number(value, digits) for value in values]
        if all(
            abs(float(text) - value) < step / 10 for text, value in zip(texts, values, strict=True)
        ):
            break
    return dict(zip(values, texts, strict=True))


class _Axis(NamedTuple):
    low: float
    high: float
    log: bool
    dots: int

    def place(self, values: Array | float) -> Floats:
        """In dots. What lies off the scale is kept just off it, and NaN stays NaN."""
        scale = (lambda v: np.log(np.maximum(v, 1e-300))) if self.log else np.asarray
        with np.errstate(all="ignore"):
            share = (scale(values) - scale(self.low)) / (scale(self.high) - scale(self.low))
        return np.asarray(np.clip(share, -1, 2) * (self.dots - 1))


def _line(x: Floats, y: Floats, across: int, down: int) -> Array:
    """For each column of dots, all that the line passes through: a spike is never lost."""
    low, high = np.full(across, np.inf), np.full(across, -np.inf)
    edges = np.arange(across + 1) - 0.5
    inside = np.flatnonzero((edges > x[0]) & (edges < x[-1]))
    crossing = np.interp(edges[inside], x, y)
    columns = np.concatenate([np.rint(x), inside, inside - 1]).astype(int).clip(0, across - 1)
    heights = np.concatenate([y, crossing, crossing])
    np.minimum.at(low, columns, heights)
    np.maximum.at(high, columns, heights)
    rows = np.arange(down)[:, None]
    return np.asarray((rows >= np.rint(low)) & (rows <= np.rint(high)))


def _dots(trace: Trace, x_axis: _Axis, y_axis: _Axis) -> Array:
    x, y = x_axis.place(trace.x), y_axis.dots - 1 - y_axis.place(trace.y)
    kept = (x >= -0.5) & (x < x_axis.dots - 0.5) & ~np.isnan(y)
    x, y = x[kept], np.minimum(y[kept], y_axis.dots - 1) if y_axis.log else y[kept]
    if trace.kind in ("line", "dashes") and len(x):
        dots = _line(x, y, x_axis.dots, y_axis.dots)
        return dots & (np.arange(x_axis.dots) % 4 == 0) if trace.kind == "dashes" else dots
    dots, kept = np.zeros((y_axis.dots, x_axis.dots), bool), (y >= -0.5) & (y < y_axis.dots - 0.5)
    dots[np.rint(y[kept]).astype(int), np.rint(x[kept]).astype(int)] = True
    return dots


class _Grid:
    """Characters, each with an ink and a paper colour."""

    def __init__(self, width: int, height: int, palette: Palette) -> None:
        self.colours = [palette.faint]
        self.codes = np.full((height, width), 32, "<u4")
        self.ink, self.paper = np.zeros((2, height, width), int)

    def colour(self, colour: str) -> int:
        self.colours.append(colour)
        return len(self.colours) - 1

    def write(self, row: int, column: int, text: str, ink: int = 0) -> None:
        text = text[: self.codes.shape[1] - column]
        self.codes[row, column : column + len(text)] = list(map(ord, text))
        self.ink[row, column : column + len(text)] = ink

    def strips(self) -> list[Strip]:
        width, strips = self.codes.shape[1], []
        styles: dict[int, Style] = {}
        for codes, looks in zip(self.codes, self.ink * 1000 + self.paper, strict=True):
            text, cuts = codes.tobytes().decode("utf-32-le"), np.flatnonzero(np.diff(looks)) + 1
            segments = []
            for start, end in zip([0, *cuts.tolist()], [*cuts.tolist(), width], strict=True):
                if (look := int(looks[start])) not in styles:
                    paper = f" on {self.colours[look % 1000]}" if look % 1000 else ""
                    styles[look] = Style.parse(self.colours[look // 1000] + paper)
                segments.append(Segment(text[start:end], styles[look]))
            strips.append(Strip(segments, width))
        return strips


def _labels(grid: _Grid, row: int, labels: Sequence[tuple[int, str, int]]) -> None:
    """Centre each text on its column, unless it would touch one that is there."""
    for column, text, ink in labels:
        start = max(min(column - len(text) // 2, grid.codes.shape[1] - len(text)), 0)
        if (grid.codes[row, max(start - 1, 0) : start + len(text) + 1] == 32).all():
            grid.write(row, start, text, ink)


def _y_ticks(plot: Plot, height: int) -> tuple[dict[float, str], int]:
    """Their labels, and the column at which the chart begins."""
    found = _named(ticks(*plot.y_range, max((height - 1) // 2 + 1, 2), plot.log_y), plot.y_label)
    return found, max(map(len, [*found.values(), "000"])) + 1


def cells_of(plot: Plot, x: Floats, y: Floats, width: int, height: int) -> tuple[Floats, Floats]:
    """The column and the row at which each point is drawn."""
    left = _y_ticks(plot, height)[1]
    across = _Axis(*plot.x_range, plot.log_x, width - left).place(x)
    return left + across, height - 2 - _Axis(*plot.y_range, plot.log_y, height - 1).place(y)


def draw(
    plot: Plot, width: int, height: int, palette: Palette, braille: bool = True
) -> list[Strip]:
    rows, bits = height - 1, _BRAILLE if braille else _BLOCKS
    y_ticks, left = _y_ticks(plot, height)
    columns = width - left
    if rows < 1 or columns < 4:
        return []
    grid, down, across = _Grid(width, height, palette), len(bits), len(bits[0])
    x_axis = _Axis(*plot.x_range, plot.log_x, columns * across)
    y_axis = _Axis(*plot.y_range, plot.log_y, rows * down)
    codes, ink, paper = (each[:rows, left:] for each in (grid.codes, grid.ink, grid.paper))

    def row_of(value: float) -> int:
        return rows - 1 - round(float(y_axis.place(value))) // down

    def column_of(value: float) -> int:
        return round(float(x_axis.place(value))) // across

    grid.codes[:rows, left - 1] = ord("│")
    for tick, label in y_ticks.items():
        grid.write(row_of(tick), 0, label.rjust(left - 1) + "┤")
    for band in plot.bands if palette.shades else ():
        x, centres = x_axis.place(band.x), (np.arange(columns) + 0.5) * across - 0.5
        low, high = (
            np.interp(centres, x, y_axis.place(y), np.nan, np.nan) / down
            for y in (band.low, band.high)
        )
        up = np.arange(rows)[::-1, None]
        paper[(up >= low - 0.75) & (up <= high)] = grid.colour(palette.tint(band.colour, 0.18))
    levels = [(r, m, grid.colour(m.colour)) for m in plot.levels if 0 <= (r := row_of(m.at)) < rows]
    for row, mark, colour in levels:
        codes[row], ink[row] = ord(mark.sign), colour
    uprights = [
        (c, m, grid.colour(m.colour))
        for m in plot.uprights[-200:]
        if 0 <= (c := column_of(m.at)) < columns
    ]
    for column, mark, colour in uprights:
        codes[:, column], ink[:, column] = ord(mark.sign), colour
    for trace in plot.traces:
        if trace.kind == "crosses":  # what lies off the scale points to where it is
            colour, (bottom, top) = grid.colour(trace.colour), plot.y_range
            for at, y in zip(trace.x.tolist(), trace.y.tolist(), strict=True):
                if y == y and 0 <= (column := column_of(at)) < columns:
                    row = min(max(row_of(y), 0), rows - 1)
                    sign = "▲" if y > top else "▼" if y < bottom else trace.sign
                    codes[row, column], ink[row, column] = ord(sign), colour
            continue
        dots = _dots(trace, x_axis, y_axis).reshape(rows, down, columns, across)
        cells = (dots * bits[:, None, :]).sum(axis=(1, 3))
        drawn = cells > 0
        if braille:  # points join the dots that are there, so that a curve stays whole
            cells |= np.where((trace.kind == "points") & (codes >> 8 == 0x28), codes & 255, 0)
            codes[drawn] = 0x2800 + cells[drawn]
        else:
            signs = " ▀▄█" if trace.kind == "line" else " ···"
            codes[drawn] = np.array(list(map(ord, signs)))[cells[drawn]]
        ink[drawn] = grid.colour(trace.colour)
    for trace in () if palette.coloured else plot.traces:
        if trace.name and len(trace.x):
            column = min(column_of(trace.x[-1]) + 1, max(columns - len(trace.name), 0))
            row = min(max(row_of(np.nan_to_num(trace.y[-1])), 0), rows - 1)
            grid.write(row, left + max(column, 0), trace.name.encode("ascii", "replace").decode())
    for row, mark, colour in levels:
        grid.write(row, left, mark.label, colour)

    x_ticks = ticks(*plot.x_range, max(columns // 8, 2), plot.log_x, plot.whole_x)
    x_labels = _named(x_ticks, compact if plot.whole_x else None)
    _labels(
        grid, rows, [(left + c, m.label, colour) for c, m, colour in reversed(uprights) if m.label]
    )
    _labels(grid, rows, [(left + column_of(tick), text, 0) for tick, text in x_labels.items()])
    return grid.strips()
