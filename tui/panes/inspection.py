"""Programs worked out for display. A champion lasts many frames, so results are kept."""

from __future__ import annotations

from functools import lru_cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mwm.core.experiment.setup import Setup
    from mwm.core.experiment.snapshot import ArmSnapshot
    from mwm.core.export.listing import Annotated
    from mwm.core.export.model import Model
    from mwm.core.search.interface import ArmSettings, Candidate
    from mwm.tui.view import Scene


@lru_cache(64)
def _model(setup: Setup, arm: ArmSettings, candidate: Candidate, generation: int) -> Model:
    from mwm.core.export.model import Model, thinned

    program = setup.program(arm, candidate)
    return Model(program, thinned(setup.problem(arm, generation)), candidate.gamma)


def model_of(scene: Scene, arm: ArmSnapshot, candidate: Candidate | None = None) -> Model:
    """By default the program that the scene shows for the arm. A large table is thinned."""
    setup = scene.frame.setup
    start = setup.epoch(scene.frame.snapshot.generation) * (setup.settings.problem.period or 0) + 1
    return _model(setup, arm.settings, candidate or scene.candidate(arm), start)


@lru_cache(16)
def annotated(model: Model) -> list[Annotated]:
    from mwm.core.export.listing import annotate

    return annotate(model)


@lru_cache(128)
def glimpse(model: Model) -> str:
    """On one line, and rounded hard: for where only its beginning fits."""
    from mwm.core.machine.formula import Notation

    return model.written(Notation(3)).text("; ")


@lru_cache(16)
def readable(model: Model) -> str:
    return model.readable
