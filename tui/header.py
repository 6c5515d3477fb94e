"""The header is the text above the panes.

Its first line names the experiment on the left, and says how far it has come on the right. The arms
follow, which `header_arms.py` writes. Every page but the overview then has a line of tabs.
"""

from collections.abc import Mapping

from rich.text import Text

from mwm.core.search.settings import Trait
from mwm.tui.feeds.frame import State
from mwm.tui.header_arms import arm_lines
from mwm.tui.pages import OVERVIEW, pages_for
from mwm.tui.panes.pane import pad_or_cut
from mwm.tui.scene import Scene
from mwm.tui.text import compact, number

TITLE_SEPARATOR = " · "
STATUS_SEPARATOR = "  "
# The first line needs this many columns for its margins and for the gaps around the state.
STATUS_PADDING = 6


def header_text(
    scene: Scene, state: State, pace: float | None, asked_gammas: Mapping[int, float], width: int
) -> Text:
    """Return the whole header.

    `state`, `pace` and `asked_gammas` are what the user last asked for, which the engine may not
    have seen yet. The pace is a limit on the generations a second. It is 0 for no limit, and None
    for a record. `asked_gammas` is keyed by an arm's index.
    """
    lines = [_status_line(scene, state, pace, width), *arm_lines(scene, asked_gammas, width)]
    if scene.page != OVERVIEW:  # The overview gives this line to its panes.
        lines.append(_tabs(scene, width))
    return Text("\n", no_wrap=True).join(lines)


def _status_line(scene: Scene, state: State, pace: float | None, width: int) -> Text:
    palette = scene.palette
    name = scene.origin(scene.arm).setup.settings.name
    title_parts = list(dict.fromkeys([name, *_description(scene)]))
    position = _position(scene)
    figures = [f"{compact(scene.frame.snapshot.evaluations)} evals"]
    if speed := _speed(scene, state, pace):
        figures.append(speed)

    def is_too_long() -> bool:
        title = TITLE_SEPARATOR.join(title_parts)
        progress = STATUS_SEPARATOR.join([position, *figures])
        return len(title) + len(state) + len(progress) + STATUS_PADDING > width

    # The least useful parts are dropped first: those that follow the experiment's name, from the
    # left, and then the figures, from the right.
    while is_too_long() and len(title_parts) > 1:
        del title_parts[1]
    while is_too_long() and figures:
        figures.pop()

    state_colours = {"running": palette.good, "following": palette.good, "paused": palette.warning}
    status = Text.assemble(
        (state, f"bold {state_colours.get(state, palette.text)}"),
        STATUS_SEPARATOR,
        (position, f"bold {palette.warning}" if scene.is_past else ""),
        *((STATUS_SEPARATOR + figure, palette.faint) for figure in figures),
    )
    title_width = max(width - status.cell_len - 2, 0)  # The line has a margin at each end.
    title = pad_or_cut(TITLE_SEPARATOR.join(title_parts), title_width)
    return Text.assemble(
        " ", (title[: len(name)], "bold"), (title[len(name) :], palette.faint), status
    )


def _description(scene: Scene) -> list[str]:
    """Return what follows the experiment's name: its algorithm and runs, or a fit's problem."""
    arm = scene.arm
    if not arm.has(Trait.INDEPENDENT_RUNS):
        return [scene.problem(arm).name]
    runs = len(arm.figures)
    if all(len(other.figures) == runs for other in scene.arms):
        return [arm.settings.caption, f"{len(scene.frame.arms)} × {runs} runs"]
    return [arm.settings.caption, f"{runs} runs"]


def _position(scene: Scene) -> str:
    """Say how far the experiment has come, in the unit of the limit that will end it."""
    frame = scene.frame
    snapshot = frame.snapshot
    plan = frame.plan
    if frame.note:
        return f"{frame.note}/{frame.newest}"  # as in "soft-2 catches up: gen 40/90"
    if scene.is_past:
        return f"looking at gen {snapshot.generation}/{frame.newest}"
    if plan.seconds == 0:
        return "no search"  # Only the stated models are fitted. No time limit would be None.
    if plan.seconds:
        limit = round(plan.seconds, 1) if plan.seconds > 1 else plan.seconds
        return f"{snapshot.seconds:.1f}/{limit:.4g} s  gen {snapshot.generation}"
    if plan.evaluations:
        spent = f"{compact(snapshot.least_spent)}/{compact(plan.evaluations)}"
        return f"{spent} a run  gen {snapshot.generation}"
    return f"gen {snapshot.generation}/{plan.generations}"


def _speed(scene: Scene, state: State, pace: float | None) -> str:
    """Give the measured generations a second and the limit on them, where each applies."""
    parts = []
    if state == "running" and scene.frame.rate:
        parts.append(f"{number(scene.frame.rate, digits=2)} gen/s")
    if pace is not None and state != "finished":
        parts.append(f"(pace {pace:g})" if pace else "(unpaced)")
    return " ".join(parts)


def _tabs(scene: Scene, width: int) -> Text:
    """Return the pages' names, followed by the open page's question if there is room."""
    pages = pages_for(scene.arm.settings)
    tabs = Text(" ")
    for name in pages:
        is_open = name == scene.page
        style = f"bold reverse {scene.palette.text}" if is_open else scene.palette.faint
        tabs.append(f" {name} ", style)
    question = "   "
    if scene.page in pages:
        question += pages[scene.page].question
    if tabs.cell_len + len(question) <= width:
        tabs.append(question, "italic")
    return tabs
