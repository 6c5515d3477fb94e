"""The Comparison pane tests whether the selected arm does better than its rivals.

An arm's rivals are the arms that face the same problem. All of them are taken as they were after
the same number of evaluations. The pane has two tables: the standings say how often each arm
solves the problem, and the contrasts test the selected arm against each of the others. A12 is the
chance that a run of the selected arm beats a run of the other.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from textual.strip import Strip

from mwm.core.search.settings import Trait
from mwm.tui.panes.pane import Pane, Picture, line, pad_or_cut, wrapped
from mwm.tui.scene import Scene
from mwm.tui.text import compact

if TYPE_CHECKING:
    from mwm.core.experiment.snapshot import ArmSnapshot

_WARNING = "Repeated looks at a running test overstate significance."

# The test for equal spread shuffles the runs this many times. That is enough to tell whether p is
# under 0.05, and cheap enough to repeat while the experiment runs.
_SHUFFLES = 199
_LEAST_SPREAD_P = 1 / (_SHUFFLES + 1)

# Long names are cut to leave the figures their columns, but never to less than the least width.
_FIGURES_WIDTH = 36
_LEAST_NAME_WIDTH = 5
_VERSUS = "v "


class ComparisonPane(Pane):
    """It shows the standings, the contrasts, and a warning against stopping at a small p."""

    key = "comparison"
    heading = "Comparison"
    explanation = (
        "Each arm's solved rate with its 95% Wilson interval, and the expected evaluations to a "
        "solution. Then the selected arm against the others on its target, after equal "
        "evaluations, on the training and the test points: A12, the chance that its run is "
        "the better; the rank-sum p with Holm's correction; and Fligner-Killeen's p for equal "
        f"spread. {_WARNING} Decide the last generation first, and judge there."
    )
    needs = Trait.INDEPENDENT_RUNS
    why_not_applicable = "These runs share their formulas, so they are no sample to test."
    repaint_seconds = 1.0

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        at_equal_budget = scene.test_errors.at_equal_budget
        rival_indices = scene.test_errors.rivals.get(scene.arm.index, ())
        arms = [at_equal_budget[index] for index in rival_indices if index in at_equal_budget]
        selected = at_equal_budget.get(scene.arm.index)
        if selected is None:
            too_early = "Another arm has yet to spend what a generation of this one takes."
            return self.notice(too_early if arms else "Testing…", scene, width)

        tables = _Tables(scene, arms, width)
        lines = tables.standings() + tables.contrasts(selected)
        arms_with_samples = [arm for arm in scene.arms if arm.has(self.needs)]
        if len(rival_indices) < len(arms_with_samples):
            left_out = "The other arms face another target or other points."
            lines += wrapped(left_out, width, scene.palette.faint)
        lines += wrapped(_WARNING, width, scene.palette.warning)
        budget = max(arm.spent for arm in arms)
        return Picture(self.heading, lines, subtitle=f"after {compact(budget)} evaluations a run")


class _Tables:
    """The two tables share the column of names, and show test results only if all arms have any."""

    def __init__(self, scene: Scene, arms: list[ArmSnapshot], width: int) -> None:
        self.scene = scene
        self.arms = arms
        self.shows_tests = all(arm.test is not None for arm in arms)
        longest_name = len(_VERSUS) + max(len(arm.settings.name) for arm in arms)
        self.name_width = max(min(longest_name, width - _FIGURES_WIDTH), _LEAST_NAME_WIDTH)

    def standings(self) -> list[Strip]:
        """Return a heading, and for each arm its solved rate and the cost of a solution."""
        from mwm.core.compare.comparison import standing

        test_title = "on test  " if self.shows_tests else ""
        titles = f"{'':{self.name_width}} {'solved (95%)':15}{test_title}evals/solve"
        lines = [line((titles, self.scene.palette.faint))]
        for arm in self.arms:
            training = standing(arm)
            solved = training.solved
            rate = f"{solved.value:.0%} ({solved.low * 100:.0f}–{solved.high * 100:.0f})"
            figures = f"{rate:15}"
            if self.shows_tests:
                figures += f"{standing(arm, on_test=True).solved.value:<9.0%}"
            cost = training.expected_evaluations
            figures += compact(cost) if math.isfinite(cost) else "–"
            lines.append(self._row(arm.settings.name, self.scene.colour(arm), figures))
        return lines

    def contrasts(self, selected: ArmSnapshot) -> list[Strip]:
        """Return a heading, and the selected arm's tests against each other arm, if any."""
        from mwm.core.compare.comparison import contrasts, p_text

        pairs = [(selected, arm) for arm in self.arms if arm is not selected]
        if not pairs:
            return []
        test_title = "test A12, p    " if self.shows_tests else ""
        titles = f"{'A12':5}{'rank p':10}{test_title}spread p"
        name_style = f"bold {self.scene.colour(selected)}"
        lines = [self._row(selected.settings.name, name_style, titles, self.scene.palette.faint)]

        on_training = contrasts(pairs, on_test=False, shuffles=_SHUFFLES)
        # Spread is tested only on the training points, so this needs no shuffles.
        on_test = contrasts(pairs, on_test=self.shows_tests, shuffles=0)
        for training, test in zip(on_training, on_test, strict=True):
            figures = f"{training.a12.value:<5.2f}{p_text(training.p):10}"
            if self.shows_tests:
                figures += f"{test.a12.value:<5.2f}{p_text(test.p):10}"
            if training.spread_p <= _LEAST_SPREAD_P:
                figures += "≤"  # The shuffles cannot show a smaller p.
            figures += p_text(training.spread_p)
            rival = training.second
            name = _VERSUS + rival.settings.name
            lines.append(self._row(name, self.scene.colour(rival), figures))
        return lines

    def _row(self, name: str, name_style: str, figures: str, figures_style: str = "") -> Strip:
        return line((pad_or_cut(name, self.name_width), name_style), (f" {figures}", figures_style))
