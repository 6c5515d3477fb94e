"""A thread that works runs out again from their seeds, for the panes that look inside them.

It rests while none of those panes is on the screen, and never touches the experiment or its record.
It serves only the newest request, and gives up one that the user has moved away from.

A run's trend is the size and the diversity of its population in some of its generations. An
`Observer` does the rerunning, and keeps its state, so that it can go on to a later generation.
"""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from msgspec import structs

from mwm.core.errors import UserError
from mwm.tui.feeds.frame import Frame
from mwm.tui.feeds.reruns import TREND, RerunRequest, Reruns, TrendPoint
from mwm.tui.view import ArmRun

if TYPE_CHECKING:
    from mwm.core.experiment.setup import Setup
    from mwm.core.experiment.snapshot import ArmSnapshot
    from mwm.core.population.observer import Observer
    from mwm.core.population.population import Population

# A trend has at most about this many points, since each one measures a whole population.
TREND_POINTS = 24
# During long work, the screen is told of the progress this often.
REPORT_SECONDS = 0.25
# After a key the thread sleeps for this long, so that the key has the interpreter to itself.
KEY_SECONDS = 0.06
# This many runs are kept after they have left the screen, in case the user turns back. Each can
# take much memory.
SPARE_RUNS = 2


class _KeptRun(NamedTuple):
    """The work done on a run so far, from which a later request goes on."""

    observer: Observer
    trend_points: dict[int, TrendPoint]  # by generation


class RerunWorker:
    """The screen calls the public methods, and reads `reruns` whenever `on_progress` is called."""

    def __init__(self, on_progress: Callable[[], object]) -> None:
        self.reruns = Reruns()
        self.failure: BaseException | None = None  # an unexpected error, for the screen to raise
        self._on_progress = on_progress
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._wake = threading.Event()
        self._request: RerunRequest | None = None
        self._closed = False
        self._quiet_until = 0.0

        # Only the worker's thread uses these. The run that was used longest ago comes first.
        self._kept_runs: dict[ArmRun, _KeptRun] = {}
        self._setup_of_kept_runs: Setup | None = None

    def ask_for(self, request: RerunRequest | None) -> None:
        """Replace the request. None says that no pane needs a rerun."""
        previous = self._request
        self._request = request
        if request is None:
            return
        self._drop_results_of_other_experiments(request.frame)
        if previous and previous.has_same_subject(request) and previous.has_same_time(request):
            return
        if self._thread.ident is None:
            self._thread.start()
        self.reruns = replace(self.reruns, complete=False)
        self._wake.set()

    def give_way_to_key(self) -> None:
        self._quiet_until = time.monotonic() + KEY_SECONDS

    def close(self) -> None:
        self._closed = True
        self._request = None
        self._wake.set()

    def _drop_results_of_other_experiments(self, frame: Frame) -> None:
        setups = {origin.setup for origin in frame.origins.values()}
        if any(population.setup not in setups for population in self.reruns.populations.values()):
            self.reruns = Reruns()

    # The methods below run on the worker's thread.

    def _serve(self) -> None:
        while self._wake.wait() and not self._closed:
            self._wake.clear()
            request = self._request
            if request is None:
                continue
            refusal = ""
            try:
                self._work_until_outdated(request)
            except UserError as error:
                refusal = str(error)
            except BaseException as error:
                self.failure = error
            self._report(refusal, complete=not self._wake.is_set())

    def _work_until_outdated(self, request: RerunRequest) -> None:
        next_report = time.monotonic() + REPORT_SECONDS
        self._forget_unwanted_runs(request)
        for arm, run in request.runs.items():
            for status in self._rerun(request, arm, run):
                quiet_seconds = self._quiet_until - time.monotonic()
                if quiet_seconds > 0:
                    time.sleep(quiet_seconds)
                if self._is_outdated(request):
                    return
                if time.monotonic() > next_report:
                    self._report(status, complete=False)
                    next_report = time.monotonic() + REPORT_SECONDS

    def _is_outdated(self, request: RerunRequest) -> bool:
        newest = self._request
        if newest is None or not newest.has_same_subject(request):
            return True
        # A running experiment would outdate every request before it was met. So while it runs, a
        # request for a later generation does not cancel the present one.
        return newest.frame.state != "running" and not newest.has_same_time(request)

    def _report(self, status: str, complete: bool) -> None:
        self.reruns = replace(self.reruns, status=status, complete=complete)
        self._on_progress()

    def _forget_unwanted_runs(self, request: RerunRequest) -> None:
        if request.frame.setup is not self._setup_of_kept_runs:
            self._setup_of_kept_runs = request.frame.setup
            self._kept_runs = {}
        kept = self._kept_runs
        unwanted = [key for key in kept if key not in request.keys]
        for key in unwanted[:-SPARE_RUNS]:
            del kept[key]
        before = self.reruns
        self.reruns = Reruns(
            populations={key: value for key, value in before.populations.items() if key in kept},
            trends={key: value for key, value in before.trends.items() if key in kept},
            complete=False,
        )

    def _take_up(self, frame: Frame, arm: ArmSnapshot, run: int) -> _KeptRun:
        """Return the work done on a run, or begin it, and mark it as the one used last."""
        from mwm.core.population.observer import Observer

        key = ArmRun(arm.index, run)
        kept = self._kept_runs.pop(key, None)
        if kept is None:
            origin = frame.origins[arm.index]
            settings = structs.replace(arm.settings, name=origin.name)
            kept = _KeptRun(Observer(origin.setup, origin.script, settings, run), {})
        self._kept_runs[key] = kept
        return kept

    def _rerun(self, request: RerunRequest, arm: ArmSnapshot, run: int) -> Iterator[str]:
        """Put one run's population and trend into `reruns`. Yield a status after each step."""
        key = ArmRun(arm.index, run)
        script = request.frame.origins[arm.index].script
        observer, points = self._take_up(request.frame, arm, run)
        on_trend = _trend_generations(request.frame, arm) if request.with_trends else []
        unmeasured = [generation for generation in on_trend if generation not in points]

        for generation in sorted({arm.generation, *unmeasured}):
            for _ in observer.steps(script, generation):
                yield f"Working run {run + 1} out again: generation {observer.generation:,}"
            population = observer.population()
            if generation == arm.generation:  # It is the generation shown.
                # The rerun must match the recorded figures. After a command in this generation the
                # screen's figures may have been scored again, so they cannot be compared.
                if all(event.generation != generation for event in script):
                    population.check(arm.figures)
                populations = self.reruns.populations | {key: population}
                self.reruns = replace(self.reruns, populations=populations)
            if generation in on_trend:
                points[generation] = _trend_point(generation, population)
            if on_trend:
                trend = np.array([points[when] for when in on_trend if when in points], TREND)
                self.reruns = replace(self.reruns, trends=self.reruns.trends | {key: trend})


def _trend_generations(frame: Frame, arm: ArmSnapshot) -> list[int]:
    """Spread a trend's points over the generations that the arm's other charts show."""
    from mwm.core.record.reader import spaced

    series = frame.series.get(arm.index)
    last = arm.generation
    if series is not None and len(series):
        last = int(series["generation"][-1])
    return spaced(min(frame.window.first, last), last, TREND_POINTS)


def _trend_point(generation: int, population: Population) -> TrendPoint:
    return TrendPoint(
        generation=generation,
        evaluations=population.figures.evaluations,
        runs=1,
        length=population.lengths.mean(),
        effective=population.effective_lengths.mean(),
        diversity=population.behaviours / len(population.lengths),
    )
