"""The one table of keys. The app's bindings, the footer and the help are all made from it.

Every key is a plain one, because editors take the combinations with Ctrl and Alt for themselves.
A row's conditions say only when the footer and the help offer it. A key that is not offered still
works, or says why it cannot.
"""

from operator import attrgetter
from typing import NamedTuple

from textual.binding import Binding

from mwm.core.search.settings import Trait
from mwm.tui.panes.catalogue import DIGITS, PANES
from mwm.tui.scene import Scene

# The user is inside a run while one of these panes shows a single run's population or program.
_INNER_PANES = {pane.key for pane in PANES if pane.looks_inside_run}

# The footer has little room, so these labels give way to others at times.
_HIDDEN_INSIDE_A_RUN = ("γ", "export", "fork")
_HIDDEN_OUTSIDE_A_RUN = ("run",)
_HIDDEN_BESIDE_THE_STEPPER = ("rewind",)
# These labels go at the footer's end, so that a narrow terminal loses them first.
_LAST_IN_THE_FOOTER = ("fork", "rewind")


class Action:
    """A call of a method of one of the app's controllers, such as "pacing.change_pace"."""

    def __init__(self, method: str, *arguments: object) -> None:
        self.method = method
        self.arguments = arguments

    def carry_out(self, app: object) -> None:
        attrgetter(self.method)(app)(*self.arguments)


class KeyRow(NamedTuple):
    """A few related keys, which share a line of the help and at most one entry of the footer."""

    shown: str  # how the keys are written on the screen
    meaning: str
    actions: dict[str, Action]  # by Textual's name for each key
    footer: str = ""  # its label in the footer, if it has an entry there
    # The row is offered if the selected arm has the trait `needs`, the experiment has at least
    # `least_arms` arms, and one of the `panes`, if any are named, is on the screen.
    needs: Trait = Trait.NONE
    least_arms: int = 1
    panes: tuple[str, ...] = ()

    @property
    def first_key(self) -> str:
        """Return the key that a click on the row's entry in the footer stands for."""
        return next(iter(self.actions))

    def is_offered(self, scene: Scene | None) -> bool:
        if scene is None:
            return not self.needs and not self.panes and self.least_arms == 1
        if self.panes and set(self.panes).isdisjoint(scene.panes):
            return False
        arms = scene.frame.arms
        selected = arms[min(scene.view.arm, len(arms) - 1)]
        return len(arms) >= self.least_arms and selected.has(self.needs)

    def is_in_footer(self, scene: Scene | None) -> bool:
        panes = scene.panes if scene else ()
        is_inside_a_run = not _INNER_PANES.isdisjoint(panes)
        hidden = _HIDDEN_INSIDE_A_RUN if is_inside_a_run else _HIDDEN_OUTSIDE_A_RUN
        if self.footer in hidden:
            return False
        if "stepper" in panes and self.footer in _HIDDEN_BESIDE_THE_STEPPER:
            return False
        return self.is_offered(scene)


def _pair(back: str, forward: str, method: str) -> dict[str, Action]:
    """Return the actions of two keys that call one method, with a step of −1 and of +1."""
    return {back: Action(method, -1), forward: Action(method, 1)}


# These keys have several rows, since their meaning depends on the arm or on the pane.
_UP_AND_DOWN = _pair("up", "down", "pane_cursors.scroll")
_BRACKETS = _pair("[", "]", "selection.step_run")
_TYPE_FORMULA = {"t": Action("steering.type_formula")}

