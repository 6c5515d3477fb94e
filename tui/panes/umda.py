"""The UMDA pane shows which choices the fitter programs of an arm favour.

A UMDA (univariate marginal distribution algorithm) learns a probability for each choice of each
gene. A linear program has one gene, whose choices are the instructions. A Cartesian program has a
gene for each function and each input of a node. A choice's lead is how far its probability is above
uniform, which is 1 over the number of its gene's choices.

The pane is a table of bars, with a row for each choice and a column for each arm.
"""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from textual.strip import Strip

from mwm.core.arrays import Array, Floats
from mwm.core.search.algorithms import search_of
from mwm.core.search.settings import Trait
from mwm.tui.panes.bars import bar, signed_bar
from mwm.tui.panes.charts.axes import TINY
from mwm.tui.panes.pane import Pane, Picture, Span, line, pad_or_cut
from mwm.tui.scene import Scene
from mwm.tui.text import number

if TYPE_CHECKING:
    from mwm.core.experiment.snapshot import ArmSnapshot
    from mwm.core.problems.problem import Problem
    from mwm.core.search.interface import Gene
    from mwm.core.search.settings import ArmSettings

# These are the words for the values of the setting `umda`.
_MODE_WORDS = {"observe": "observing", "guide": "guiding", "alone": "sampling"}
# At most this many choices get a row.
_MOST_ROWS = 200
# An arm's column is at least this wide, and ends in a percentage.
_COLUMN_WIDTH_FOR_ONE_GENE = 11
_COLUMN_WIDTH_FOR_SEVERAL_GENES = 16
_PERCENTAGE_WIDTH = 6
_LEAST_WIDTH_FOR_ENTROPY = 61
# A full bar stands for at least this lead, so that a uniform UMDA causes no division by 0.
_LEAST_FULL_LEAD = 1e-9


class UmdaPane(Pane):
    """It lists the selected arm's favourite choices, and gives the other arms' bars beside them."""

    key = "umda"
    heading = "UMDA"
    explanation = (
        "How often the fitter programs use each instruction, or each choice of each Cartesian "
        "gene, as a mean over the runs. While it observes it changes nothing; u lets it guide new "
        "programs. The choices furthest above uniform come first, and ● marks those that the "
        "shown program makes. d shows the deviation from uniform, and ( ) change the learning rate."
    )
    needs = Trait.UMDA
    why_not_applicable = "This algorithm has no UMDA."

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        # In the present, the title shows a change of settings before that has taken effect.
        settings = scene.arm.settings if scene.is_past else scene.frame.arms[scene.arm.index]
        mode = _MODE_WORDS[getattr(settings, "umda", "observe")]
        rate = getattr(settings, "umda_rate", 0.0)

        umda = _umda_of(scene, scene.arm)
        table = _Table(scene, umda, width)
        subtitle = table.describe_scale()
        if width >= _LEAST_WIDTH_FOR_ENTROPY:
            subtitle += f" · {_describe_entropy(umda)}"
        return Picture(
            title=f"{self.heading} · {mode} · rate {number(rate)}",
            lines=table.lines(),
            head=[table.titles()],
            subtitle=subtitle,
        )


class _Umda(NamedTuple):
    """This is what one arm's UMDA has learnt."""

    genes: list[Gene]
    probabilities: Floats  # by gene and choice, with 0 for a choice that a gene lacks

    def choice_counts(self) -> Array:
        return np.array([len(gene.choices) for gene in self.genes])


class _Choices(NamedTuple):
    """These indices name some choices, and so can index a UMDA's probabilities."""

    genes: Array
    choices: Array


class _Column(NamedTuple):
    arm: ArmSnapshot
    probabilities: Floats  # one for each row of the table


@lru_cache(16)
def _genes(settings: ArmSettings, problem: Problem, probability_count: int) -> list[Gene]:
    return search_of(settings).genes(settings, problem, probability_count)


def _umda_of(scene: Scene, arm: ArmSnapshot) -> _Umda:
    probabilities = np.array([] if arm.umda is None else arm.umda, float)
    genes = _genes(arm.settings, scene.problem(arm), probabilities.size)
    return _Umda(genes, probabilities.reshape(len(genes), -1))


def _favourite_choices(umda: _Umda) -> _Choices:
    """Return the choices with the greatest leads, in order. A gene's only choice is left out."""
    counts = umda.choice_counts()[:, np.newaxis]
    _, most_choices = umda.probabilities.shape
    is_choice = (np.arange(most_choices) < counts) & (counts > 1)
    leads = np.where(is_choice, umda.probabilities - 1 / counts, -np.inf).ravel()

    # There can be very many choices, so only those that may get a row are sorted.
    rows = min(_MOST_ROWS, len(leads))
    least_lead = np.partition(leads, -rows)[-rows]
    contenders = np.flatnonzero(leads >= least_lead)
    favourites = contenders[np.argsort(-leads[contenders], kind="stable")][:rows]
    favourites = favourites[np.isfinite(leads[favourites])]
    genes, choices = np.unravel_index(favourites, umda.probabilities.shape)
    return _Choices(genes, choices)


