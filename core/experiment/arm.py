"""One setting of one algorithm: its runs, its γ schedule, and its best program ever."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from msgspec import Struct

from mwm.core.arrays import Array
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import ArmSnapshot, summarise
from mwm.core.search.algorithms import AnyArm, search_of
from mwm.core.search.results import FIGURES, Candidate
from mwm.core.search.runs import streams
from mwm.core.settings.validation import steered


class ArmState(Struct):
    """What a checkpoint keeps of an arm besides its search's arrays."""

    settings: AnyArm
    steered: bool = False
    improvements: float = 0.0
    best: Candidate | None = None


class Arm:
    def __init__(self, setup: Setup, index: int, state: ArmState, runs: range, generation: int):
        self.setup, self.index, self.state, self.first_run = setup, index, state, runs.start
        self.epoch = setup.epoch(generation)
        problem = setup.problem(state.settings, generation)
        seeds = streams(setup.settings.seed, index, runs)
        self.search = search_of(state.settings)(state.settings, problem, seeds)
        self.search.runs["gamma"], self.search.runs["stale"] = state.settings.gamma, True
        self.search.pin(setup.models(state.settings), setup.settings.problem.shared)
        self.champions: tuple[bytes, ...] = ()
        # Why its search cannot go on as it was recorded. Such an arm rests until it is restarted.
        self.lost = ""

    @property
    def stopped(self) -> bool:
        runs = self.search.runs
        if not self.search.stops_when_solved or self.setup.settings.problem.period:
            return False
        return bool(runs["solved"].all() and not runs["stale"].any())

    def _set_gamma(self, gamma: float | Array) -> None:
        runs = self.search.runs
        runs["stale"] |= runs["gamma"] != gamma
        runs["gamma"] = gamma

    def change(self, changes: Mapping[str, Any]) -> None:
        self.state.settings = self.search.settings = steered(self.state.settings, changes)
        if "gamma" in changes:
            self._set_gamma(self.state.settings.gamma)

    def _follow_schedule(self, generation: int, spent: Array | bool) -> None:
        s, runs = self.state.settings, self.search.runs
        if s.gamma_schedule == "rising":
            left = max(s.gamma_ramp - generation, 0) / max(s.gamma_ramp - 1, 1)
            gamma = np.full(len(runs), 1 - (1 - s.gamma) * left)
        elif s.gamma_schedule == "adaptive" and generation > 1:
            runs["stalled"] = np.where(runs["improved"], 0, runs["stalled"] + 1)
            stuck = runs["stalled"] >= s.gamma_patience
            runs["stalled"][stuck] = 0
            gamma = runs["gamma"] + s.gamma_step * (1.0 * runs["improved"] - stuck)
            gamma = gamma.clip(min(s.gamma_floor, s.gamma), s.gamma)
        else:
            return
        resting = spent | (runs["solved"] & self.search.stops_when_solved)
        self._set_gamma(np.where(resting, runs["gamma"], gamma.round(10)))

    def has_spent(self, budget: int | None) -> bool:
        return self.state.settings.has_spent(self.search.runs, budget)

    def prepare(self, generation: int, budget: int | None) -> Callable[[Array], None]:
        """An arm that has spent its budget rests, and goes on reporting, while others catch up."""
        spent = budget is not None and self.state.settings.spent_runs(self.search.runs, budget)
        self.search.breeding, self.search.budget = budget is None or not np.all(spent), budget
        if self.search.breeding:
            self._follow_schedule(generation, spent)
        else:
            self.search.runs["improved"] = self.search.runs["new_champion"] = False
        if self.setup.epoch(generation) != self.epoch:
            self.epoch = self.setup.epoch(generation)
            self.search.problem = self.setup.problem(self.state.settings, generation)
            self.search.runs["stale"], self.state.best = True, None
        return self.search.prepare(generation)

    def conclude(self, generation: int) -> ArmSnapshot:
        search, state, runs = self.search, self.state, self.search.runs
        recommended = search.conclude()
        first_time = runs["solved"] & (runs["solved_after"] == 0)
        np.copyto(runs["solved_after"], runs["evaluations"], where=first_time)
        runs["solved_after"] *= runs["solved"]  # a change of γ or of the target can undo it
        figures = np.empty(len(runs), FIGURES)
        figures[:] = runs[list(FIGURES.names or ())]
        changed = np.flatnonzero(runs["new_champion"] | (not self.champions)).tolist()
        if changed:
            champions = list(self.champions) or [b""] * len(runs)
            for run in changed:
                champions[run] = search.champion(run)
            self.champions = tuple(champions)
        run = int(figures["best"].argmin())
        _, gamma, error, *_, size, _, _ = figures[run].tolist()
        if recommended:
            state.best = recommended[0]
        elif state.best is None or error < state.best.error:
            state.best = Candidate(self.champions[run], gamma, error, self.first_run + run, size)
        summary = summarise(generation, figures, state.improvements)
        state.improvements = float(summary["improvements"])
        umda = search.probabilities()
        return ArmSnapshot(
            self.index,
            state.settings,
            state.steered,
            figures,
            summary,
            self.champions,
            None if umda is None else umda.astype("<f4", order="C").ravel(),
            state.best,
            recommended[1] if recommended else (),
        )
