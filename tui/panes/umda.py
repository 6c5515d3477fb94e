from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from textual.strip import Strip

from mwm.core.arrays import Floats
from mwm.core.search.algorithms import search_of
from mwm.core.search.settings import Trait
from mwm.tui.panes.pane import Pane, Picture, Run, bar, fitted, line
from mwm.tui.scene import Scene
from mwm.tui.text import number

if TYPE_CHECKING:
    from mwm.core.experiment.snapshot import ArmSnapshot
    from mwm.core.problems.problem import Problem
    from mwm.core.search.interface import Gene
    from mwm.core.search.settings import ArmSettings

MOST_ROWS = 200
_MODES = {"observe": "observing", "guide": "guiding", "alone": "sampling"}


@lru_cache(16)
def _genes(settings: ArmSettings, problem: Problem, numbers: int) -> list[Gene]:
    return search_of(settings).genes(settings, problem, numbers)


def _read(scene: Scene, arm: ArmSnapshot) -> tuple[list[Gene], Floats]:
    """The genes, and `[gene, choice]` with 0 for a choice that a gene lacks."""
    genes = _genes(arm.settings, scene.problem(arm), 0 if arm.umda is None else arm.umda.size)
    return genes, np.reshape(arm.umda, (len(genes), -1)).astype(float)  # type: ignore[arg-type]


def _signed_bar(share: float, width: int) -> str:
    """Left of a centre rule for a share below 0, and right of it for one above."""
    half = (width - 1) // 2
    whole, part = divmod(round(max(-share, 0) * half * 2), 2)
    return (("▐" * part + "█" * whole).rjust(half) + "│" + bar(share, half)).ljust(width)


def _label(gene: Gene, choice: int) -> str:
    name = gene.name.replace("function", "op").replace("input ", "in")
    return f"{name} ← {gene.choices[choice]}" if name else gene.choices[choice]


def _bars(scene: Scene, width: int) -> tuple[list[Strip], list[Strip], str]:
    """A row for each choice, the most favoured first, and a column for each arm that has them."""
    arm, faint = scene.arm, scene.palette.faint
    (genes, rows), shown = _read(scene, arm), scene.candidate(arm)
    used = search_of(arm.settings).choices(
        arm.settings, scene.problem(arm), shown.genome, shown.gamma
    )
    sizes = np.array([len(gene.choices) for gene in genes])[:, None]
    leads = np.where(
        (np.arange(rows.shape[1]) < sizes) & (sizes > 1), rows - 1 / sizes, -np.inf
    ).ravel()
    best = np.flatnonzero(
        leads >= np.partition(leads, -(count := min(MOST_ROWS, len(leads))))[-count]
    )
    best = best[np.argsort(-leads[best], kind="stable")][:count]
    places = np.unravel_index(best[np.isfinite(leads[best])], rows.shape)
    labels = [
        (("● " if used.get(gene) == choice else "  ") if used else "") + _label(genes[gene], choice)
        for gene, choice in zip(*(each.tolist() for each in places), strict=True)
    ]
    label, evens = min(max(map(len, labels)) + 1, width // 2), 1 / sizes[places[0], 0]
    others = [
        each
        for each in scene.arms_that_fit((width - label) // (11 + 5 * (len(genes) > 1)))
        if each.has(Trait.UMDA)
    ]
    columns = [
        (each, own[places]) for each in others if (own := _read(scene, each)[1]).shape == rows.shape
    ]
    room = max((width - label) // len(columns) - 6, 1)
    top = min(max(2 * evens.max(), *(own.max() for _, own in columns)), 1)
    reach = max(1e-9, *(np.abs(own - evens).max() for _, own in columns))
    deviation, lines = scene.view.umda_view == "deviation", []
    for row, (text, even) in enumerate(zip(labels, evens.tolist(), strict=True)):
        runs: list[Run] = [(fitted(text, label), "")]
        for each, own in columns:
            colour, level = scene.colour(each), min(int(even / top * room), room - 1)
            if deviation:
                runs += [(_signed_bar((own[row] - even) / reach, room), colour)]
            else:
                drawn = bar(own[row] / top, room)
                rules = {" ": ("┊", faint), "█": ("┊", f"reverse {colour}")}
                rule = rules.get(drawn[level], (drawn[level], colour))
                runs += [(drawn[:level], colour), rule, (drawn[level + 1 :], colour)]
            runs += [(f"{own[row] * 100:4.1f}% "[:6], faint)]
        lines.append(line(*runs))
    names = [
        (fitted(each.settings.name, room + 6), f"bold {scene.colour(each)}") for each, _ in columns
    ]
    scale = f"│ uniform, bars to ±{number(reach * 100, 2)}%" if deviation else "┊ uniform"
    scale += f" {evens[0]:.1%}" * (len(genes) == 1 and not deviation)
    bits = -float(np.sum(rows * np.log2(np.maximum(rows, 1e-300))))
    scale += f" · entropy {bits:.2f} of {np.log2(sizes).sum():.2f} bits" * (width > 60)
    key = fitted("● in use" if used else "", label), faint
    return [line(key, *names)], lines, scale


class UmdaPane(Pane):
    key, heading = "umda", "UMDA"
    needs, otherwise = Trait.UMDA, "This algorithm has no UMDA."
    explanation = (
        "How often the fitter programs use each instruction, or each choice of each Cartesian "
        "gene, as a mean over the runs. While it observes it changes nothing; u lets it guide new "
        "programs. The choices furthest above uniform come first, and ● marks those that the "
        "shown program makes. d shows the deviation from uniform, and ( ) change the learning rate."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        now = scene.arm.settings if scene.is_past else scene.frame.arms[scene.arm.index]
        head, lines, scale = _bars(scene, width)
        mode, rate = _MODES[getattr(now, "umda", "observe")], getattr(now, "umda_rate", 0.0)
        return Picture(f"{self.heading} · {mode} · rate {number(rate)}", lines, head, scale)