def _choices_in_use(scene: Scene) -> dict[int, int]:
    """Return the choice that the shown program makes for each gene, if its search can tell."""
    arm = scene.arm
    shown = scene.candidate(arm)
    search = search_of(arm.settings)
    return search.choices(arm.settings, scene.problem(arm), shown.genome, shown.gamma)


def _row_labels(umda: _Umda, rows: _Choices, in_use: dict[int, int]) -> list[str]:
    labels = []
    for gene_index, choice in zip(rows.genes.tolist(), rows.choices.tolist(), strict=True):
        gene = umda.genes[gene_index]
        label = gene.choices[choice]
        if gene.name:
            short_name = gene.name.replace("function", "op").replace("input ", "in")
            label = f"{short_name} ← {label}"
        if in_use:
            mark = "●" if in_use.get(gene_index) == choice else " "
            label = f"{mark} {label}"
        labels.append(label)
    return labels


def _columns(scene: Scene, umda: _Umda, rows: _Choices, width: int) -> list[_Column]:
    """Return a column for each arm with room, if its UMDA is shaped like the selected arm's."""
    has_one_gene = len(umda.genes) == 1
    least_width = _COLUMN_WIDTH_FOR_ONE_GENE if has_one_gene else _COLUMN_WIDTH_FOR_SEVERAL_GENES
    columns = []
    for arm in scene.neighbouring_arms(width // least_width):
        if arm.has(Trait.UMDA):
            probabilities = _umda_of(scene, arm).probabilities
            if probabilities.shape == umda.probabilities.shape:
                columns.append(_Column(arm, probabilities[rows.genes, rows.choices]))
    return columns


def _describe_entropy(umda: _Umda) -> str:
    """Give the UMDA's entropy, and the greatest that it can have, which is when it is uniform."""
    probabilities = umda.probabilities
    bits = -float(np.sum(probabilities * np.log2(np.maximum(probabilities, TINY))))
    most_bits = np.log2(umda.choice_counts()).sum()
    return f"entropy {bits:.2f} of {most_bits:.2f} bits"


class _Table:
    """The table's bars share one scale. The view says whether they show probabilities or leads."""

    def __init__(self, scene: Scene, umda: _Umda, width: int) -> None:
        self.scene = scene
        self.shows_leads = scene.view.umda_view == "deviation"
        self.has_one_gene = len(umda.genes) == 1
        rows = _favourite_choices(umda)
        self.uniform = 1 / umda.choice_counts()[rows.genes]  # one probability for each row
        self.in_use = _choices_in_use(scene)
        self.labels = _row_labels(umda, rows, self.in_use)

        self.label_width = min(max(map(len, self.labels)) + 1, width // 2)
        columns_width = width - self.label_width
        self.columns = _columns(scene, umda, rows, columns_width)
        self.bar_width = max(columns_width // len(self.columns) - _PERCENTAGE_WIDTH, 1)

        # A full bar stands for this probability or this lead. The probability is at least twice
        # uniform, up to 1, so that the rule at uniform lies in the bar's first half.
        probabilities = np.array([column.probabilities for column in self.columns])
        self.full_probability = min(max(2 * self.uniform.max(), probabilities.max()), 1)
        self.full_lead = max(_LEAST_FULL_LEAD, np.abs(probabilities - self.uniform).max())

    def titles(self) -> Strip:
        legend = "● in use" if self.in_use else ""
        spans = [(pad_or_cut(legend, self.label_width), self.scene.palette.faint)]
        for column in self.columns:
            name = pad_or_cut(column.arm.settings.name, self.bar_width + _PERCENTAGE_WIDTH)
            spans.append((name, f"bold {self.scene.colour(column.arm)}"))
        return line(*spans)

    def lines(self) -> list[Strip]:
        faint = self.scene.palette.faint
        lines = []
        for row, uniform in enumerate(self.uniform.tolist()):
            spans = [(pad_or_cut(self.labels[row], self.label_width), "")]
            for column in self.columns:
                probability = column.probabilities[row]
                colour = self.scene.colour(column.arm)
                if self.shows_leads:
                    share = (probability - uniform) / self.full_lead
                    spans.append((signed_bar(share, self.bar_width), colour))
                else:
                    spans += self._probability_bar(probability, uniform, colour)
                percentage = f"{probability * 100:4.1f}% "
                spans.append((percentage[:_PERCENTAGE_WIDTH], faint))
            lines.append(line(*spans))
        return lines

    def _probability_bar(self, probability: float, uniform: float, colour: str) -> list[Span]:
        """Return a bar with a rule at the uniform probability, unless the bar ends in that cell."""
        cells = bar(probability / self.full_probability, self.bar_width)
        rule_at = min(int(uniform / self.full_probability * self.bar_width), self.bar_width - 1)
        if cells[rule_at] == " ":
            rule = ("┊", self.scene.palette.faint)
        elif cells[rule_at] == "█":
            rule = ("┊", f"reverse {colour}")
        else:
            rule = (cells[rule_at], colour)
        return [(cells[:rule_at], colour), rule, (cells[rule_at + 1 :], colour)]

    def describe_scale(self) -> str:
        if self.shows_leads:
            return f"│ uniform, bars to ±{number(self.full_lead * 100, digits=2)}%"
        if self.has_one_gene:
            return f"┊ uniform {self.uniform[0]:.1%}"
        return "┊ uniform"
