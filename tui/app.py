"""The monitor is a Textual app that connects the other parts, and does little itself.

    keys ──▶ controllers ──▶ feed ──▶ frames ──▶ presenter ──▶ header and panes
                  └────────── the view ────────────▲

`keys.py` says which controller's method each key calls. A controller either sends a request to the
feed, whose thread runs the experiment, or changes the view, which is what the user looks at.
"""

import logging
from typing import ClassVar

from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Footer

from mwm.tui import keys
from mwm.tui.actions.appearance import Appearance
from mwm.tui.actions.experiments import Experiments
from mwm.tui.actions.exporting import Exporting
from mwm.tui.actions.navigation import Navigation
from mwm.tui.actions.pacing import Pacing
from mwm.tui.actions.pane_cursors import PaneCursors
from mwm.tui.actions.selection import Selection
from mwm.tui.actions.steering import Steering
from mwm.tui.dialogs.dialog import Dialog
from mwm.tui.launch import Launch, Launcher
from mwm.tui.panes.pane import Pane
from mwm.tui.presenter import FEW_COLOURS, Presenter
from mwm.tui.theme import DARK_THEME, THEMES, textual_theme

# A warning from the engine comes unasked, so it stays long enough to be noticed and read.
WARNING_SECONDS = 15
# While a dialog is open, the app's other actions are off, so that the dialog gets their keys.
ACTIONS_IN_DIALOGS = ("quit", "focus_next", "focus_previous")


class _WarningToasts(logging.Handler):
    """It shows the engine's warnings, which would otherwise be printed over the screen."""

    def __init__(self, app: App[None]) -> None:
        super().__init__()
        self._app = app

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        self._app.notify(message, severity="warning", timeout=WARNING_SECONDS, markup=False)


class Monitor(App[None]):
    """The monitor opens with the experiment of `launch`, or else with the list of presets.

    The `launcher` makes the launches of any later experiments, which the user asks for by keys.
    """

    CSS_PATH = "monitor.tcss"
    TITLE = "mwm-tui"
    ENABLE_COMMAND_PALETTE = False
    AUTO_FOCUS = None
    BINDINGS: ClassVar[list[BindingType]] = [
        *keys.bindings(),
        Binding("ctrl+c", "quit", show=False, priority=True),
    ]

    def __init__(self, launch: Launch | None, launcher: Launcher) -> None:
        super().__init__()
        self._first_launch = launch
        self._warning_toasts = _WarningToasts(self)
        self.presenter = Presenter(self)

        # The table of keys refers to the controllers by these names.
        self.experiments = Experiments(self, self.presenter, launcher)
        self.pacing = Pacing(self, self.presenter)
        self.steering = Steering(self, self.presenter)
        self.selection = Selection(self, self.presenter)
        self.navigation = Navigation(self, self.presenter)
        self.pane_cursors = PaneCursors(self, self.presenter)
        self.appearance = Appearance(self, self.presenter)
        self.exporting = Exporting(self, self.presenter)

        for name, palette in THEMES.items():
            self.register_theme(textual_theme(name, palette))
        self.theme = DARK_THEME

    def compose(self) -> ComposeResult:
        yield self.presenter.header
        yield self.presenter.waiting
        yield self.presenter.board
        yield Footer(compact=True)

    def on_mount(self) -> None:
        logging.getLogger("mwm").addHandler(self._warning_toasts)
        self.set_class(self.console.color_system not in ("truecolor", "256"), FEW_COLOURS)
        if self._first_launch:
            self.experiments.start(self._first_launch, is_essential=True)
        else:
            self.experiments.pick_preset()

    def on_unmount(self) -> None:
        self.presenter.rerun_worker.close()
        logging.getLogger("mwm").removeHandler(self._warning_toasts)

    async def on_event(self, event: events.Event) -> None:
        """Pass every event on. After a key, wait for any dialog that it has opened."""
        if not isinstance(event, events.Key):
            await super().on_event(event)
            return
        self.presenter.rerun_worker.give_way_to_key()
        await super().on_event(event)
        # Over a slow link `g0.4` arrives at once, so the form must be ready before the next key.
        if self.screen_stack and isinstance(self.screen, Dialog):
            await self.screen.ready.wait()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Tell Textual whether a binding is on. The footer shows only those that are."""
        if action == "footer_entry":
            (label,) = parameters
            if not keys.FOOTER[str(label)].is_in_footer(self.presenter.scene()):
                return False
        dialog_is_open = len(self.screen_stack) != 1
        return not dialog_is_open or action in ACTIONS_IN_DIALOGS

    def action_route_key(self, key: str) -> None:
        keys.ACTIONS[key].carry_out(self)

    def action_footer_entry(self, label: str) -> None:
        self.action_route_key(keys.FOOTER[label].first_key)

    # Textual calls the next three methods for the messages `FrameMade`, `RerunsAdvanced` and
    # `Pane.Moved`, which it matches by name.

    def on_frame_made(self) -> None:
        self.presenter.take_frame()

    def on_reruns_advanced(self) -> None:
        self.presenter.take_reruns()

    def on_pane_moved(self, message: Pane.Moved) -> None:
        self.pane_cursors.follow_mouse(message)

    def on_resize(self) -> None:
        self.call_after_refresh(self.presenter.redraw)
