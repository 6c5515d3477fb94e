import math

from mwm.core.search.settings import Trait
from mwm.tui.panes.pane import Pane, Picture, fitted, line, wrapped
from mwm.tui.scene import Scene
from mwm.tui.text import compact

WARNING = "Repeated looks at a running test overstate significance."

# Enough to tell p = 0.05 apart, and cheap enough to repeat while the experiment runs.
SHUFFLES = 199


class ComparisonPane(Pane):
    key, heading, period = "comparison", "Comparison", 1.0
    needs = Trait.INDEPENDENT_RUNS
    otherwise = "These runs share their formulas, so they are no sample to test."
    explanation = (
        "Each arm's solved rate with its 95% Wilson interval, and the expected evaluations to a "
        "solution. Then the selected arm against the others on its target, after equal "
        "evaluations, on the training and the test points: A12, the chance that its run is "
        "the better; the rank-sum p with Holm's correction; and Fligner-Killeen's p for equal "
        f"spread. {WARNING} Decide the last generation first, and judge there."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        from mwm.core.compare.comparison import contrasts, p_text, standing

        faint = scene.palette.faint
        known, rivals = (
            scene.test_errors.at_equal_budget,
            scene.test_errors.rivals.get(scene.arm.index, ()),
        )
        arms = [known[index] for index in rivals if index in known]
        if (own := known.get(scene.arm.index)) is None:
            waiting = "Another arm has yet to spend what a generation of this one takes."
            return Picture(self.heading, wrapped(waiting if arms else "Testing…", width, faint))
        test = all(arm.test is not None for arm in arms)
        room = max(min(max(len(arm.settings.name) for arm in arms) + 3, width - 35), 6)
        lines = [line((f"{'':{room}}{'solved (95%)':15}{'on test  ' * test}evals/solve", faint))]
        for arm, solved, _, expected in map(standing, arms):
            rate = f"{solved.value:.0%} ({solved.low * 100:.0f}–{solved.high * 100:.0f})"
            tested = f"{standing(arm, True).solved.value:<9.0%}" * test
            cost = compact(expected) if math.isfinite(expected) else "–"
            name = fitted(arm.settings.name, room - 1), scene.colour(arm)
            lines.append(line(name, (f" {rate:15}{tested}{cost}", "")))
        others = [(own, arm) for arm in arms if arm is not own]
        if others:
            name = fitted(own.settings.name, room - 1), f"bold {scene.colour(own)}"
            titles = f" {'A12':5}{'rank p':10}{'test A12, p    ' * test}spread p"
            lines.append(line(name, (titles, faint)))
        pairs = zip(contrasts(others, False, SHUFFLES), contrasts(others, test, 0), strict=True)
        for (_, arm, a12, p, spread), there in pairs:
            name = fitted(f"v {arm.settings.name}", room - 1), scene.colour(arm)
            bound = "≤" if spread <= 1 / (SHUFFLES + 1) else ""
            tested = f"{there.a12.value:<5.2f}{p_text(there.p):10}" * test
            figures = f" {a12.value:<5.2f}{p_text(p):10}{tested}{bound}{p_text(spread)}"
            lines.append(line(name, (figures, "")))
        if len(rivals) < sum(arm.has(self.needs) for arm in scene.arms):
            lines += wrapped("The other arms face another target or other points.", width, faint)
        budget = f"after {compact(max(arm.spent for arm in arms))} evaluations a run"
        return Picture(
            self.heading, lines + wrapped(WARNING, width, scene.palette.warning), subtitle=budget
        )
