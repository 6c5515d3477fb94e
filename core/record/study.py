"""A study in batches: each is some runs of one arm, taken from the first generation to the last.

Runs are independent, so the log is the same as if they had all advanced together.
"""

import itertools
import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from importlib.metadata import version
from threading import Event

from mwm.core.errors import UserError, missing_extra
from mwm.core.experiment.experiment import Batch, Experiment, default_threads
from mwm.core.experiment.setup import Setup, require_memory
from mwm.core.experiment.snapshot import summarise
from mwm.core.record.format import Rows, arm_rows
from mwm.core.record.writer import Writer
from mwm.core.search.interface import FIGURES

# An experiment that needs more than this runs in batches, each of about the second size.
IN_MEMORY, BATCH_BYTES = 400_000_000, 32_000_000


def batch_size(setup: Setup, arm: int) -> int:
    """It follows from the settings alone, so that any machine can resume the study."""
    settings = setup.settings
    if not settings.arms[arm].engine().independent_runs:
        return settings.runs
    each = setup.footprint(settings.arms[arm]) + settings.generations * FIGURES.itemsize // 4
    batches = -(-settings.runs // max(BATCH_BYTES // each, 1))
    return -(-settings.runs // batches)


def check_memory(setup: Setup, workers: int) -> None:
    arms = setup.settings.arms
    sizes = [batch_size(setup, index) * setup.footprint(arm) for index, arm in enumerate(arms)]
    require_memory(max(sizes), "One batch of runs")
    require_memory(max(sizes) * workers, f"{workers} batches at once", "Try fewer --threads.")


def run_batch(
    setup: Setup, batch: Batch, generations: int, release: str, stop: Event | None = None
) -> Rows:
    if release != version("mwm-tui"):
        raise UserError(
            f"A worker has mwm-tui {version('mwm-tui')}, and the study needs {release}."
        )
    experiment = Experiment(setup, 1, batch)
    rows: Rows = {}
    before, needed = None, generations
    for generation in range(1, generations + 1):
        if stop and stop.is_set():
            return {}
        (arm,) = experiment.step().arms
        arm_rows(rows, generation, arm, before, batch.runs.start)
        before = arm
        needed = min(needed, generation) if experiment.arms[0].stopped else generations
    return rows | {"batches": [(batch.arm, batch.runs.start, generations, needed)]}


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
    with client:
        try:
            yield client.get_executor(pure=False), lambda: max(sum(client.nthreads().values()), 1)
        except UserError:
            raise
        except Exception as error:  # whatever a remote machine raised
            raise UserError(
                f"The cluster failed ({type(error).__name__}: {error}). Finished batches are saved."
            ) from error


class Study:
    def __init__(self, writer: Writer) -> None:
        self.writer, self.record, self.setup = writer, writer.record, writer.record.setup
        self.generations = self.record.plan().generations
        query = "SELECT arm, first_run FROM batches WHERE generations >= ?"
        self.finished = set(self.record.rows(query, self.generations))
        self.seconds = float(self.record.meta("seconds") or 0.0)
        settings = self.setup.settings
        self.sizes = [batch_size(self.setup, arm) for arm in range(len(settings.arms))]
        self.total = settings.runs * len(settings.arms)
        self.done = sum(min(self.sizes[arm], settings.runs - first) for arm, first in self.finished)

    def _pending(self) -> Iterator[Batch]:
        runs = self.setup.settings.runs
        for arm, size in enumerate(self.sizes):
            for first in range(0, runs, size):
                if (arm, first) not in self.finished:
                    yield Batch(arm, range(first, min(first + size, runs)))

    def run(self, pool: Executor, capacity: Callable[[], int], stop: Event) -> Iterator[None]:
        """Yields a few times a second. Sets `stop` when it ends, to call back local batches."""
        local = stop if isinstance(pool, ThreadPoolExecutor) else None
        pending, release = self._pending(), version("mwm-tui")
        running: dict[Future[Rows], Batch] = {}
        started, committed, earlier = time.monotonic(), time.monotonic(), self.seconds
        try:
            while not stop.is_set() and self.done < self.total:
                for batch in itertools.islice(pending, max(2 * capacity() + 2 - len(running), 0)):
                    job = (self.setup, batch, self.generations, release, local)
                    running[pool.submit(run_batch, *job)] = batch
                for future in wait(running, 0.25, FIRST_COMPLETED).done:
                    batch = running.pop(future)
                    if rows := future.result():
                        self.writer.add(rows)
                        self.done += len(batch.runs)
                self.seconds = earlier + time.monotonic() - started
                if time.monotonic() > committed + 1:
                    self._commit()
                    committed = time.monotonic()
                yield
        finally:
            stop.set()
            for future in running:
                future.cancel()
        self._commit()
        if self.done == self.total:
            self._summarise()

    def _commit(self) -> None:
        self.writer.set_meta("seconds", self.seconds)
        self.writer.commit()

    def _summarise(self) -> None:
        ((last,),) = self.record.rows("SELECT max(needed) FROM batches")
        improvements = [0.0] * len(self.sizes)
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
