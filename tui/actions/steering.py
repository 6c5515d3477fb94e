"""The keys and dialogs that change a running experiment."""

from collections.abc import Callable
from functools import partial
from typing import Any

from textual.app import App

from mwm.core.driver.controls import Controls
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Fork, Seed
from mwm.core.search.settings import ArmSettings, Trait
from mwm.core.settings.validation import choices_of, fields_of, steered
from mwm.tui.dialogs.form import Form
from mwm.tui.feeds.feed import Feed
from mwm.tui.feeds.live import LiveFeed
from mwm.tui.scene import Scene

PACES = (0.5, 1.0, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0, 0.0)


def _umda_setting(arm: ArmSettings, name: str) -> Any:
    if not arm.has(Trait.UMDA):
        raise UserError(f"'{arm.name}' has no UMDA.")
    return getattr(arm, name)


def _switch_umda(arm: ArmSettings) -> dict[str, Any]:
    mode = _umda_setting(arm, "umda")
    if mode not in ("observe", "guide"):
        raise UserError(
            f"'{arm.name}' has no UMDA that could merely observe. s changes its settings."
        )
    return {"umda": "guide" if mode == "observe" else "observe"}


def _scale_rate(arm: ArmSettings, steps: int) -> dict[str, Any]:
    rate = _umda_setting(arm, "umda_rate") * 10.0**steps
    return {"umda_rate": float(f"{min(max(rate, 1e-12), 1.0):.12g}")}


class Steering(App[None]):
    """A generation can take longer than a key should, so the header shows what was asked for."""

    feed: Feed | None = None
    gammas: dict[int, float]

    def scene(self) -> Scene | None:
        raise NotImplementedError

    def redraw(self) -> None:
        raise NotImplementedError

    def _live(self, do: Callable[[LiveFeed, Scene], object]) -> None:
        if not isinstance(self.feed, LiveFeed):
            self.notify("This is a record. `mwm-tui resume` goes on with it.", severity="warning")
        elif scene := self.scene():
            do(self.feed, scene)
            self.redraw()

    def _change(self, changes: Callable[[ArmSettings], dict[str, Any]]) -> None:
        self._live(lambda feed, scene: feed.ask(partial(feed.change, scene.view.arm, changes)))

    def _control(self, do: Callable[[Controls], None]) -> None:
        """These keys also work while the experiment is starting."""
        if isinstance(self.feed, LiveFeed):
            do(self.feed.controls)
        self._live(lambda feed, scene: None)

    def action_pause(self) -> None:
        self._control(lambda controls: controls.pause(not controls.paused))

    def action_step(self) -> None:
        self._control(Controls.step_once)

    def action_go_on(self) -> None:
        self._live(lambda feed, _: feed.ask(feed.go_on))

    def action_pace(self, steps: int) -> None:
        def change(controls: Controls) -> None:
            faster = (i for i, pace in enumerate(PACES) if 0 < controls.pace <= pace)
            place = next(faster, len(PACES) - 1) + steps
            controls.set_pace(PACES[min(max(place, 0), len(PACES) - 1)])

        self._live(lambda feed, _: change(feed.controls))

    def action_nudge(self, steps: int) -> None:
        def nudge(_: LiveFeed, scene: Scene) -> None:
            index = scene.view.arm
            gamma = self.gammas.get(index, scene.frame.arms[index].gamma) + 0.05 * steps
            self.gammas[index] = gamma = round(min(max(gamma, 0.0), 1.0), 10)
            self._change(lambda _: {"gamma": gamma})

        self._live(nudge)

    def action_umda(self) -> None:
        self._change(_switch_umda)

    def action_umda_rate(self, steps: int) -> None:
        self._change(partial(_scale_rate, steps=steps))

    def _settings_form(
        self, heading: str, keys: tuple[str, ...] = (), forking: bool = False
    ) -> None:
        def show(feed: LiveFeed, scene: Scene) -> None:
            index, names = scene.view.arm, {each.name for each in scene.frame.arms}
            arm, at = scene.frame.arms[index], None
            if forking and scene.is_past:
                arm, at = scene.arm.settings, scene.frame.snapshot.generation
            fields = {key: str(getattr(arm, key)) for key in keys or arm.steerable}
            if forking:
                fields["name"] = next(
                    n for i in range(2, 10**6) if (n := f"{arm.name}-{i}") not in names
                )

            def submit(given: dict[str, str]) -> None:
                name = given.pop("name", "")
                after = steered(arm, given)
                changes = {
                    k: getattr(after, k) for k in given if getattr(after, k) != getattr(arm, k)
                }
                if forking and (not name or name in names):
                    raise UserError("Give the fork a name of its own.")
                self.gammas.pop(index, None)
                if forking:
                    feed.ask(partial(feed.apply, Fork(arm.name, name, changes, at)))
                else:
                    feed.ask(partial(feed.change, index, lambda _: changes))

            kinds = fields_of(type(arm))
            hints = ["gamma runs from 0 to 1; 1 is hard assignment."] * ("gamma" in fields)
            hints += [
                f"{key} is {' or '.join(words)}."
                for key in fields
                if (words := choices_of(kinds[key]))
            ]
            title = heading.replace(
                "ARM'", f"{arm.name}'" + (f" at generation {at:,}" if at else "")
            )
            self.push_screen(Form(title, " ".join(hints), fields, submit))

        self._live(show)

    def action_type_gamma(self) -> None:
        self._settings_form("γ of 'ARM'", ("gamma",))

    def action_steer(self) -> None:
        self._settings_form("Steer 'ARM'")

    def action_fork(self) -> None:
        self._settings_form("Fork 'ARM': it goes on under both settings", forking=True)

    def action_type_formula(self) -> None:
        if scene := self.scene():
            from mwm.tui.dialogs.formula import FormulaDialog

            arm = scene.frame.arms[scene.view.arm]

            def seed(text: str) -> None:
                self._live(lambda feed, _: feed.ask(partial(feed.seed, Seed(arm.name, text))))

            self.push_screen(FormulaDialog(arm, scene.problem(scene.arm), seed))
