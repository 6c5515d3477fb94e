"""Lexicase selection and parsimony choose parents as their methods say."""

import numba
import numpy as np
import pytest

from mwm.core import api
from mwm.core.machine.jit import pointer
from mwm.core.search.results import RUN
from mwm.core.search.selection import lexicase, lexicase_scratch, set_epsilons
from tests.support import reference


@numba.njit
def select_many(runs, misses, lengths, room, chosen):
    set_epsilons(misses, room)
    for i in range(len(chosen)):
        chosen[i] = lexicase(runs[0], misses, pointer(lengths, 0), 0.0, room)


def test_lexicase_selection_follows_the_plain_method(random):
    misses, runs, chosen = (
        np.abs(random.standard_cauchy((7, 30))),
        np.zeros(1, RUN),
        np.zeros(200, int),
    )
    misses[2, 5] = misses[3, :20] = np.inf
    select_many(runs, misses, np.ones(30, np.int16), lexicase_scratch(7, 30), chosen)
    with np.errstate(invalid="ignore"):
        deviations = np.abs(misses - np.median(misses, axis=1, keepdims=True))
    epsilons, stream, order = (
        np.nan_to_num(np.median(deviations, axis=1)),
        reference.SplitMix(0),
        list(range(7)),
    )
    for expected in chosen:
        pool = list(range(30))
        for turn in range(7):
            if len(pool) > 1:
                place = turn + stream.below(7 - turn)
                order[turn], order[place] = order[place], order[turn]
                row = misses[order[turn]]
                pool = [
                    each for each in pool if row[each] <= row[pool].min() + epsilons[order[turn]]
                ]
        assert pool[stream.below(len(pool))] == expected
    assert len(set(chosen)) > 5


@pytest.mark.parametrize("preset", ["degree13", "clegg-septic"])
def test_parsimony_shortens_programs(preset):
    def length(parsimony):
        log = api.run(
            preset, runs=6, generations=25, population=100, seed=1, parsimony=parsimony
        ).log()
        return np.mean(log["mean_length"][-12:])

    assert length(0.5) < 0.8 * length(0)
