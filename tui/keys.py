"""Every key, for the app, the footer and the help. All are plain: editors take the others."""

from typing import NamedTuple

from textual.binding import Binding


class Keys(NamedTuple):
    shown: str
    meaning: str
    actions: dict[str, str]
    footer: str = ""


GROUPS = {
    "Run": [
        Keys("space", "pause, resume", {"space": "pause"}, "pause"),
        Keys("n", "one generation", {"n": "step"}),
        Keys("< >", "slower, faster, up to unpaced", {"<": "pace(-1)", ">": "pace(1)"}),
        Keys("c", "continue past the end", {"c": "go_on"}),
        Keys("r p", "restart; pick a preset", {"r": "restart", "p": "pick"}),
    ],
    "Steer the selected arm": [
        Keys("+/-", "γ by 0.05", {"+": "nudge(1)", "=": "nudge(1)", "-": "nudge(-1)"}, "γ"),
        Keys("g", "type a γ", {"g": "type_gamma"}),
        Keys("u", "the UMDA observes or guides", {"u": "umda"}),
        Keys("( )", "the UMDA's rate ÷10, ×10", {"(": "umda_rate(-1)", ")": "umda_rate(1)"}),
        Keys("s", "change its settings", {"s": "steer"}),
        Keys("f", "fork it, with a changed setting", {"f": "fork"}, "fork"),
        Keys("t", "type a formula to score or seed", {"t": "type_formula"}),
    ],
    "Look": [
        Keys("a", "next arm; A the previous", {"a": "arm(1)", "A": "arm(-1)"}, "arm"),
        Keys("[ ]", "previous, next run or formula", {"[": "run(-1)", "]": "run(1)"}),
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
        Keys("↑ ↓ tab", "scroll a pane; choose which", {"up": "scroll(-1)", "down": "scroll(1)"}),
        Keys(
            "pgup pgdn",
            "scroll by a page",
            {"pageup": "scroll(-1, True)", "pagedown": "scroll(1, True)"},
        ),
        Keys("y", "log or linear errors", {"y": "cycle('log_axis')"}),
        Keys("x", "generations or evaluations", {"x": "cycle('x_axis')"}),
        Keys("m", "median, mean or share solved", {"m": "cycle('statistic')"}),
        Keys("d", "probabilities or their deviation", {"d": "cycle('umda_view')"}),
        Keys("l b", "light or dark; braille or blocks", {"l": "light", "b": "cycle('braille')"}),
    ],
    "Leave with": [
        Keys("e", "export the log, a program or a figure", {"e": "export"}, "export"),
        Keys("?", "this help", {"?": "help"}, "help"),
        Keys("q", "save and quit", {"q": "leave"}, "quit"),
    ],
}


def bindings() -> list[Binding]:
    rows = [keys for group in GROUPS.values() for keys in group]
    rows.sort(key=lambda keys: keys.footer in ("fork", "rewind"))  # a narrow footer loses these
    return [
        Binding(
            "comma" if key == "," else key,
            action,
            keys.footer,
            show=bool(keys.footer) and not place,
            key_display=keys.shown,
            tooltip=keys.meaning,
            priority=True,  # acted on before the next key is read, which may be meant for a dialog
        )
        for keys in rows
        for place, (key, action) in enumerate(keys.actions.items())
    ]
