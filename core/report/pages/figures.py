"""What a panel of a chart can show."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes

from mwm.core.arrays import Array, Floats
from mwm.core.experiment.commands import Event
from mwm.core.experiment.snapshot import improving
from mwm.core.report.pages.chart import COLOURS, MOST_BANDS, Draw, labelled, logarithmic, look
from mwm.core.search.results import Candidate


def curves(
    series: Mapping[str, Array],
    statistic: str,
    label: str,
    events: Sequence[Event] = (),
    solved_below: float = 0.0,
    by_evaluations: bool = False,
    order: Sequence[str] = (),
    log: bool = True,
) -> Draw:
    """`statistic` is median (with the middle half), mean, solved or improving.

    `order` has the names of all panels, so that each keeps its colour.
    """

    def draw(axes: Axes) -> None:
        numbers = {name: number for number, name in enumerate(order or series)}
        for name, points in series.items():
            x = points["evaluations"] / points["runs"] if by_evaluations else points["generation"]
            own = look(numbers[name])
            if statistic == "improving":
                shares, smooth = improving(points)
                axes.plot(x[1:], smooth, label=labelled(name), **own)
                axes.plot(x[1:], shares, ".", color=own["color"], alpha=0.4, markersize=3)
                continue
            y = points["solved"] / points["runs"] if statistic == "solved" else points[statistic]
            marker = "o" if x[0] == x[-1] else ""
            axes.plot(x, y, label=labelled(name), linewidth=1.3, marker=marker, **own)
            if statistic == "median" and len(series) <= MOST_BANDS:
                band = points["lower"], np.minimum(points["upper"], 1e100)
                axes.fill_between(x, *band, color=own["color"], alpha=0.18, linewidth=0)
        if solved_below:
            axes.axhline(solved_below, color="grey", linestyle="--", linewidth=0.8)
        for generation in () if by_evaluations else {event.since for event in events}:
            axes.axvline(generation, color="grey", linestyle=":", linewidth=0.8)
        if statistic not in ("median", "mean"):
            axes.set_ylim(-0.02, 1.02)
        elif log:
            logarithmic(axes)
        else:
            axes.set_ylim(0, None)
        axes.locator_params(axis="x", integer=True, nbins=5)
        axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
        axes.set(xlabel="Evaluations per run" if by_evaluations else "Generation", ylabel=label)

    return draw


def _scale(samples: Sequence[Floats]) -> tuple[float, float]:
    """A range that has the usual runs of every arm. Exact ones and spikes may lie beyond it."""
    every = np.concatenate(samples)
    if not len(every := every[(every > 0) & (every < 1e300)]):
        return 0.1, 10.0
    quartiles = np.array([np.quantile(each, 0.25, method="lower") for each in samples])
    usual = np.quantile(every, 0.5, method="lower")
    quartiles = np.r_[quartiles[(quartiles > 1e-9 * usual) & (quartiles < 1e9 * usual)], usual]
    inside = every[(every > quartiles.min() / 30) & (every < 100 * quartiles.max())]
    room = max(inside.max() / inside.min(), 1.5) ** 0.1
    return inside.min() / room, inside.max() * room


def final_errors(samples: Mapping[str, Floats], label: str, order: Sequence[str]) -> Draw:
    """A box for each arm, and its runs. One that is far off the scale is a triangle on its edge."""

    def draw(axes: Axes) -> None:
        floor, top = _scale(list(samples.values()))
        for place, (name, errors) in enumerate(samples.items()):
            colour, shown = look(order.index(name))["color"], np.clip(errors, floor, top)
            levels = np.quantile(np.minimum(errors, 1e300), [0.05, 0.25, 0.5, 0.75, 0.95])
            parts = zip(
                ("whislo", "q1", "med", "q3", "whishi"),
                levels.clip(floor / 9, top * 9),
                strict=True,
            )
            axes.bxp(
                [dict(parts)],
                positions=[place],
                widths=0.6,
                showfliers=False,
                patch_artist=True,
                boxprops={"facecolor": (colour, 0.35), "edgecolor": colour},
                whiskerprops={"color": colour},
                capprops={"color": colour},
                medianprops={"color": "black"},
                label=labelled(name) if len(order) <= len(COLOURS) else None,
            )
            shown, errors = shown[:200], errors[:200]
            x = place + 0.4 * (np.arange(len(shown)) * 0.618 % 1 - 0.5)
            for marker, some in (
                (".", shown == errors),
                ("^", errors > top),
                ("v", errors < floor),
            ):
                axes.plot(
                    x[some],
                    shown[some],
                    marker,
                    color=colour,
                    markersize=3,
                    clip_on=False,
                    in_layout=False,
                )
        logarithmic(axes, (floor, top))
        axes.set_xticks(range(len(samples)), list(samples))
        if sum(map(len, samples)) > 24:
            axes.tick_params("x", labelrotation=90, labelbottom=len(order) > len(COLOURS))
        axes.set_ylabel(label)

    return draw


def heat_map(
    cells: Mapping[tuple[str, str], float], x: str, y: str, rows_apart: bool = False
) -> Draw:
    """`cells[row, column]` is an error. The least is lightest: of all, or in each row."""

    def draw(axes: Axes) -> None:
        rows, columns = (list(dict.fromkeys(key[n] for key in cells)) for n in (0, 1))
        values = np.array([[cells.get((r, c), np.nan) for c in columns] for r in rows])
        logs, axis = np.log(np.clip(values, 1e-300, 1e300)), 1 if rows_apart else None
        low, high = (each(logs, axis=axis, keepdims=True) for each in (np.nanmin, np.nanmax))
        shades = (logs - low) / np.maximum(high - low, 1e-9)
        axes.pcolormesh(shades, cmap="Blues", vmin=-0.05, vmax=1.15, edgecolors="white")
        for (row, column), value in np.ndenumerate(values) if len(columns) <= 12 else ():
            ink = "white" if shades[row, column] > 0.6 else "black"
            text = f"{value:.3g}".replace("nan", "")
            axes.text(
                column + 0.5, row + 0.5, text, ha="center", va="center", color=ink, size="small"
            )
        axes.set_xticks(np.arange(len(columns)) + 0.5, columns)
        axes.set_yticks(np.arange(len(rows)) + 0.5, rows)
        if sum(map(len, columns)) > 40:
            axes.tick_params("x", labelrotation=90)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.invert_yaxis()
        axes.set(xlabel=x, ylabel=y)

    return draw


def mean_ranks(ranks: Mapping[str, float], critical: float) -> Draw:
    """Two methods differ if their bars, each as long as the critical difference, do not overlap."""

    def draw(axes: Axes) -> None:
        names = sorted(ranks, key=lambda name: -ranks[name])
        for place, name in enumerate(names):
            colour = look(list(ranks).index(name))["color"]
            axes.errorbar(
                ranks[name], place, xerr=critical / 2 or None, fmt="o", color=colour, capsize=3
            )
        axes.set_yticks(range(len(names)), names)
        axes.update_datalim([(1, 0), (len(names), 0)])
        axes.autoscale()
        axes.set(xlabel="Mean rank (1 is best)", ylim=(-0.6, len(names) - 0.4))

    return draw


def boxes(
    groups: Mapping[str, Mapping[str, Floats]], x: str, y: str, top: float | None = None
) -> Draw:
    """`groups[colour][place]` is a sample. Outliers above `top` are cut off."""

    def draw(axes: Axes) -> None:
        width = 0.8 / len(groups)
        for number, (name, samples) in enumerate(groups.items()):
            colour = COLOURS[number % len(COLOURS)]
            axes.boxplot(
                [values[np.isfinite(values)] for values in samples.values()],
                positions=np.arange(len(samples)) + (number + 0.5) * width - 0.4,
                widths=0.85 * width,
                patch_artist=True,
                boxprops={"facecolor": colour, "alpha": 0.6},
                medianprops={"color": "black"},
                flierprops={"marker": ".", "markersize": 2, "alpha": 0.4, "rasterized": True},
                label=labelled(name),
            )
        places = list(next(iter(groups.values())))
        crowded = sum(map(len, places)) > 60
        axes.set_xticks(
            range(len(places)), places, rotation=30 * crowded, ha="right" if crowded else "center"
        )
        axes.set(xlabel=x, ylabel=y, ylim=(0, top))

    return draw


def lines(groups: Mapping[str, Mapping[str, float]], x: str, y: str) -> Draw:
    def draw(axes: Axes) -> None:
        for name, values in groups.items():
            axes.plot(list(values), list(values.values()), "o-", markersize=4, label=labelled(name))
        axes.set(xlabel=x, ylabel=y)

    return draw


def front(candidates: Sequence[Candidate], chosen: Candidate, label: str) -> Draw:
    def draw(axes: Axes) -> None:
        sizes = [each.size for each in candidates]
        axes.plot(
            sizes, [each.error for each in candidates], ".-", label=labelled("best of each size")
        )
        axes.axvline(
            chosen.size, color="grey", linestyle="--", linewidth=0.8, label=labelled("recommended")
        )
        logarithmic(axes)
        axes.set(xlabel="Operations", ylabel=label)

    return draw
