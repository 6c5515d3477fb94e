import math

from mwm.core.search.interface import Trait
from mwm.tui.panes.pane import Pane, Picture, fitted, line, wrapped
from mwm.tui.text import compact
from mwm.tui.view import Scene

WARNING = "Repeated looks at a running test overstate significance."

# Enough to tell p = 0.05 apart, and cheap enough to repeat while the experiment runs.
SHUFFLES = 199


class ComparisonPane(Pane):
    key, heading, period = "comparison", "Comparison", 1.0
    needs = Trait.INDEPENDENT_RUNS
    otherwise = "These runs share their formulas, so they are no sample to test."
    explanation = (
        "Each arm's solved rate with its 95% Wilson interval, and the expected evaluations to a "
        "solution. Then the selected arm against each other one: A12, the chance that its run is "
        "the better; the rank-sum p with Holm's correction; and Fligner-Killeen's p for equal "
        f"spread. {WARNING} Decide the last generation first, and judge there."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        from mwm.core.analysis.comparison import contrasts, p_text, standing

        faint = scene.palette.faint
        arms = [arm for arm in scene.arms if arm.has(self.needs)]
        room = max(min(max(len(arm.settings.name) for arm in arms) + 3, width - 27), 6)
        lines = [line((f"{'':{room}}{'solved (95%)':16}evals/solve", faint))]
        for arm, solved, _, expected in map(standing, arms):
            rate = f"{solved.value:.0%} ({solved.low * 100:.0f}–{solved.high * 100:.0f})"
            cost = compact(expected) if math.isfinite(expected) else "–"
            lines.append(
                line(
                    (fitted(arm.settings.name, room - 1), scene.colour(arm)),
                    (f" {rate:16}{cost}", ""),
                )
            )
        others = [(scene.arm, arm) for arm in arms if arm is not scene.arm]
        if others:
            name = fitted(scene.arm.settings.name, room - 1), f"bold {scene.colour(scene.arm)}"
            lines.append(line(name, (f" {'A12':6}{'rank p':10}spread p", faint)))
        for _, arm, a12, p, spread in contrasts(others, SHUFFLES):
            name = fitted(f"v {arm.settings.name}", room - 1), scene.colour(arm)
            bound = "≤" if spread <= 1 / (SHUFFLES + 1) else ""
            figures = f" {a12.value:<6.2f}{p_text(p):10}{bound}{p_text(spread)}"
            lines.append(line(name, (figures, "")))
        return Picture(self.heading, lines + wrapped(WARNING, width, scene.palette.warning))
