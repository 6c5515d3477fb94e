"""Figures for reports and papers."""

import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mwm.core.arrays import Array, Floats
from mwm.core.experiment.commands import Event
from mwm.core.experiment.snapshot import improving
from mwm.core.problems.problem import SHOWN_ROWS
from mwm.core.result.model import Model
from mwm.core.search.interface import Candidate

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


class Chart(NamedTuple):
    name: str
    caption: str
    draw: Draw

    def render(self, kind: str) -> bytes:
        """The same for everyone, whatever their matplotlibrc says."""
        with style.context(["default", _STYLE]), np.errstate(all="ignore"):
            figure = Figure(figsize=(7, 3.8), layout="constrained")
            self.draw(figure.add_subplot())
            figure.savefig(buffer := io.BytesIO(), format=kind, dpi=150)
        return buffer.getvalue()


def _finish(axes: Axes, x: str, y: str, names: Sequence[str] = ()) -> None:
    axes.set(xlabel=x, ylabel=y)
    if len(names) > 1:  # given apart, since a label that starts with _ would be hidden
        axes.legend(
            axes.get_legend_handles_labels()[0], names, loc="upper left", bbox_to_anchor=(1, 1)
        )


def _logarithmic(axes: Axes) -> None:
    drawn = [line for line in axes.lines if line.get_transform() != axes.get_xaxis_transform()]
    values = np.concatenate([np.ravel(line.get_ydata()) for line in drawn])
    values = values[np.isfinite(values)]
    if not (values > 0).any():
        return
    axes.set_yscale("log", nonpositive="clip")
    # Exact solutions have only rounding errors, which would squeeze all else into a line.
    floor = values[values > 1e-10 * values.max()].min() / 10
    axes.set_ylim(max(axes.get_ylim()[0], floor), None)
    if axes.get_ylim()[0] == floor:
        axes.set_ylim(floor, min(axes.get_ylim()[1], 4 * values.max()))
    plain = mpl.ticker.FuncFormatter(lambda value, _: f"{value:g}")
    low, high = axes.get_ylim()
    axes.yaxis.set_major_formatter(plain)
    axes.yaxis.set_minor_formatter(mpl.ticker.NullFormatter())
    if high < 200 * low:
        axes.yaxis.set_major_locator(
            mpl.ticker.LogLocator(subs=(1, 2, 5) if high > 4 * low else "all")
        )


def curves(
    series: Mapping[str, Array],
    statistic: str,
    label: str,
    events: Sequence[Event] = (),
    solved_below: float = 0.0,
    by_evaluations: bool = False,
) -> Draw:
    """`statistic` is median (with the middle half), mean, solved or improving."""

    def draw(axes: Axes) -> None:
        for points in series.values():
            x = points["evaluations"] / points["runs"] if by_evaluations else points["generation"]
            if statistic == "improving":
                shares, smooth = improving(points)
                (line,) = axes.plot(x[1:], smooth, label="arm")
                axes.plot(x[1:], shares, ".", color=line.get_color(), alpha=0.4, markersize=4)
                continue
            y = points["solved"] / points["runs"] if statistic == "solved" else points[statistic]
            (line,) = axes.plot(x, y, label="arm")
            if statistic == "median":
                axes.fill_between(
                    x,
                    points["lower"],
                    points["upper"],
                    color=line.get_color(),
                    alpha=0.2,
                    linewidth=0,
                )
        if solved_below:
            axes.axhline(solved_below, color="grey", linestyle="--", linewidth=0.8)
        for generation in () if by_evaluations else {event.generation for event in events}:
            axes.axvline(generation, color="grey", linestyle=":", linewidth=0.8)
        if statistic in ("median", "mean"):
            _logarithmic(axes)
        else:
            axes.set_ylim(-0.02, 1.02)
        axes.locator_params(axis="x", integer=True)
        _finish(
            axes, "Evaluations per run" if by_evaluations else "Generation", label, list(series)
        )

    return draw


def boxes(
    groups: Mapping[str, Mapping[str, Floats]], x: str, y: str, top: float | None = None
) -> Draw:
    """`groups[colour][place]` is a sample. Outliers above `top` are cut off."""

    def draw(axes: Axes) -> None:
        width = 0.8 / len(groups)
        for number, samples in enumerate(groups.values()):
            colour = COLOURS[number % len(COLOURS)]
            axes.boxplot(
                [values[np.isfinite(values)] for values in samples.values()],
                positions=np.arange(len(samples)) + (number + 0.5) * width - 0.4,
                widths=0.85 * width,
                patch_artist=True,
                boxprops={"facecolor": colour, "alpha": 0.6},
                medianprops={"color": "black"},
                flierprops={"marker": ".", "markersize": 2, "alpha": 0.4, "rasterized": True},
                label="group",
            )
        places = list(next(iter(groups.values())))
        crowded = sum(map(len, places)) > 60
        axes.set_xticks(
            range(len(places)), places, rotation=30 * crowded, ha="right" if crowded else "center"
        )
        axes.set_ylim(0, top)
        _finish(axes, x, y, list(groups))

    return draw


def lines(groups: Mapping[str, Mapping[str, float]], x: str, y: str) -> Draw:
    def draw(axes: Axes) -> None:
        for values in groups.values():
            axes.plot(list(values), list(values.values()), "o-", markersize=4, label="group")
        _finish(axes, x, y, list(groups))

    return draw


def agreement(model: Model) -> Draw:
    def draw(axes: Axes) -> None:
        problem = model.rows.thinned(SHOWN_ROWS)
        if len(problem.variables) == 1:
            x = np.linspace(problem.inputs.min(), problem.inputs.max(), 400)
            axes.plot(problem.inputs[0], problem.targets, ".", label="data")
            axes.set_ylim(axes.get_ylim())
            axes.plot(x, model.predict(x), label="program")
            _finish(axes, problem.variables[0], problem.target, ["target", "program"])
        else:
            axes.plot(problem.targets, model.program.predict(problem.inputs), ".", markersize=3)
            ends = [problem.targets.min(), problem.targets.max()]
            axes.plot(ends, ends, color="grey", linewidth=0.8)
            _finish(axes, f"Actual {problem.target}", "Predicted")

    return draw


def front(candidates: Sequence[Candidate], chosen: Candidate, label: str) -> Draw:
    def draw(axes: Axes) -> None:
        sizes = [each.size for each in candidates]
        axes.plot(sizes, [each.error for each in candidates], ".-", label="training")
        axes.axvline(chosen.size, color="grey", linestyle="--", linewidth=0.8, label="chosen")
        _logarithmic(axes)
        _finish(axes, "Operations", label, ["best of each size", "recommended"])

    return draw
