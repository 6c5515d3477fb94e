"""The header's lines on the arms. Each arm has an entry with its name, its γ and its results:

    ● soft γ 0.7  median 0.012  test 0.4  solved 42/50

The entries stand in a grid. Results have several wordings, and an entry takes the longest that
fits. ● marks the selected arm. A * after a name marks an arm that was steered, which is to say that
the user has changed it while it ran.
"""

import math
from collections.abc import Mapping

from msgspec import structs
from rich.text import Text

from mwm.core.experiment.snapshot import ArmSnapshot
from mwm.core.search.settings import ArmSettings, Trait
from mwm.tui.feeds.frame import ARMS_AT_ONCE
from mwm.tui.panes.pane import pad_or_cut
from mwm.tui.scene import Scene
from mwm.tui.text import number, operations

# A line holds as many entries as can have this many columns each.
ENTRY_WIDTH = 39
# A terminal this wide gets two entries in a line, even if each is then narrower than usual.
TWO_ENTRIES_WIDTH = 56
# An entry needs this many columns for its mark and its spaces.
ENTRY_PADDING = 4
# A name is never cut to fewer columns than this.
LEAST_NAME_WIDTH = 4
# The arms get at most this many lines, which leaves the rest of the screen to the panes.
MOST_LINES = 3
# An error below this comes from rounding, so its digits say nothing.
ROUNDING_ERROR = 1e-9


def arm_lines(scene: Scene, asked_gammas: Mapping[int, float], width: int) -> list[Text]:
    """Return the lines of entries. If there are too many, the selected arm's is among them."""
    snapshots = {arm.index: arm for arm in scene.arms}
    indices = list(snapshots)
    if not scene.is_past:
        # A fork that was made just now is listed too, although it has no snapshot yet.
        first = indices[0]
        indices = list(range(first, min(first + ARMS_AT_ONCE, len(scene.frame.arms))))

    fewest_in_line = 2 if width >= TWO_ENTRIES_WIDTH else 1
    in_line = min(max(width // ENTRY_WIDTH, fewest_in_line), len(indices))
    entry_width = (width - 1) // in_line
    entries = [
        _entry(scene, index, snapshots.get(index), asked_gammas.get(index), entry_width)
        for index in indices
    ]
    lines = [
        Text(" ") + Text().join(entries[start : start + in_line])
        for start in range(0, len(entries), in_line)
    ]

    selected_line = 0
    if scene.view.arm in indices:
        selected_line = indices.index(scene.view.arm) // in_line
    first_line = max(selected_line + 1 - MOST_LINES, 0)
    return lines[first_line : first_line + MOST_LINES]


def _entry(
    scene: Scene, index: int, arm: ArmSnapshot | None, asked_gamma: float | None, width: int
) -> Text:
    """Return one arm's entry, padded or cut to `width`. A new fork has no `arm` yet."""
    settings = arm.settings if arm and scene.is_past else scene.frame.arms[index]
    if asked_gamma is not None:
        settings = structs.replace(settings, gamma=asked_gamma)
    gamma = _gamma_text(settings, arm)
    name = settings.name
    if arm is None or arm.steered:
        name += "*"

    room = width - len(gamma) - ENTRY_PADDING
    wordings = _result_wordings(scene, arm)
    short_enough = (wording for wording in wordings if len(name) + len(wording) <= room)
    results = next(short_enough, wordings[-1])
    name_width = min(len(name), room - len(results))
    name = pad_or_cut(name, max(name_width, LEAST_NAME_WIDTH))

    colour = scene.palette.arm(index)
    is_selected = index == scene.view.arm
    mark = "●" if is_selected else "○"
    style = f"bold {colour}" if is_selected else colour
    entry = Text.assemble((f"{mark} {name} {gamma}".rstrip(), style), results)
    entry.truncate(width, pad=True)
    return entry


def _gamma_text(settings: ArmSettings, arm: ArmSnapshot | None) -> str:
    if settings.has(Trait.MODELS) and not settings.has(Trait.GAMMA):
        return ""  # An arm that fits models shows γ only once the user has chosen one.
    if arm is None or settings.gamma_schedule == "fixed":
        return settings.gamma_text()
    return f"γ ≈{arm.summary['gamma']:.2f}"  # A schedule moves it, so this is the runs' mean.


def _result_wordings(scene: Scene, arm: ArmSnapshot | None) -> list[str]:
    """Return the ways to give an arm's results, from the longest to the shortest."""
    if arm is None:
        return [" starts next generation"]
    test = _test_error(scene, arm)
    spaced_test = f" {test}" if test else ""
    if arm.front:
        error = number(scene.frame.recommended_errors.get(arm.index, math.nan))
        return [
            f"  {operations(arm.best.size)}  error {error}{spaced_test}",
            f" error {error}{test}",
            f" error {error}",
        ]
    median = _error_text(float(arm.summary["median"]))
    solved_runs = int(arm.summary["solved"])
    solved = f"{solved_runs}/{len(arm.figures)}"
    percentage = f"{100 * solved_runs // len(arm.figures)}%"
    return [
        f"  median {median}{spaced_test}  solved {solved}",
        f" med {median}{test} solved {solved}",
        f" med {median}{test} ✓{solved}",
        f" {median}{test} ✓{solved}",
        f" {median}{test} ✓{percentage}",
        f"{test} ✓{percentage}" if test else f" solved {solved}",
        f" ✓{solved}",
    ]


def _test_error(scene: Scene, arm: ArmSnapshot) -> str:
    """Give the runs' median test error after a space, or nothing if there are no test points."""
    if not scene.origin(arm).setup.test(arm.settings):
        return ""
    from mwm.core.compare.held_out_errors import series_of_tests

    tested = scene.test_errors.arms.get(arm.index)
    if tested is None or tested.test is None:
        return " test …"
    # Other champions mean that `tested` is the arm as it was in another generation. While the
    # experiment runs, that error of a moment ago will do.
    if tested.champions is not arm.champions and scene.frame.state != "running":
        return " test …"
    (summary,) = series_of_tests([tested])
    return f" test {_error_text(float(summary['median']))}"


def _error_text(error: float) -> str:
    if error < ROUNDING_ERROR:
        return number(error, digits=1)
    return number(error)
