"""The lines above the panes: the experiment's state, and a line on each arm."""

import math
from collections.abc import Mapping
from typing import Any

from msgspec import structs
from rich.text import Text

from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.search.settings import Trait
from mwm.tui.pages import OVERVIEW, pages_for
from mwm.tui.panes.pane import fitted
from mwm.tui.scene import Scene
from mwm.tui.text import compact, number, operations


def _status(scene: Scene, state: str, pace: float | None, width: int) -> Text:
    frame, palette, snapshot = scene.frame, scene.palette, scene.frame.snapshot
    plan, past = frame.plan, scene.is_past
    colour = {"running": palette.good, "following": palette.good, "paused": palette.warning}
    if frame.note:
        place = f"{frame.note}/{frame.newest}"
    elif past:
        place = f"looking at gen {snapshot.generation}/{frame.newest}"
    elif plan.evaluations and not plan.seconds:
        spent = f"{compact(snapshot.least_spent)}/{compact(plan.evaluations)}"
        place = f"{spent} a run  gen {snapshot.generation}"
    elif plan.seconds:
        limit = round(plan.seconds, 1) if plan.seconds > 1 else plan.seconds
        place = f"{snapshot.seconds:.1f}/{limit:.4g} s  gen {snapshot.generation}"
    else:
        place = f"gen {snapshot.generation}/{plan.generations}"
    speed = f"{number(frame.rate, 2)} gen/s" if state == "running" and frame.rate else ""
    if pace is not None and state != "finished":
        speed += f" (pace {pace:g})" if pace else " (unpaced)"
    name, runs = scene.origin(scene.arm).setup.settings.name, len(scene.arm.figures)
    left = [name, scene.arm.settings.caption, f"{len(frame.arms)} × {runs} runs"]
    if any(len(arm.figures) != runs for arm in scene.arms):
        left[-1] = f"{runs} runs"
    if not scene.arm.has(Trait.INDEPENDENT_RUNS):
        left = [name, scene.problem(scene.arm).name]
    left = list(dict.fromkeys(left))
    right = (
        [place, f"{compact(snapshot.evaluations)} evals", speed.strip()]
        if speed
        else [place, f"{compact(snapshot.evaluations)} evals"]
    )

    def too_long() -> bool:
        return len(" · ".join(left)) + len(state) + len("  ".join(right)) + 6 > width

    for parts, least in ((left, 2), (left, 1), (right, 1)):  # the least useful parts go first
        while too_long() and len(parts) > least:
            parts.pop(1 if parts is left else -1)
    ending = Text.assemble(
        (state, f"bold {colour.get(state, palette.text)}"),
        "  ",
        (right[0], f"bold {palette.warning}" if past else ""),
        *(("  " + part, palette.faint) for part in right[1:]),
    )
    title = fitted(" · ".join(left), max(width - ending.cell_len - 2, 0))
    return Text.assemble(
        " ", (title[: len(name)], "bold"), (title[len(name) :], palette.faint), ending
    )


def _error(value: Any) -> str:
    """The digits of a rounding error say nothing."""
    return number(float(value), 1 if value < 1e-9 else 3)


def _test_error(scene: Scene, arm: ArmSnapshot | None) -> str:
    """While it runs, that of a moment ago will do."""
    frame = scene.frame
    if arm is None or not scene.origin(arm).setup.test(arm.settings):
        return ""
    from mwm.core.compare.held_out_errors import series_of_tests

    tested = frame.tests.arms.get(arm.index)
    current = tested and (tested.champions is arm.champions or frame.state == "running")
    if not (tested and current) or tested.test is None:
        return " test …"
    return f" test {_error(series_of_tests([tested])['median'][0])}"


def _chips(scene: Scene, gammas: Mapping[int, float], width: int) -> list[Text]:
    frame = scene.frame
    present, first = not scene.is_past, scene.arms[0].index
    snapshots = {arm.index: arm for arm in scene.arms}
    indices = range(len(frame.arms))[first : first + 8] if present else list(snapshots)
    across = max(min(width // 39, len(indices)), min(2, len(indices)) if width >= 56 else 1)
    room, chips = (width - 1) // across, []
    for index in indices:
        arm = snapshots.get(index)
        settings = frame.arms[index] if present or arm is None else arm.settings
        gamma = structs.replace(settings, gamma=gammas[index]) if index in gammas else settings
        shown = (
            gamma.gamma_text()
            if arm is None or settings.gamma_schedule == "fixed"
            else f"γ ≈{arm.summary['gamma']:.2f}"
        )
        if settings.has(Trait.FRONT) and not gamma.has(Trait.GAMMA):
            shown = ""
        test = _test_error(scene, arm)
        if arm is None:
            details = [" starts next generation"]
        elif arm.has(Trait.FRONT):
            error = number(frame.errors.get(index, math.nan))
            details = [
                f"  {operations(arm.best.size)}  error {error}{test and ' '}{test}",
                f" error {error}{test}",
                f" error {error}",
            ]
        else:
            middle, count = _error(arm.summary["median"]), int(arm.summary["solved"])
            solved = f"{count}/{len(arm.figures)}"
            share = f"{100 * count // len(arm.figures)}%"
            details = [
                f"  median {middle}{test and ' '}{test}  solved {solved}",
                f" med {middle}{test} solved {solved}",
                f" med {middle}{test} ✓{solved}",
                f" {middle}{test} ✓{solved}",
                f" {middle}{test} ✓{share}",
                f"{test} ✓{share}" if test else f" solved {solved}",
                f" ✓{solved}",
            ]
        name = settings.name + ("*" if arm is None or arm.steered else "")
        free = room - len(shown) - 4
        detail = next((d for d in details if len(d) + len(name) <= free), details[-1])
        selected, colour = index == scene.view.arm, scene.palette.arm(index)
        name = fitted(name, max(min(len(name), free - len(detail)), 4))
        chip = Text.assemble(
            (
                f"{'●' if selected else '○'} {name} {shown}".rstrip(),
                f"bold {colour}" if selected else colour,
            ),
            detail,
        )
        chip.truncate(room, pad=True)
        chips.append(chip)
    rows = [Text(" ") + Text().join(chips[i : i + across]) for i in range(0, len(chips), across)]
    place = list(indices).index(scene.view.arm) // across if scene.view.arm in indices else 0
    return rows[max(place - 2, 0) :][:3]


def _tabs(scene: Scene, width: int) -> list[Text]:
    """The opening page gives its line to the panes."""
    if scene.page == OVERVIEW:
        return []
    pages, palette = pages_for(scene.arm.settings), scene.palette
    chosen = f"bold reverse {palette.text}"
    text = Text.assemble(
        " ", *((f" {name} ", chosen if name == scene.page else palette.faint) for name in pages)
    )
    question = pages[scene.page].question if scene.page in pages else ""
    fits = text.cell_len + len(question) + 3 <= width
    return [text.append(f"   {question}" * fits, "italic")]


def header(
    scene: Scene, state: str, pace: float | None, gammas: Mapping[int, float], width: int
) -> Text:
    """`state` and `gammas` are what the user last asked for, which the engine may not have seen."""
    return Text("\n", no_wrap=True).join(
        [_status(scene, state, pace, width), *_chips(scene, gammas, width), *_tabs(scene, width)]
    )
