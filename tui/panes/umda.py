from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from textual.strip import Strip

from mwm.core.arrays import Floats
from mwm.core.search.algorithms import search_of
from mwm.core.search.interface import Trait
from mwm.tui.panes.pane import Pane, Picture, Run, bar, fitted, line
from mwm.tui.text import number
from mwm.tui.view import Scene

if TYPE_CHECKING:
    from mwm.core.experiment.snapshot import ArmSnapshot
    from mwm.core.search.interface import Gene

_LEVELS = "▁▂▃▄▅▆▇"
_MODES = {"observe": "observing", "guide": "guiding", "alone": "sampling"}


def _read(scene: Scene, arm: ArmSnapshot) -> tuple[list[Gene], list[Floats]]:
    genes = search_of(arm.settings).genes(arm.settings, scene.problem(arm))
    rows = np.reshape(arm.umda, (len(genes), -1)).astype(float)  # type: ignore[arg-type]
    return genes, [row[: len(gene.choices)] for gene, row in zip(genes, rows, strict=True)]


def _entropy(rows: list[Floats]) -> str:
    bits = -sum(float(np.sum(row * np.log2(np.maximum(row, 1e-300)))) for row in rows)
    return f"entropy {bits:.2f} of {sum(np.log2(len(row)) for row in rows):.2f} bits"


def _signed_bar(share: float, width: int) -> str:
    """Left of a centre rule for a share below 0, and right of it for one above."""
    half = (width - 1) // 2
    whole, part = divmod(round(max(-share, 0) * half * 2), 2)
    return (("▐" * part + "█" * whole).rjust(half) + "│" + bar(share, half)).ljust(width)


def _instructions(scene: Scene, width: int) -> tuple[list[Strip], list[Strip], str]:
    """One distribution: a row for each instruction, and a column for each arm."""
    (gene,), (own,) = _read(scene, scene.arm)
    label, faint = max(map(len, gene.choices)) + 1, scene.palette.faint
    arms = [arm for arm in scene.around((width - label) // 11) if arm.has(Trait.UMDA)]
    columns = [
        (arm, rows[0])
        for arm in arms
        if len(rows := _read(scene, arm)[1]) == 1 and len(rows[0]) == len(own)
    ]
    each, even = (width - label) // len(columns) - 6, 1 / len(own)
    top = max(2 * even, *(row.max() for _, row in columns))
    reach = max(1e-9, *(np.abs(row - even).max() for _, row in columns))
    deviation, level = scene.view.umda_view == "deviation", min(int(even / top * each), each - 1)
    lines = []
    for choice in np.argsort(-own, kind="stable"):
        runs: list[Run] = [(gene.choices[choice].ljust(label), "")]
        for arm, row in columns:
            if deviation:
                runs += [(_signed_bar((row[choice] - even) / reach, each), scene.colour(arm))]
            else:
                drawn, colour = bar(row[choice] / top, each), scene.colour(arm)
                rule = (
                    ("┊", faint)
                    if drawn[level] == " "
                    else ("┊", f"reverse {colour}")
                    if drawn[level] == "█"
                    else (drawn[level], colour)
                )
                runs += [(drawn[:level], colour), rule, (drawn[level + 1 :], colour)]
            runs += [(f"{row[choice] * 100:4.1f}% "[:6], faint)]
        lines.append(line(*runs))
    names = [
        (fitted(arm.settings.name, each + 6), f"bold {scene.colour(arm)}") for arm, _ in columns
    ]
    scale = (
        f"│ uniform, bars to ±{number(reach * 100, 2)}%" if deviation else f"┊ uniform {even:.1%}"
    )
    return (
        [line((" " * label, ""), *names)],
        lines,
        f"{scale} · {_entropy([own])}" if width > 56 else scale,
    )


def _genes(scene: Scene, width: int) -> tuple[list[Strip], list[Strip], str]:
    """Many distributions: for each gene a small bar for each choice, with its label beneath."""
    arm, palette, colour = scene.arm, scene.palette, scene.colour(scene.arm)
    (genes, rows), shown = _read(scene, arm), scene.candidate(arm)
    active = search_of(arm.settings).choices(
        arm.settings, scene.problem(arm), shown.genome, shown.gamma
    )
    deviation = scene.view.umda_view == "deviation"
    heights = [row - 1 / len(row) for row in rows] if deviation else rows
    reach = max(1e-9, *(np.abs(row).max() for row in heights))
    cell = min(max(len(label) for gene in genes for label in gene.choices[:-1]), 4) + 1
    lines: list[Strip] = []
    blocks = []
    for index, (gene, row) in enumerate(zip(genes[:600], heights, strict=False)):
        shares = (row / reach + 1) / 2 if deviation else row / reach
        name = ("● " if index in active else "  ") + gene.name.replace("function", "f").replace(
            "input ", "in"
        )
        indent = len(name) + 1
        style = colour if index in active else palette.tint(colour, 0.55)
        for first in range(0, len(row), per_line := max((width - indent) // cell, 1)):
            some = range(first, min(first + per_line, len(row)))
            bars = "".join(
                (_LEVELS[min(int(shares[c] * 7), 6)] * (cell - 1)).ljust(cell) for c in some
            )
            labels: list[Run] = [
                run
                for c in some
                for run in (
                    (
                        gene.choices[c][: cell - 1].ljust(cell - 1),
                        f"reverse {colour}" if active.get(index) == c else palette.faint,
                    ),
                    (" ", ""),
                )
            ]
            title = (
                fitted(name if first == 0 else "", indent),
                "bold" if index in active else palette.faint,
            )
            blocks.append((line(title, (bars, style)), line((" " * indent, ""), *labels)))
    used = width
    for block in blocks:  # as many to a row as fit
        if used + block[0].cell_length > width:
            lines, used = [*lines, line(), line()], 0
        lines[-2:] = [Strip.join(pair) for pair in zip(lines[-2:], block, strict=True)]
        used += block[0].cell_length
    scale = f"▁ to ▇ is uniform ±{number(reach * 100, 2)}%" if deviation else f"▇ is {reach:.0%}"
    entropy = _entropy(rows) if width > 48 else _entropy(rows).partition(" of")[0] + " bits"
    return (
        [line((arm.settings.name, f"bold {colour}"), (f" {entropy}", palette.faint))],
        lines,
        f"● active · {scale}",
    )


class UmdaPane(Pane):
    key, heading = "umda", "UMDA"
    needs, otherwise = Trait.UMDA, "This algorithm has no UMDA."
    explanation = (
        "How often the fitter programs use each instruction, or each choice of each Cartesian "
        "gene, as a mean over the runs. While it observes it changes nothing; u lets it guide new "
        "programs. ● marks the genes that are active in the shown program, with their choices "
        "highlighted. d shows the deviation from uniform, and ( ) change the learning rate."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        frame = scene.frame
        now = (
            frame.arms[scene.arm.index]
            if frame.snapshot.generation == frame.newest
            else scene.arm.settings
        )
        single = len(_read(scene, scene.arm)[0]) == 1
        head, lines, scale = (_instructions if single else _genes)(scene, width)
        mode, rate = _MODES[getattr(now, "umda", "observe")], getattr(now, "umda_rate", 0.0)
        return Picture(f"{self.heading} · {mode} · rate {number(rate)}", lines, head, scale)