_RUN = [
    KeyRow("space", "pause, resume", {"space": Action("pacing.toggle_pause")}, footer="pause"),
    KeyRow("n", "one generation", {"n": Action("pacing.step_once")}),
    KeyRow("< >", "slower, faster, up to unpaced", _pair("<", ">", "pacing.change_pace")),
    KeyRow("c", "continue past the end", {"c": Action("pacing.go_on")}),
    KeyRow(
        "r p",
        "restart; pick a preset",
        {"r": Action("experiments.restart"), "p": Action("experiments.pick_preset")},
    ),
]
_STEER = [
    KeyRow(
        "+/-",
        "γ by 0.05",
        {
            "+": Action("steering.nudge_gamma", 1),
            "=": Action("steering.nudge_gamma", 1),
            "-": Action("steering.nudge_gamma", -1),
        },
        footer="γ",
        needs=Trait.GAMMA,
    ),
    KeyRow("g", "type a γ", {"g": Action("steering.type_gamma")}, needs=Trait.GAMMA),
    KeyRow(
        "u", "the UMDA observes or guides", {"u": Action("steering.switch_umda")}, needs=Trait.UMDA
    ),
    KeyRow(
        "( )",
        "the UMDA's rate ÷10, ×10",
        _pair("(", ")", "steering.scale_umda_rate"),
        needs=Trait.UMDA,
    ),
    KeyRow("s", "change its settings", {"s": Action("steering.edit_settings")}),
    KeyRow(
        "f",
        "fork it from the generation shown",
        {"f": Action("steering.fork")},
        footer="fork",
        needs=Trait.POPULATION,
    ),
    KeyRow("t", "type a program to score or seed", _TYPE_FORMULA, needs=Trait.INDEPENDENT_RUNS),
    KeyRow("t", "type a model to fit, or a seed", _TYPE_FORMULA, footer="try", needs=Trait.MODELS),
]
_LOOK = [
    KeyRow(
        "w",
        "next page; W the previous",
        {"w": Action("navigation.turn_page", 1), "W": Action("navigation.turn_page", -1)},
        footer="page",
    ),
    KeyRow(
        "↑↓", "a better, a worse individual", _UP_AND_DOWN, footer="pick", panes=("population",)
    ),
    KeyRow("↑↓", "an earlier, a later ancestor", _UP_AND_DOWN, footer="step", panes=("ancestry",)),
    KeyRow("↑↓", "the line before, after", _UP_AND_DOWN, footer="line", panes=("stepper", "graph")),
    KeyRow(
        "j k",
        "the point before, after",
        _pair("j", "k", "pane_cursors.step_point"),
        footer="point",
        panes=("stepper",),
    ),
    KeyRow(
        "J K",
        "the live line before, after",
        _pair("J", "K", "pane_cursors.step_live_line"),
        panes=("stepper", "graph"),
    ),
    KeyRow(
        "a",
        "next arm; A the previous",
        {"a": Action("selection.step_arm", 1), "A": Action("selection.step_arm", -1)},
        footer="arm",
        least_arms=2,
    ),
    KeyRow("[ ]", "previous, next run", _BRACKETS, footer="run", needs=Trait.INDEPENDENT_RUNS),
    KeyRow("[ ]", "a smaller, a larger formula", _BRACKETS, footer="size", needs=Trait.FRONT),
    KeyRow(
        "←/→",
        "a generation back, forward",
        _pair("left", "right", "selection.step_generation"),
        footer="rewind",
    ),
    KeyRow(", .", "the same in strides", _pair("comma", ".", "selection.stride_generations")),
    KeyRow(
        "home end",
        "the first generation; now",
        {
            "home": Action("selection.go_to_first_generation"),
            "end": Action("selection.follow_newest_generation"),
        },
    ),
    KeyRow("z Z", "zoom the charts in, out", _pair("Z", "z", "selection.zoom")),
    KeyRow(
        "1 to 9",
        "maximise a pane; again or 0 for all",
        {
            **{str(n): Action("navigation.toggle_maximised", n) for n in DIGITS.values()},
            "0": Action("navigation.go_back"),
            "escape": Action("navigation.go_back"),
        },
    ),
    KeyRow("v", "pick a pane from a list", {"v": Action("navigation.pick_pane")}),
    # Textual itself moves the focus on Tab.
    KeyRow("↑ ↓ tab", "scroll a pane; choose which", _UP_AND_DOWN),
    KeyRow(
        "pgup pgdn", "scroll by a page", _pair("pageup", "pagedown", "pane_cursors.scroll_pages")
    ),
    KeyRow(
        "o", "a curve past the ends of the data", {"o": Action("appearance.toggle", "beyond_data")}
    ),
    KeyRow("y", "log or linear errors", {"y": Action("appearance.toggle", "log_axis")}),
    KeyRow("x", "generations or evaluations", {"x": Action("appearance.cycle", "x_axis")}),
    KeyRow(
        "m",
        "median, mean or share solved",
        {"m": Action("appearance.cycle", "statistic")},
        needs=Trait.INDEPENDENT_RUNS,
    ),
    KeyRow(
        "d",
        "probabilities or their deviation",
        {"d": Action("appearance.cycle", "umda_view")},
        needs=Trait.UMDA,
    ),
    KeyRow(
        "l b",
        "light or dark; braille or blocks",
        {"l": Action("appearance.switch_theme"), "b": Action("appearance.toggle", "braille")},
    ),
]
_LEAVE = [
    KeyRow(
        "e",
        "export the log, a program or a figure",
        {"e": Action("exporting.export")},
        footer="export",
    ),
    KeyRow("?", "this help", {"?": Action("navigation.show_help")}, footer="help"),
    KeyRow("q", "save and quit", {"q": Action("experiments.quit")}, footer="quit"),
]

# The help lists the rows under these headings.
SECTIONS = {"Run": _RUN, "Steer": _STEER, "Look": _LOOK, "Leave with": _LEAVE}

_ROWS = [row for rows in SECTIONS.values() for row in rows]
ACTIONS = {key: action for row in _ROWS for key, action in row.actions.items()}
FOOTER = {
    row.footer: row
    for row in sorted(_ROWS, key=lambda row: row.footer in _LAST_IN_THE_FOOTER)
    if row.footer
}


def bindings() -> list[Binding]:
    """Return the app's bindings: a shown one for each footer entry, and a hidden one for each key.

    They are separate so that hiding an entry leaves its key working. All have priority, so that
    each is acted on before the next key is read, which may be meant for a dialog that it opens.
    """
    footer_entries = [
        Binding(
            row.first_key,
            f"footer_entry({label!r})",
            label,
            key_display=row.shown,
            tooltip=row.meaning,
            priority=True,
        )
        for label, row in FOOTER.items()
    ]
    hidden = [Binding(key, f"route_key({key!r})", show=False, priority=True) for key in ACTIONS]
    return footer_entries + hidden
