"""A study in batches: each is some runs of one arm, taken from the first generation to the last.

Runs are independent, so the log is the same as if they had all advanced together.
"""

import itertools
import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import (
    FIRST_COMPLETED,
    CancelledError,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from contextlib import contextmanager
from importlib.metadata import version

from mwm.core.driver.controls import Controls
from mwm.core.driver.driver import INTERRUPTED, Driver
from mwm.core.driver.recording import Collector
from mwm.core.errors import UserError, missing_extra
from mwm.core.experiment.commands import Extend
from mwm.core.experiment.experiment import Batch, Experiment
from mwm.core.experiment.setup import Setup
from mwm.core.experiment.snapshot import Snapshot, summarise
from mwm.core.limits import default_threads, require_memory
from mwm.core.record.format import Rows
from mwm.core.record.writer import Writer
from mwm.core.search.results import FIGURES
from mwm.core.search.settings import Trait

# An experiment that needs more than this runs in batches, each of about the second size.
IN_MEMORY, BATCH_BYTES = 400_000_000, 32_000_000
REPORT_SECONDS, COMMIT_SECONDS = 0.25, 1.0
_log = logging.getLogger(__name__)


def batch_size(setup: Setup, arm: int) -> int:
    settings = setup.settings
    if not settings.arms[arm].has(Trait.INDEPENDENT_RUNS):
        return settings.runs
    each = setup.footprint(settings.arms[arm]) + settings.generations * FIGURES.itemsize // 4
    batches = -(-settings.runs // max(BATCH_BYTES // each, 1))
    return -(-settings.runs // batches)


def check_memory(setup: Setup, workers: int) -> None:
    arms = setup.settings.arms
    sizes = [batch_size(setup, index) * setup.footprint(arm) for index, arm in enumerate(arms)]
    require_memory(max(sizes), "One batch of runs")
    require_memory(max(sizes) * workers, f"{workers} batches at once", "Try fewer --threads.")


class _BatchRows(Collector):
    """A batch that has ended goes on reporting, since the others may take longer."""

    def __init__(self, experiment: Experiment) -> None:
        super().__init__(experiment.runs.start)
        self.experiment, self.busy_until = experiment, 0

    def generation(self, snapshot: Snapshot) -> None:
        super().generation(snapshot)
        if not self.experiment.spent:
            self.busy_until = snapshot.generation


def run_batch(
    setup: Setup, batch: Batch, plan: Extend, release: str, controls: Controls | None = None
) -> Rows:
    if release != version("mwm-tui"):
        raise UserError(
            f"A worker has mwm-tui {version('mwm-tui')}, and the study needs {release}."
        )
    experiment = Experiment(setup, 1, batch)
    experiment.progress.budget, generations = plan.evaluations, plan.generations
    collector = _BatchRows(experiment)
    if Driver(experiment, collector, controls=controls).run(until=generations) == INTERRUPTED:
        return {}
    needed = min(collector.busy_until + 1, generations)
    return collector.rows | {"batches": [(batch.arm, batch.runs.start, generations, needed)]}


@contextmanager
def workers(
    scheduler: str | None, threads: int | None
) -> Iterator[tuple[Executor, Callable[[], int]]]:
    """Threads here or a Dask cluster, and a way to ask how many batches it runs at once."""
    if scheduler is None:
        count = threads or default_threads()
        with ThreadPoolExecutor(count) as pool:
            yield pool, lambda: count
        return
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("cluster", "--scheduler") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        client = Client(scheduler, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot reach a Dask scheduler at {scheduler}: {error}.") from None
    told = False

    def capacity() -> int:
        nonlocal told
        threads = sum(client.nthreads().values())
        if not threads and not told:
            _log.warning("The scheduler at %s has no workers. Waiting for one to join.", scheduler)
        told = not threads
        return max(threads, 1)

    with client:
        try:
            yield client.get_executor(pure=False), capacity
        except UserError:
            raise
        except Exception as error:  # whatever a remote machine raised
            cause = f"failed ({type(error).__name__}: {error})"
            if client.status != "running" or isinstance(error, CancelledError | OSError):
                cause = f"lost its scheduler at {scheduler}"
            raise UserError(f"The cluster {cause}. Finished batches are saved.") from error


class Study:
    def __init__(self, writer: Writer) -> None:
        self.writer, self.record, self.setup = writer, writer.record, writer.record.setup
        self.plan = self.record.plan()
        self.generations = self.plan.generations
        self.seconds = float(self.record.meta("seconds") or 0.0)
        self.total = self.setup.settings.runs * len(self.setup.settings.arms)
        self.stored = {(arm, runs.start): (runs, n) for arm, runs, n in self.record.batches()}
        self.done = sum(len(runs) for runs, n in self.stored.values() if n >= self.generations)

    def _pending(self) -> Iterator[Batch]:
        """Stored batches keep their runs, and new ones fill the gaps between them."""
        settings = self.setup.settings
        for arm in range(len(settings.arms)):
            first, size = 0, batch_size(self.setup, arm)
            while first < settings.runs:
                end = min(first + size, settings.runs)
                end = next((run for run in range(first, end) if (arm, run) in self.stored), end)
                runs, generations = self.stored.get((arm, first), (range(first, end), 0))
                if generations < self.generations:
                    yield Batch(arm, runs)
                first = runs.stop

    def run(
        self, pool: Executor, capacity: Callable[[], int], controls: Controls
    ) -> Iterator[None]:
        """Yields a few times a second."""
        recall = Controls()  # it stops the batches that run here
        local = recall if isinstance(pool, ThreadPoolExecutor) else None
        pending, release = self._pending(), version("mwm-tui")
        running: dict[Future[Rows], Batch] = {}
        started, committed, earlier = time.monotonic(), time.monotonic(), self.seconds
        try:
            while not controls.stopping and self.done < self.total:
                for batch in itertools.islice(pending, max(2 * capacity() + 2 - len(running), 0)):
                    job = (self.setup, batch, self.plan, release, local)
                    running[pool.submit(run_batch, *job)] = batch
                for future in wait(running, REPORT_SECONDS, FIRST_COMPLETED).done:
                    batch = running.pop(future)
                    if rows := future.result():
                        self.writer.add(rows)
                        self.done += len(batch.runs)
                self.seconds = earlier + time.monotonic() - started
                if time.monotonic() > committed + COMMIT_SECONDS:
                    self._commit()
                    committed = time.monotonic()
                yield
        finally:
            recall.stop()
            for future in running:
                future.cancel()
        self._commit(patiently=True)
        if self.done == self.total:
            self._summarise()

    def _commit(self, patiently: bool = False) -> None:
        self.writer.set_meta("seconds", self.seconds)
        self.writer.commit(patiently)

    def _summarise(self) -> None:
        ((last,),) = self.record.rows("SELECT max(needed) FROM batches")
        last = min(last, self.generations)  # some batches may be from a longer plan
        improvements = [0.0] * len(self.setup.settings.arms)
        for generation in range(1, last + 1):
            summaries = [
                summarise(generation, self.record.figures(arm, generation), earlier)
                for arm, earlier in enumerate(improvements)
            ]
            improvements = [float(summary["improvements"]) for summary in summaries]
            evaluations = sum(int(summary["evaluations"]) for summary in summaries)
            self.writer.add(
                {
                    "summaries": [
                        (arm, generation, s.tobytes()) for arm, s in enumerate(summaries)
                    ],
                    "generations": [(generation, self.seconds * generation / last, evaluations)],
                }
            )
        self.writer.commit()
