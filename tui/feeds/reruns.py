"""A thread that works runs out again for the panes that look inside them.

It rests while none of those is on the screen, and never touches the experiment or its record.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import structs

from mwm.core.arrays import Array
from mwm.core.errors import UserError

if TYPE_CHECKING:
    from mwm.core.experiment.snapshot import ArmSnapshot
    from mwm.core.population.observer import Observer
    from mwm.core.population.population import Population
    from mwm.tui.feeds.feed import Frame

# A point of the charts of size and diversity, of which there are at most so many.
TREND = np.dtype(
    [
        (name, "f8")
        for name in ("generation", "evaluations", "runs", "length", "effective", "diversity")
    ]
)
POINTS = 24
REPORT_SECONDS, KEY_SECONDS, SPARE_RUNS = 0.25, 0.06, 2


class RerunRequest(NamedTuple):
    frame: Frame
    runs: tuple[tuple[ArmSnapshot, int], ...]  # the selected arm's first
    trends: bool

    @property
    def subject(self) -> object:
        return self.frame.setup, [(arm.index, run) for arm, run in self.runs], self.trends

    @property
    def moment(self) -> object:
        return self.frame.snapshot.generation, self.trends and self.frame.window


class Reruns(NamedTuple):
    """By arm and run. Until it is `complete`, a population may be of another generation."""

    populations: dict[tuple[int, int], Population] = {}  # noqa: RUF012 (never changed in place)
    trends: dict[tuple[int, int], Array] = {}  # noqa: RUF012
    status: str = ""  # how far the work is, or why it cannot be done
    complete: bool = True


class RerunWorker:
    def __init__(self, on_insight: Callable[[], object]) -> None:
        self.insight, self.on_insight = Reruns(), on_insight
        self.failure: BaseException | None = None
        self._wish: RerunRequest | None = None
        self._wanted, self._thread = (
            threading.Event(),
            threading.Thread(target=self._serve, daemon=True),
        )
        self._runs: dict[tuple[int, int], tuple[Observer, dict[int, tuple[float, ...]]]] = {}
        self._closed, self._quiet_until = False, 0.0

    def want(self, wish: RerunRequest | None) -> None:
        before, self._wish = self._wish, wish
        setups = wish and {origin.setup for origin in wish.frame.origins.values()}
        if setups and any(each.setup not in setups for each in self.insight.populations.values()):
            self.insight = Reruns()  # they are of the experiment before
        if wish and not (before and (before.subject, before.moment) == (wish.subject, wish.moment)):
            if self._thread.ident is None:
                self._thread.start()
            self.insight = self.insight._replace(complete=False)
            self._wanted.set()

    def give_way(self) -> None:
        """To a key, which would otherwise have to share the interpreter."""
        self._quiet_until = time.monotonic() + KEY_SECONDS

    def close(self) -> None:
        self._closed, self._wish = True, None
        self._wanted.set()

    def _outdated(self, wish: RerunRequest) -> bool:
        """A running experiment would outdate every wish before it is met, so it does not."""
        now = self._wish
        if now is None or now.subject != wish.subject:
            return True
        return now.frame.state != "running" and now.moment != wish.moment

    def _serve(self) -> None:
        setup = None
        while self._wanted.wait() and not self._closed:
            self._wanted.clear()
            if (wish := self._wish) is None:
                continue
            if wish.frame.setup is not setup:
                setup, self._runs = wish.frame.setup, {}
            status, report = "", time.monotonic() + REPORT_SECONDS
            try:
                for progress in self._work(wish):
                    if (pause := self._quiet_until - time.monotonic()) > 0:
                        time.sleep(pause)
                    if self._outdated(wish):
                        break
                    if time.monotonic() > report:
                        self._publish(progress, False)
                        report = time.monotonic() + REPORT_SECONDS
            except UserError as error:
                status = str(error)
            except BaseException as error:
                self.failure = error
            self._publish(status, not self._wanted.is_set())

    def _publish(self, status: str, complete: bool) -> None:
        self.insight = self.insight._replace(status=status, complete=complete)
        self.on_insight()

    def _work(self, wish: RerunRequest) -> Iterator[str]:
        from mwm.core.population.observer import Observer
        from mwm.core.record.reader import spaced

        frame, keys = wish.frame, [(arm.index, run) for arm, run in wish.runs]
        others = [key for key in self._runs if key not in keys]
        for key in others[:-SPARE_RUNS]:
            del self._runs[key]
        populations = {k: v for k, v in self.insight.populations.items() if k in self._runs}
        trends = {k: v for k, v in self.insight.trends.items() if k in self._runs}
        self.insight = Reruns(populations, trends, "", False)
        for key, (arm, run) in zip(keys, wish.runs, strict=True):
            (_, setup, name, script), shown = frame.origins[arm.index], arm.generation
            settings, fresh = structs.replace(arm.settings, name=name), key not in self._runs
            observer, points = self._runs[key] = (
                (Observer(setup, script, settings, run), {}) if fresh else self._runs.pop(key)
            )
            known = frame.series.get(arm.index, np.empty(0, TREND))["generation"]
            last = int(known[-1]) if len(known) else shown
            wanted = spaced(min(frame.window[0], last), last, POINTS) if wish.trends else []
            for generation in sorted({shown, *(each for each in wanted if each not in points)}):
                for _ in observer.steps(script, generation):
                    yield f"Working run {run + 1} out again: generation {observer.generation:,}"
                found = observer.population()
                if generation == shown:
                    # After a change the screen has figures that no generation has had yet.
                    if all(event.generation != shown for event in script):
                        found.check(arm.figures)
                    self.insight = self.insight._replace(
                        populations=self.insight.populations | {key: found}
                    )
                if generation in wanted:
                    lengths = found.lengths.mean(), found.effective_lengths.mean()
                    share = found.behaviours / len(found.lengths)
                    points[generation] = generation, found.figures[2], 1, *lengths, share
                if wanted:
                    series = np.array([points[each] for each in wanted if each in points], TREND)
                    self.insight = self.insight._replace(trends=self.insight.trends | {key: series})
