"""The keys that steer the selected arm: they change its settings, fork it or seed it.

To seed an arm is to put a program that the user has typed among its own programs.
Each key sends a request to the live feed, which applies it between two generations and records it.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

from mwm.core.errors import UserError
from mwm.core.experiment.commands import Fork, Seed
from mwm.core.search.settings import ArmSettings, Trait
from mwm.tui.actions.controller import Controller
from mwm.tui.dialogs.settings import fork_form, settings_form
from mwm.tui.feeds.live import Changes, LiveFeed
from mwm.tui.scene import Scene

GAMMA_STEP = 0.05
# The keys keep a UMDA's learning rate between this least value and 1.
LEAST_UMDA_RATE = 1e-12
# New values are rounded to this precision, so that repeated steps leave no binary residue, as
# in 0.7500000000000001.
GAMMA_DECIMALS = 10
RATE_DIGITS = 12


@dataclass(frozen=True)
class _LiveArm:
    """The selected arm of a running experiment, at the moment when a key was pressed."""

    feed: LiveFeed
    scene: Scene

    @property
    def index(self) -> int:
        return self.scene.view.arm

    @property
    def settings(self) -> ArmSettings:
        """Return its present settings, even if the screen shows the past."""
        return self.scene.frame.arms[self.index]

    def change(self, changes: Changes) -> None:
        self.feed.ask(partial(self.feed.change, self.index, changes))


class Steering(Controller):
    """Only a live experiment can be steered, and only once it has its first frame."""

    def _live_arm(self) -> _LiveArm | None:
        feed = self.live_feed()
        scene = self.presenter.scene()
        return _LiveArm(feed, scene) if feed and scene else None

    def nudge_gamma(self, steps: int) -> None:
        arm = self._live_arm()
        if arm is None:
            return
        # Quick presses add up, since each starts from the γ that the last one asked for.
        gamma = self.presenter.asked_gammas.get(arm.index, arm.settings.gamma)
        gamma = min(max(gamma + GAMMA_STEP * steps, 0.0), 1.0)
        gamma = round(gamma, GAMMA_DECIMALS)
        self.presenter.asked_gammas[arm.index] = gamma
        arm.change(lambda _settings: {"gamma": gamma})
        self.presenter.redraw()

    def switch_umda(self) -> None:
        """Let a UMDA that only observes guide the search, or the other way round."""
        if arm := self._live_arm():
            arm.change(_other_umda_mode)

    def scale_umda_rate(self, powers_of_ten: int) -> None:
        if arm := self._live_arm():
            arm.change(partial(_scaled_umda_rate, powers_of_ten=powers_of_ten))

    def type_gamma(self) -> None:
        if arm := self._live_arm():
            self._open_settings_form(arm, f"γ of '{arm.settings.name}'", ("gamma",))

    def edit_settings(self) -> None:
        """Open a form with all the settings that may change while the arm runs."""
        if arm := self._live_arm():
            self._open_settings_form(arm, f"Steer '{arm.settings.name}'", arm.settings.steerable)

    def _open_settings_form(self, arm: _LiveArm, heading: str, keys: tuple[str, ...]) -> None:
        def apply(changes: dict[str, Any]) -> None:
            self.presenter.asked_gammas.pop(arm.index, None)
            arm.change(lambda _settings: changes)

        self.app.push_screen(settings_form(heading, arm.settings, keys, apply))

    def fork(self) -> None:
        """Ask for the settings of a copy of the arm, which sets off from the generation shown."""
        arm = self._live_arm()
        if arm is None:
            return

        def apply(command: Fork) -> None:
            self.presenter.asked_gammas.pop(arm.index, None)
            arm.feed.ask(partial(arm.feed.apply, command))

        scene = arm.scene
        taken_names = {settings.name for settings in scene.frame.arms}
        if scene.is_past:
            generation = scene.frame.snapshot.generation
            form = fork_form(scene.arm.settings, generation, taken_names, apply)
        else:
            form = fork_form(arm.settings, None, taken_names, apply)
        self.app.push_screen(form)

    def type_formula(self) -> None:
        """Open the dialog that scores a typed formula. Scoring also works on a record."""
        scene = self.presenter.scene()
        if scene is None:
            return
        from mwm.tui.dialogs.formula import FormulaDialog

        settings = scene.frame.arms[scene.view.arm]

        def seed(text: str) -> None:
            if arm := self._live_arm():
                arm.feed.ask(partial(arm.feed.seed, Seed(settings.name, text)))

        self.app.push_screen(FormulaDialog(settings, scene.problem(scene.arm), seed))


def _umda_setting(arm: ArmSettings, key: str) -> Any:
    if not arm.has(Trait.UMDA):
        raise UserError(f"'{arm.name}' has no UMDA.")
    return getattr(arm, key)


def _other_umda_mode(arm: ArmSettings) -> dict[str, Any]:
    mode = _umda_setting(arm, "umda")
    if mode not in ("observe", "guide"):
        raise UserError(
            f"'{arm.name}' has no UMDA that could merely observe. s changes its settings."
        )
    return {"umda": "guide" if mode == "observe" else "observe"}


def _scaled_umda_rate(arm: ArmSettings, powers_of_ten: int) -> dict[str, Any]:
    rate = _umda_setting(arm, "umda_rate") * 10.0**powers_of_ten
    rate = min(max(rate, LEAST_UMDA_RATE), 1.0)
    return {"umda_rate": float(f"{rate:.{RATE_DIGITS}g}")}
