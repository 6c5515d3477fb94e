"""The figures that a linear or a Cartesian run reports about its population each generation."""

from mwm.core.arrays import Floats, Row, Struct
from mwm.core.machine.jit import inlined
from mwm.core.search.ranks import median

# A run has improved if its best error has fallen by more than this.
IMPROVEMENT = 1e-9


@inlined
def report_population(run: Struct, errors: Row, lengths: Row, members: int, spare: Floats) -> None:
    """Write the population's median error and mean length to the run's figures.

    `errors` and `lengths` have an entry for each of the `members`. `spare` is working memory.
    """
    run.median = median(errors, members, spare)
    total_length = 0
    for member in range(members):
        total_length += lengths[member]
    run.mean_length = total_length / members
