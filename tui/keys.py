"""Every key, for the app, the footer and the help. All are plain: editors take the others."""

from typing import NamedTuple

from textual.binding import Binding

from mwm.core.search.settings import Trait
from mwm.tui.panes.catalogue import PANES
from mwm.tui.scene import Scene


class Keys(NamedTuple):
    shown: str
    meaning: str
    actions: dict[str, str]
    footer: str = ""
    needs: Trait = Trait.NONE
    arms: int = 1
    panes: tuple[str, ...] = ()  # if given, one of these must be on the screen

    def apply(self, scene: Scene | None) -> bool:
        """Whether to offer them. Keys that are not offered still work, or say why they cannot."""
        if scene is None:
            return not (self.needs or self.panes) and self.arms == 1
        if self.panes and set(self.panes).isdisjoint(scene.panes):
            return False
        arms = scene.frame.arms
        return len(arms) >= self.arms and arms[min(scene.view.arm, len(arms) - 1)].has(self.needs)

    def in_footer(self, scene: Scene | None) -> bool:
        """Inside a run, the keys for looking take the place of those for steering."""
        inside = scene is not None and not set(_INNER).isdisjoint(scene.panes)
        unshown = ["γ", "export", "fork"] if inside else ["run"]
        unshown += ["rewind"] * (scene is not None and "stepper" in scene.panes)
        return self.apply(scene) and self.footer not in unshown


_INNER = tuple(kind.key for kind in PANES if kind.inner)
_MOVE = {"up": "scroll(-1)", "down": "scroll(1)"}
_TYPE, _PICK = {"t": "type_formula"}, {"[": "run(-1)", "]": "run(1)"}
GROUPS = {
    "Run": [
        Keys("space", "pause, resume", {"space": "pause"}, "pause"),
        Keys("n", "one generation", {"n": "step"}),
        Keys("< >", "slower, faster, up to unpaced", {"<": "pace(-1)", ">": "pace(1)"}),
        Keys("c", "continue past the end", {"c": "go_on"}),
        Keys("r p", "restart; pick a preset", {"r": "restart", "p": "pick"}),
    ],
    "Steer": [
        Keys(
            "+/-",
            "γ by 0.05",
            {"+": "nudge(1)", "=": "nudge(1)", "-": "nudge(-1)"},
            "γ",
            Trait.GAMMA,
        ),
        Keys("g", "type a γ", {"g": "type_gamma"}, "", Trait.GAMMA),
        Keys("u", "the UMDA observes or guides", {"u": "umda"}, "", Trait.UMDA),
        Keys(
            "( )",
            "the UMDA's rate ÷10, ×10",
            {"(": "umda_rate(-1)", ")": "umda_rate(1)"},
            "",
            Trait.UMDA,
        ),
        Keys("s", "change its settings", {"s": "steer"}),
        Keys("f", "fork it from the generation shown", {"f": "fork"}, "fork", Trait.POPULATION),
        Keys("t", "type a program to score or seed", _TYPE, "", Trait.INDEPENDENT_RUNS),
        Keys("t", "type a model to fit, or a seed", _TYPE, "try", Trait.FRONT),
    ],
    "Look": [
        Keys("w", "next page; W the previous", {"w": "page(1)", "W": "page(-1)"}, "page"),
        Keys("↑↓", "a better, a worse individual", _MOVE, "pick", panes=("population",)),
        Keys("↑↓", "an earlier, a later ancestor", _MOVE, "step", panes=("ancestry",)),
        Keys("↑↓", "the line before, after", _MOVE, "line", panes=("stepper", "graph")),
        Keys(
            "j k",
            "the point before, after",
            {"j": "point(-1)", "k": "point(1)"},
            "point",
            panes=("stepper",),
        ),
        Keys(
            "J K",
            "the live line before, after",
            {"J": "live_line(-1)", "K": "live_line(1)"},
            panes=("stepper", "graph"),
        ),
        Keys("a", "next arm; A the previous", {"a": "arm(1)", "A": "arm(-1)"}, "arm", arms=2),
        Keys("[ ]", "previous, next run", _PICK, "run", Trait.INDEPENDENT_RUNS),
        Keys("[ ]", "a smaller, a larger formula", _PICK, "size", Trait.FRONT),
        Keys(
            "←/→",
            "a generation back, forward",
            {"left": "cursor(-1)", "right": "cursor(1)"},
            "rewind",
        ),
        Keys(", .", "the same in strides", {",": "cursor(-1, True)", ".": "cursor(1, True)"}),
        Keys(
            "home end",
            "the first generation; now",
            {"home": "cursor(-1000000000)", "end": "cursor(None)"},
        ),
        Keys("z Z", "zoom the charts in, out", {"z": "zoom(1)", "Z": "zoom(-1)"}),
        Keys(
            "1 to 9",
            "maximise a pane; again or 0 for all",
            {str(n): f"maximise({n})" for n in range(10)} | {"escape": "maximise(0)"},
        ),
        Keys("v", "pick a pane from a list", {"v": "pick_pane"}),
        Keys("↑ ↓ tab", "scroll a pane; choose which", _MOVE),
        Keys(
            "pgup pgdn",
            "scroll by a page",
            {"pageup": "scroll(-1, True)", "pagedown": "scroll(1, True)"},
        ),
        Keys("o", "a curve past the ends of the data", {"o": "cycle('beyond_data')"}),
        Keys("y", "log or linear errors", {"y": "cycle('log_axis')"}),
        Keys("x", "generations or evaluations", {"x": "cycle('x_axis')"}),
        Keys(
            "m",
            "median, mean or share solved",
            {"m": "cycle('statistic')"},
            "",
            Trait.INDEPENDENT_RUNS,
        ),
        Keys("d", "probabilities or their deviation", {"d": "cycle('umda_view')"}, "", Trait.UMDA),
        Keys("l b", "light or dark; braille or blocks", {"l": "light", "b": "cycle('braille')"}),
    ],
    "Leave with": [
        Keys("e", "export the log, a program or a figure", {"e": "export"}, "export"),
        Keys("?", "this help", {"?": "help"}, "help"),
        Keys("q", "save and quit", {"q": "leave"}, "quit"),
    ],
}


_ROWS = [keys for group in GROUPS.values() for keys in group]
# A narrow footer loses the last ones.
_ROWS.sort(key=lambda keys: keys.footer in ("fork", "rewind"))
FOOTER = {keys.footer: keys for keys in _ROWS if keys.footer}


def bindings() -> list[Binding]:
    """A footer's entry is a binding of its own, so that hiding it leaves the key working.

    All have priority: they are acted on before the next key is read, which may be for a dialog.
    """
    shown = [
        Binding(
            next(iter(keys.actions)),
            f"footer({word!r})",
            word,
            key_display=keys.shown,
            tooltip=keys.meaning,
            priority=True,
        )
        for word, keys in FOOTER.items()
    ]
    actions = {key: action for keys in _ROWS for key, action in keys.actions.items()}
    actions["comma"] = actions.pop(",")
    return shown + [Binding(*each, show=False, priority=True) for each in actions.items()]
