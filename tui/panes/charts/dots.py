"""A trace becomes a grid of dots, each of which is on or off, and the dots become characters.

A braille character shows 4 rows and 2 columns of dots. For fonts that lack braille, half blocks
show 2 rows and 1 column. A cell's pattern is a number with one bit for each of its dots.
"""

import numpy as np

from mwm.core.arrays import Array, Floats
from mwm.tui.panes.charts.axes import Axis
from mwm.tui.panes.charts.plot import Trace, TraceKind

# These give the bit of each dot in a cell, by its row and its column.
BRAILLE_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
BLOCK_BITS = np.array([[1], [2]])
# In Unicode, a braille character is the empty one plus its pattern.
_EMPTY_BRAILLE = 0x2800
_BRAILLE_PATTERN_MASK = 0xFF
# These are the characters for the patterns of half blocks. Only a line is drawn solid.
_SOLID_BLOCKS = np.array(list(map(ord, " ▀▄█")))
_LIGHT_BLOCKS = np.array(list(map(ord, " ···")))
# A dashed line is drawn in one column of dots, and then skips the rest of this period.
_DASH_PERIOD = 4


def dots_of(trace: Trace, x_axis: Axis, y_axis: Axis) -> Array:
    """Tell which dots a trace covers, by their row and column from the top left."""
    bottom_row = y_axis.length - 1
    columns = x_axis.position(trace.x)
    rows = bottom_row - y_axis.position(trace.y)
    is_drawable = _is_on(x_axis, columns) & ~np.isnan(rows)
    columns = columns[is_drawable]
    rows = rows[is_drawable]
    if y_axis.log:
        # A logarithmic axis cannot reach 0, so all that is below it lies on its floor.
        rows = np.minimum(rows, bottom_row)

    if trace.kind in ("line", "dashes") and len(columns):
        dots = _join(columns, rows, x_axis.length, y_axis.length)
        if trace.kind == "dashes":
            dots &= np.arange(x_axis.length) % _DASH_PERIOD == 0
        return dots

    is_visible = _is_on(y_axis, rows)
    dots = np.zeros((y_axis.length, x_axis.length), bool)
    dots[np.rint(rows[is_visible]).astype(int), np.rint(columns[is_visible]).astype(int)] = True
    return dots


def _is_on(axis: Axis, positions: Floats) -> Array:
    """Tell which positions round to one of the axis's dots."""
    return (positions >= -0.5) & (positions < axis.length - 0.5)


def _join(columns: Floats, rows: Floats, width: int, height: int) -> Array:
    """Return the dots of a line through some points, which go from left to right.

    Each column is filled from the highest to the lowest row that the line reaches within it. So a
    spike is never lost, however narrow it is.
    """
    # The line's extremes in a column are at its points, or where it crosses the column's edges.
    left_edges = np.arange(width + 1) - 0.5
    entered = np.flatnonzero((left_edges > columns[0]) & (left_edges < columns[-1]))
    crossing_rows = np.interp(left_edges[entered], columns, rows)
    # A crossing counts for the column that the line enters, and for the one that it leaves.
    reached_rows = np.concatenate([rows, crossing_rows, crossing_rows])
    reached_columns = np.concatenate([np.rint(columns), entered, entered - 1])
    reached_columns = reached_columns.astype(int).clip(0, width - 1)

    top = np.full(width, np.inf)
    bottom = np.full(width, -np.inf)
    np.minimum.at(top, reached_columns, reached_rows)
    np.maximum.at(bottom, reached_columns, reached_rows)
    all_rows = np.arange(height)[:, None]
    return np.asarray((all_rows >= np.rint(top)) & (all_rows <= np.rint(bottom)))


def cell_patterns(dots: Array, bits: Array) -> Array:
    """Return each cell's pattern, which is 0 for a cell without dots."""
    height, width = dots.shape
    dots_down, dots_across = bits.shape
    by_cell = dots.reshape(height // dots_down, dots_down, width // dots_across, dots_across)
    return np.asarray((by_cell * bits[:, None, :]).sum(axis=(1, 3)))


def braille_codes(patterns: Array, kind: TraceKind, old_codes: Array) -> Array:
    """Return the braille characters for some cells, which so far hold `old_codes`."""
    if kind == "points":
        old_patterns = old_codes & _BRAILLE_PATTERN_MASK
        was_braille = old_codes - old_patterns == _EMPTY_BRAILLE
        patterns = patterns | np.where(was_braille, old_patterns, 0)
    return _EMPTY_BRAILLE + patterns


def block_codes(patterns: Array, kind: TraceKind) -> Array:
    """Return the characters for some cells, in a font that lacks braille."""
    codes = _SOLID_BLOCKS if kind == "line" else _LIGHT_BLOCKS
    return np.asarray(codes[patterns])
