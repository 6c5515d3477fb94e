"""Run a large experiment as a study in batches.

A batch is some runs of one arm. A worker takes it from the first generation to the last, and sends
back its rows for the record. Only the batches that are running need memory. Runs are independent,
so the log is the same as if they had all advanced together.

A study keeps no checkpoint. Resuming it runs the batches that its record lacks. Its *plan*, of the
type `Extend`, has the last generation and any budget of evaluations.
"""

import itertools
import math
import time
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from importlib.metadata import version
from typing import NamedTuple

from mwm.core.driver.controls import Controls
from mwm.core.driver.driver import Driver
from mwm.core.driver.plans import INTERRUPTED
from mwm.core.driver.recording import Collector
from mwm.core.driver.workers import Workers
from mwm.core.errors import UserError
from mwm.core.experiment.commands import Extend
from mwm.core.experiment.experiment import Batch, Experiment
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import Snapshot, summarise
from mwm.core.limits import require_memory
from mwm.core.record.format import Rows, as_json
from mwm.core.record.writer import Writer
from mwm.core.search.results import FIGURES
from mwm.core.search.settings import Trait

# A batch gets as many runs as fit into about this much memory.
BATCH_BYTES = 32_000_000
# A batch holds its figures compressed. They are reckoned to shrink by this factor.
FIGURES_PACKING = 4
# A study reports its progress, and notices a stop, at least this often.
REPORT_SECONDS = 0.25
# Finished batches reach the disk at least this often.
COMMIT_SECONDS = 1.0
# More batches are handed out than can run at once, so that no worker waits for its next one.
BATCHES_PER_WORKER = 2
SPARE_BATCHES = 2


