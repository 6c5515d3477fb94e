"""The heat map of a sweep shows the median error for each pair of values of two swept settings.

A setting is *swept* if the experiment has an arm for each of several values of it. A contest is the
arms on one target, an entry is one of those arms, and its method is its name without the target's.

One setting runs along the columns and the other down the rows. Whatever else differs between the
arms, such as a third setting, gets a panel for each of its values.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from mwm.core.arrays import Floats
from mwm.core.compare.comparison import median_error
from mwm.core.compare.contests import Contest, Entry
from mwm.core.compare.statistics import HUGE_ERROR, TINY_ERROR
from mwm.core.report.pages.chart import Chart, Draw
from mwm.core.report.pages.panel_labels import panel_title, points_name

# With more panels than this there is no chart.
_MOST_PANELS = 64
# With more columns than this, the cells have no room for their numbers.
_MOST_COLUMNS_WITH_NUMBERS = 12
# The columns' names are turned upright if together they have more characters than this.
_MOST_LEVEL_CHARACTERS = 40
# A shade goes from 0 for the least error to 1 for the greatest. Above this, the text is white.
_DARK_SHADE = 0.6
# This stands in for a range of 0, where all cells are equal.
_LEAST_RANGE = 1e-9


class _Settings(NamedTuple):
    """The keys of the two settings that the map is of."""

    of_columns: str
    of_rows: str

    @property
    def have_target(self) -> bool:
        """Tell whether each row is a target, whose errors do not compare with another row's."""
        return "target" in self


class _Cell(NamedTuple):
    """The values of the two settings, as text."""

    column: str
    row: str


def heat_map_chart(contests: Sequence[Contest], on_test: bool) -> Chart | None:
    """Return the chart, or None if fewer than two settings were swept or it would be too large."""
    settings = _choose_settings(contests)
    if settings is None:
        return None

    errors_by_title: dict[str, dict[_Cell, float]] = {}
    for contest in contests:
        target_title = "" if settings.have_target else panel_title(contest, contests)
        for entry in contest.compared:
            cell = _cell_of(entry, settings)
            if cell is None:
                continue
            words = _other_words(entry.method, settings, cell)
            title = " ".join([target_title, *words] if target_title else words)
            errors_by_title.setdefault(title, {})[cell] = median_error(entry.arm, on_test)
    if not 0 < len(errors_by_title) <= _MOST_PANELS:
        return None

    panels = {title: _panel(errors, settings) for title, errors in errors_by_title.items()}
    caption = (
        f"Median {points_name(on_test)} error by {settings.of_columns} and {settings.of_rows}. "
        f"The least in each {'row' if settings.have_target else 'panel'} is lightest."
    )
    return Chart("heat-map", caption, panels)


def _choose_settings(contests: Sequence[Contest]) -> _Settings | None:
    """Return the first two swept settings. The target counts as the last."""
    entries = [entry for contest in contests for entry in contest.compared]
    swept = dict.fromkeys(key for entry in entries for key in entry.record.settings.sweep)
    keys = sorted(swept, key=lambda key: key == "target")
    return _Settings(*keys[:2]) if len(keys) >= 2 else None


def _cell_of(entry: Entry, settings: _Settings) -> _Cell | None:
    """Return an arm's cell by the values that it began with, or None if it is not of the sweep."""
    experiment = entry.record.settings
    is_fork = entry.arm.index >= len(experiment.arms)
    if is_fork or not all(key in experiment.sweep for key in settings):
        return None
    arm = experiment.arms[entry.arm.index]
    return _Cell(str(arm.value_of(settings.of_columns)), str(arm.value_of(settings.of_rows)))


def _other_words(method: str, settings: _Settings, cell: _Cell) -> list[str]:
    """Return the words of a method's name that do not come from the two settings.

    A sweep puts a value into the name either as `key=value` or as the value alone.
    """
    prefixes = tuple(f"{key}=" for key in settings)
    values = [value.lower() for value in cell]
    words = method.split(" ")
    return [word for word in words if not word.startswith(prefixes) and word.lower() not in values]


def _panel(errors: Mapping[_Cell, float], settings: _Settings) -> Draw:
    def draw(axes: Axes) -> None:
        columns = list(dict.fromkeys(cell.column for cell in errors))
        rows = list(dict.fromkeys(cell.row for cell in errors))
        grid = np.array(
            [[errors.get(_Cell(column, row), np.nan) for column in columns] for row in rows]
        )
        shades = _shades(grid, within_rows=settings.have_target)
        axes.pcolormesh(shades, cmap="Blues", vmin=-0.05, vmax=1.15, edgecolors="white")
        if len(columns) <= _MOST_COLUMNS_WITH_NUMBERS:
            _write_numbers(axes, grid, shades)

        axes.set_xticks(np.arange(len(columns)) + 0.5, columns)
        axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
        if sum(map(len, columns)) > _MOST_LEVEL_CHARACTERS:
            axes.tick_params("x", labelrotation=90)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.invert_yaxis()
        axes.set(xlabel=settings.of_columns, ylabel=settings.of_rows)

    return draw


def _shades(grid: Floats, within_rows: bool) -> Floats:
    """Scale the errors' logarithms to run from 0 to 1, over the whole grid or within each row."""
    logarithms = np.log(np.clip(grid, TINY_ERROR, HUGE_ERROR))
    axis = 1 if within_rows else None
    low = np.nanmin(logarithms, axis=axis, keepdims=True)
    high = np.nanmax(logarithms, axis=axis, keepdims=True)
    return np.asarray((logarithms - low) / np.maximum(high - low, _LEAST_RANGE))


def _write_numbers(axes: Axes, grid: Floats, shades: Floats) -> None:
    for (row, column), error in np.ndenumerate(grid):
        text = "" if np.isnan(error) else f"{error:.3g}"
        ink = "white" if shades[row, column] > _DARK_SHADE else "black"
        axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=ink, size="small")
