"""The panes show a fit whose first generation only fits the user's model."""

import re

from mwm.core.report import fit_report
from tests.support.monitor import monitor
from tests.support.tables import write_table

BRAILLE_DOT = "[⠁-⣿]"


def monitor_of_line(random, **options):
    x = random.uniform(1, 2, 30)
    write_table("t.csv", {"x": x, "y": 2 * x + random.normal(0, 0.1, 30)})
    return monitor("fit", data="t.csv", target="y", model=("a*x",), runs=2, **options)


async def test_a_generation_without_evaluations_is_on_the_axis_of_evaluations(random):
    async with monitor_of_line(random, seconds=0) as screen:
        await screen.shows("finished  no search  0 evals")
        await screen.press("1", "x")
        await screen.shows("─ evaluations ─")
        assert re.search(BRAILLE_DOT, screen.text)


async def test_the_cursor_marks_that_generation_on_the_axis_of_evaluations(random):
    async with monitor_of_line(random, generations=3) as screen:
        await screen.shows("finished")
        await screen.press("1", "x", "home")
        await screen.shows("(?s)looking at gen 1/3.*▲1.*─ evaluations ─")


async def test_the_formula_pane_cross_validates_once_however_often_it_is_painted(
    random, monkeypatch
):
    async with monitor_of_line(random, generations=2, folds=2) as screen:
        await screen.shows("finished")
        await screen.press("9")
        await screen.shows("never saw")
        await screen.settle()
        monkeypatch.delattr(fit_report, "validated_model")
        await screen.press("l")
        await screen.settle()
        assert "never saw" in screen.text
