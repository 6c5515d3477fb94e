"""The keys that change what is looked at, and nothing in the experiment."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from mwm.core.search.settings import Trait
from mwm.core.settings.schema import MonitorSettings
from mwm.core.settings.validation import choices_of, fields_of
from mwm.tui.actions.steering import Steering
from mwm.tui.board import Board
from mwm.tui.feeds.feed import Feed, Frame
from mwm.tui.feeds.reruns import RerunRequest
from mwm.tui.pages import OVERVIEW, pages_for
from mwm.tui.panes.pane import Pane, place_of
from mwm.tui.panes.trends import TrendPane
from mwm.tui.scene import Scene
from mwm.tui.theme import THEMES
from mwm.tui.view import ArmRun, View


class Looking(Steering):
    view: View
    frame: Frame | None
    board: Board

    def follow(self, scene: Scene) -> RerunRequest | None:
        """Fits the panes and the runs that are held to the scene. Gives what they need observed."""
        self.board.arm = scene.arm.settings
        if tuple(self.board.plan()) != self.board.shown:
            self.board.arrange_panes()
        panes = [self.board.panes[key] for key in self.board.shown]
        inside = any(pane.inner for pane in panes)
        leading = replace(scene, view=replace(self.view, run=None))
        held = dict(self.view.held_runs)
        for arm in (arm for arm in scene.arms if inside and arm.index not in held):
            source = scene.fork_source(
                arm.index
            )  # a fork shows the other future of its source's run
            held[arm.index] = held.get(-1 if source is None else source, leading.run(arm))
        self.view = replace(
            self.view, held_runs=tuple(map(ArmRun._make, held.items())) if inside else ()
        )
        scene = replace(scene, view=self.view)
        wanted = {pane.observes for pane in panes} | {
            "selected" if inside and self.view.member else ""
        }
        arms = sorted(scene.arms, key=lambda arm: arm is not scene.arm)
        arms = arms if "every" in wanted else arms[:1] if "selected" in wanted else []
        runs = tuple((arm, scene.run(arm)) for arm in arms if arm.has(Trait.POPULATION))
        trends = any(isinstance(pane, TrendPane) for pane in panes)
        return RerunRequest(scene.frame, runs, trends) if runs else None

    def _look(self, **changes: object) -> None:
        self.view = replace(self.view, **changes)  # type: ignore[arg-type]
        self.redraw()

    def _ask(self, request: Callable[[Feed], None]) -> None:
        if self.feed:
            self.feed.ask(partial(request, self.feed))

    def action_arm(self, steps: int) -> None:
        if self.frame:
            index = (self.view.arm + steps) % len(self.frame.arms)
            self._ask(lambda feed: feed.show_arm(index))
            self._look(arm=index, member=None, ancestor=None, line=None)

    def action_run(self, steps: int) -> None:
        if not (scene := self.scene()):
            return
        if scene.arm.has(Trait.FRONT):
            front = scene.arm.pareto
            picked = front[min(max(scene.place_on_front(scene.arm) + steps, 0), len(front) - 1)]
            size = None if picked == scene.arm.best or picked.stated else picked.size
            self._look(size=size, stated_model=(picked != scene.arm.best and picked.stated) or None)
        elif self.view.held_runs:
            run = (scene.run(scene.arm) + steps) % len(scene.arm.figures)
            self._look(run=run, member=None, ancestor=None, line=None)
        else:  # the leading run has the place before the first
            place = ((-1 if self.view.run is None else self.view.run) + 1 + steps) % (
                len(scene.arm.figures) + 1
            )
            self._look(run=place - 1 if place else None)

    def action_cursor(self, steps: int | None, coarse: bool = False) -> None:
        self._ask(lambda feed: feed.move_cursor(steps, coarse))

    def action_zoom(self, steps: int) -> None:
        self._ask(lambda feed: feed.change_zoom(steps))

    def action_cycle(self, name: str) -> None:
        options: list[object] = [*choices_of(fields_of(MonitorSettings).get(name))] or [False, True]
        self._look(**{name: options[(options.index(getattr(self.view, name)) + 1) % len(options)]})

    def action_light(self) -> None:
        self.theme = next(name for name in THEMES if name != self.theme)
        self.redraw()

    def action_maximise(self, digit: int) -> None:
        key = next((key for key, pane in self.board.panes.items() if pane.digit == digit), None)
        if key is None and not self.board.maximised:
            self.board.page = OVERVIEW
        self.board.maximise(None if key == self.board.maximised else key)
        self.redraw()

    def action_pick_pane(self) -> None:
        from mwm.tui.dialogs.picker import Picker

        if scene := self.scene():
            panes = {
                key: pane.explanation
                for key, pane in self.board.panes.items()
                if scene.arm.has(pane.needs)
            }

            def picked(key: str | None) -> None:
                self.board.maximise(key or self.board.maximised)
                self.redraw()

            self.push_screen(Picker("Pick a pane", panes), picked)

    def action_scroll(self, steps: int, page: bool = False) -> None:
        if isinstance(pane := self.focused, Pane):
            if page:  # a twentieth of a long list, if that is more
                steps *= max(pane.size.height - 2, pane.picture.places // 20, 1)
            if pane.cursor:
                self._move(pane, steps)
            else:
                pane.scroll_relative(y=steps, animate=False)

    def _move(self, pane: Pane, steps: int) -> None:
        """A single step goes round at the ends."""
        if count := pane.picture.places:
            start, now = (
                0 if pane.cursor == "member" else count - 1,
                getattr(self.view, pane.cursor),
            )
            place = min(start if now is None else now, count - 1) + steps
            self._put(pane, place % count if abs(steps) == 1 else min(max(place, 0), count - 1))

    def _put(self, pane: Pane, place: int) -> None:
        """A cursor at its start stays there while the program or its ancestry grows."""
        if pane.cursor == "member":
            self._look(member=place or None, ancestor=None, line=None)
        else:
            self._look(**{pane.cursor: None if place == pane.picture.places - 1 else place})

    def on_pane_moved(self, message: Pane.Moved) -> None:
        if message.place is None:
            self._move(message.pane, message.steps)
        else:
            self._put(message.pane, message.place)

    def action_live_line(self, steps: int) -> None:
        from mwm.core.inspect.listing import live_lines

        if scene := self.scene():
            live = live_lines(scene.picked_model.program)
            now = place_of(self.view.line, len(live))
            later = [(now + steps * n) % len(live) for n in range(1, len(live) + 1)]
            self._look(line=next((place for place in later if live[place]), now))

    def action_point(self, steps: int) -> None:
        self._look(point=(self.view.point or 0) + steps)

    def action_page(self, steps: int) -> None:
        if scene := self.scene():
            names = list(pages_for(scene.arm.settings))
            place = names.index(self.board.page) if self.board.page in names else 0
            self.board.page, self.board.maximised = names[(place + steps) % len(names)], None
            self.redraw()