def batch_size(setup: Setup, arm_index: int) -> int:
    """Return how many of an arm's runs go into one batch."""
    settings = setup.settings
    arm = settings.arms[arm_index]
    if not arm.has(Trait.INDEPENDENT_RUNS):
        return settings.runs
    # This is one run's history. Its `footprint` is the bytes that it needs while it runs.
    history_bytes = settings.generations * FIGURES.itemsize // FIGURES_PACKING
    most_runs = max(BATCH_BYTES // (setup.footprint(arm) + history_bytes), 1)
    batch_count = math.ceil(settings.runs / most_runs)
    return math.ceil(settings.runs / batch_count)  # The batches come out about equal.


def check_memory(setup: Setup, workers: int) -> None:
    """Raise a UserError unless this machine has room for a batch on each worker."""
    largest_batch = max(
        batch_size(setup, index) * setup.footprint(arm)
        for index, arm in enumerate(setup.settings.arms)
    )
    require_memory(largest_batch, "One batch of runs")
    require_memory(largest_batch * workers, f"{workers} batches at once", "Try fewer --threads.")


class _BatchCollector(Collector):
    """This gathers a batch's rows, and notes for how long the batch had work to do.

    A batch that is solved, or has spent its budget, still reports every planned generation. Other
    batches may take longer, and the record needs all runs in each of its generations.
    """

    def __init__(self, experiment: Experiment) -> None:
        super().__init__(first_run=experiment.runs.start)
        self.experiment = experiment
        self.last_unfinished_generation = 0

    def generation(self, snapshot: Snapshot) -> None:
        super().generation(snapshot)
        has_work_left = not self.experiment.spent
        if has_work_left:
            self.last_unfinished_generation = snapshot.generation


def run_batch(
    setup: Setup, batch: Batch, plan: Extend, release: str, controls: Controls | None = None
) -> Rows:
    """Run a batch on a worker, and return its rows. If it is stopped there are none.

    `release` is the study's version of mwm-tui, which the worker must have too.
    """
    if release != version("mwm-tui"):
        raise UserError(
            f"A worker has mwm-tui {version('mwm-tui')}, and the study needs {release}."
        )
    experiment = Experiment(setup, threads=1, batch=batch)
    experiment.progress.budget = plan.evaluations
    collector = _BatchCollector(experiment)
    ending = Driver(experiment, collector, controls=controls).run(until=plan.generations)
    if ending == INTERRUPTED:
        return {}
    generations_needed = min(collector.last_unfinished_generation + 1, plan.generations)
    batch_row = (batch.arm, batch.runs.start, plan.generations, generations_needed)
    return collector.rows | {"batches": [batch_row]}


class _StoredBatch(NamedTuple):
    """The record has these runs as one batch, which was run for this many generations."""

    runs: range
    generations: int


class Study:
    """A study hands out the batches that its record lacks, and writes their rows to it."""

    def __init__(self, writer: Writer, new_plan: Extend | None = None) -> None:
        self._writer = writer
        self._record = writer.record
        self.setup = writer.record.setup
        if new_plan:
            self._change_plan(new_plan)
        self._plan = self._record.plan()
        self._seconds = float(self._record.meta("seconds") or 0.0)
        # A stored batch is found by its arm's index and its first run.
        self._stored = {
            (arm_index, runs.start): _StoredBatch(runs, generations)
            for arm_index, runs, generations in self._record.batches()
        }
        self.total_runs = self.setup.settings.runs * len(self.setup.settings.arms)
        self._runs_done = sum(
            len(batch.runs) for batch in self._stored.values() if self._is_finished(batch)
        )

    @property
    def is_complete(self) -> bool:
        return self._runs_done == self.total_runs

    def run(self, workers: Workers, controls: Controls) -> Iterator[int]:
        """Run batches until all are done or `controls` stops the study.

        A few times a second, this yields the number of runs that are done.
        """
        batch_controls = Controls()
        # A batch on another machine cannot be stopped halfway.
        shared_controls = batch_controls if workers.are_local else None
        release = version("mwm-tui")
        pending = self._pending_batches()
        running: dict[Future[Rows], Batch] = {}
        earlier_seconds = self._seconds
        started = time.monotonic()
        last_commit = started
        try:
            while not controls.stopping and self._runs_done < self.total_runs:
                room = BATCHES_PER_WORKER * workers.capacity() + SPARE_BATCHES - len(running)
                for batch in itertools.islice(pending, max(room, 0)):
                    future = workers.executor.submit(
                        run_batch, self.setup, batch, self._plan, release, shared_controls
                    )
                    running[future] = batch
                self._store_finished(running)
                self._seconds = earlier_seconds + time.monotonic() - started
                if time.monotonic() > last_commit + COMMIT_SECONDS:
                    self._commit(patiently=False)
                    last_commit = time.monotonic()
                yield self._runs_done
        finally:
            batch_controls.stop()
            for future in running:
                future.cancel()
        self._commit(patiently=True)
        if self.is_complete:
            self._write_summaries()

    def _change_plan(self, plan: Extend) -> None:
        """Record a new plan. No populations were kept, so longer runs start from their seeds."""
        if plan.evaluations != self._record.plan().evaluations:
            self._writer.execute("UPDATE batches SET generations = 0")  # All must run again.
        next_number = None  # SQLite fills it in.
        self._writer.add({"commands": [(next_number, self._record.last, as_json(plan))]})

    def _is_finished(self, batch: _StoredBatch) -> bool:
        return batch.generations >= self._plan.generations

    def _pending_batches(self) -> Iterator[Batch]:
        """Yield the batches that have to run.

        A stored batch that is too short runs again with the same runs, so that its rows replace the
        old ones. New batches fill the gaps between the stored ones.
        """
        settings = self.setup.settings
        for arm_index in range(len(settings.arms)):
            size = batch_size(self.setup, arm_index)
            first_run = 0
            while first_run < settings.runs:
                stored = self._stored.get((arm_index, first_run))
                runs = stored.runs if stored else self._new_runs(arm_index, first_run, size)
                if stored is None or not self._is_finished(stored):
                    yield Batch(arm_index, runs)
                first_run = runs.stop

    def _new_runs(self, arm_index: int, first_run: int, size: int) -> range:
        """Return up to `size` runs from `first_run` on, stopping short of any stored batch."""
        end = min(first_run + size, self.setup.settings.runs)
        for run in range(first_run, end):
            if (arm_index, run) in self._stored:
                return range(first_run, run)
        return range(first_run, end)

    def _store_finished(self, running: dict[Future[Rows], Batch]) -> None:
        """Wait briefly for batches to finish, and move those from `running` into the record."""
        for future in wait(running, REPORT_SECONDS, FIRST_COMPLETED).done:
            batch = running.pop(future)
            rows = future.result()
            if rows:
                self._writer.add(rows)
                self._runs_done += len(batch.runs)

    def _commit(self, patiently: bool) -> None:
        self._writer.set_meta("seconds", self._seconds)
        self._writer.commit(patiently)

    def _write_summaries(self) -> None:
        """Write each generation's summaries and totals, which need the runs of all batches."""
        ((generations_needed,),) = self._record.rows("SELECT max(needed) FROM batches")
        # Some batches may be left from a longer plan.
        last_generation = min(generations_needed, self._plan.generations)
        arm_count = len(self.setup.settings.arms)
        improvements = [0.0] * arm_count
        for generation in range(1, last_generation + 1):
            summary_rows = []
            evaluations = 0
            for arm_index in range(arm_count):
                figures = self._record.figures(arm_index, generation)
                summary = summarise(generation, figures, improvements[arm_index])
                improvements[arm_index] = float(summary["improvements"])
                evaluations += int(summary["evaluations"])
                summary_rows.append((arm_index, generation, summary.tobytes()))
            # No generation was timed, so each gets an equal share of the study's time.
            seconds = self._seconds * generation / last_generation
            self._writer.add(
                {"summaries": summary_rows, "generations": [(generation, seconds, evaluations)]}
            )
        self._writer.commit()
