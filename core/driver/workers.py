"""The workers that run a study's batches: threads on this machine, or a Dask cluster."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from typing import Any, NamedTuple

from mwm.core.errors import UserError, missing_extra
from mwm.core.limits import default_threads

# A scheduler that has not answered after this long counts as out of reach.
CONNECT_SECONDS = 10

_log = logging.getLogger(__name__)


class Workers(NamedTuple):
    """Workers take jobs through an executor, whatever machine they are on."""

    executor: Executor
    # This says how many jobs they can run at once, which changes as machines join a cluster.
    capacity: Callable[[], int]
    are_local: bool


def open_workers(scheduler: str | None, threads: int | None) -> AbstractContextManager[Workers]:
    """Connect to the cluster at the address `scheduler`, or without one start threads here."""
    if scheduler is None:
        return _open_threads(threads or default_threads())
    return _open_cluster(scheduler)


@contextmanager
def _open_threads(count: int) -> Iterator[Workers]:
    with ThreadPoolExecutor(count) as executor:
        yield Workers(executor, capacity=lambda: count, are_local=True)


@contextmanager
def _open_cluster(scheduler: str) -> Iterator[Workers]:
    """Connect to a cluster, and turn any later failure of it into a UserError."""
    with _connect(scheduler) as client:
        try:
            executor = client.get_executor(pure=False)
            yield Workers(executor, _ClusterCapacity(client, scheduler), are_local=False)
        except UserError:
            raise
        except Exception as error:  # A remote machine can raise anything.
            if client.status != "running" or isinstance(error, CancelledError | OSError):
                cause = f"lost its scheduler at {scheduler}"
            else:
                cause = f"failed ({type(error).__name__}: {error})"
            raise UserError(f"The cluster {cause}. Finished batches are saved.") from error


def _connect(scheduler: str) -> Any:
    """Return a Dask client for the scheduler at this address."""
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("cluster", "--scheduler") from None
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        return Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"Cannot reach a Dask scheduler at {scheduler}: {error}.") from None


class _ClusterCapacity:
    """Calling this counts a cluster's threads. It warns once whenever the cluster falls empty."""

    def __init__(self, client: Any, scheduler: str) -> None:
        self._client = client
        self._scheduler = scheduler
        self._was_empty = False

    def __call__(self) -> int:
        threads: int = sum(self._client.nthreads().values())
        is_empty = threads == 0
        if is_empty and not self._was_empty:
            _log.warning(
                "The scheduler at %s has no workers. Waiting for one to join.", self._scheduler
            )
        self._was_empty = is_empty
        return max(threads, 1)
