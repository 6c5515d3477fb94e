import math

import numpy as np
from textual.strip import Strip

from mwm.tui.panes.chart import Plot, Trace, draw
from mwm.tui.panes.pane import Picture, Run, fitted, line
from mwm.tui.panes.population import ObservingPane
from mwm.tui.panes.timeline import percent
from mwm.tui.scene import Scene
from mwm.tui.text import number

# A change of the error by less than this share is small.
SMALL = 0.1


def _share(value: float) -> str:
    return f"{max(value, 0.001):.1%}" if 1e-12 < value < 0.0095 else f"{value:.0%}"


def _change(value: float) -> str:
    if math.isnan(value):
        return "–"
    if value >= 1:
        return f"×{number(1 + value, 2 if value < 1e4 else 1)}"
    return f"{100 * value:+.{0 if abs(value) > 0.095 else 1}f}%" if abs(value) > 5e-4 else "≈0"


def _sizes(scene: Scene, width: int, height: int) -> list[Strip]:
    plot = Plot((0.01, 10_000), (0, 1), log_x=True, y_label=percent)
    x = np.geomspace(*plot.x_range, 2 * width)
    for arm in sorted(scene.arms, key=lambda arm: arm is scene.arm):
        if (found := scene.population(arm)) and (every := found.operators.values()):
            changes = np.sort(np.abs(np.concatenate([each.changes for each in every])))
            shares = np.searchsorted(changes, x / 100) / sum(each.offspring for each in every)
            plot.traces.append(Trace(x, shares, scene.colour(arm), name=arm.settings.name))
    return draw(plot, width, height, scene.palette, scene.view.braille)


class OperatorsPane(ObservingPane):
    key, heading = "operators", "Operators"
    observes = "every"
    explanation = (
        "Each operator's last offspring, about 10,000 in all, against their parents: the shares "
        "that are better, equal and worse, and the median change of the error among the better "
        "and the worse. Small changes, ▒ in the bar, are under 10%. Soft assignment makes many of "
        "those, while a hard offspring is mostly equal to its parent or far worse."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        palette, lines = scene.palette, list[Strip]()
        arms = [(arm, found) for arm in scene.arms if (found := scene.population(arm))]
        names = min(max(len(arm.settings.name) for arm, _ in arms), max(width - 63, 6)) + 1
        room, bad = max(width - names - 54, 0), palette.arms[6]
        looks = [("█", palette.good), ("▒", palette.good), ("·", palette.faint), ("▒", bad)]
        looks.append(("█", palette.tint(bad, 0.6)))
        for arm, found in arms:
            lines += [line()] * (bool(lines) and height > 6 * len(arms))
            labels = {0: arm.settings.name, 1: f"#{found.run}"}
            for place, (name, each) in enumerate(found.operators.items()):
                counts = np.histogram(each.changes, [-np.inf, -SMALL, 0, SMALL, np.inf])[0]
                shares = np.insert(counts / each.offspring, 2, each.equal)
                cells = np.diff(np.rint(np.r_[0, shares.cumsum()] * room)).astype(int).tolist()
                drawn: list[Run] = [
                    (sign * n, ink) for (sign, ink), n in zip(looks, cells, strict=True)
                ]
                lines.append(
                    line(
                        (
                            fitted(labels.get(place, ""), names - 1),
                            f"{'bold' * (not place)} {scene.colour(arm)}",
                        ),
                        (f" {name:15}", ""),
                        *drawn,
                        (f"{_share(each.better):>7}", palette.good),
                        (f"{_share(each.equal):>6}", palette.faint),
                        (f"{_share(each.worse):>6}", bad),
                        (f"{_change(each.gain):>7}", palette.good),
                        (f"{_change(each.loss):>7}", bad),
                        (f"{_share(shares[1] + shares[3]):>6}", "bold"),
                    )
                )
        if (spare := height - len(lines) - 3) >= 7 and lines:
            text = "Share of offspring that change the error, but by less than so many percent:"
            lines += [
                line(),
                line((fitted(text, width), palette.faint)),
                *_sizes(scene, width, spare),
            ]
        titles = " " * (names + 15 + room) + " better equal worse   gain   loss small"
        found = scene.population(scene.arm)
        assert found
        return Picture(
            f"{self.heading} · offspring against their parents · up to gen {found.generation}",
            lines or [line(("The first generation has no offspring.", palette.faint))],
            [line((titles, palette.faint))],
            "█ by 10% or more  ▒ by less: small  · equal",
        )
