"""The processors and the memory that this job may use, which can be fewer than the host has."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from mwm.core.errors import UserError

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def _groups(controller: str) -> Iterator[Path]:
    """The folders of this process's control group and of all above it, in version 1 or 2."""
    with suppress(OSError):
        for entry in MEMBERSHIP.read_text().splitlines():
            _, controllers, name = entry.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(name.lstrip("/"))
                yield from (CGROUPS / controllers / each for each in (own, *own.parents))


def _numbers(folder: Path, *names: str) -> list[int]:
    """What some files hold. Empty if they are not there, or say `max`."""
    try:
        return [int(word) for name in names for word in (folder / name).read_text().split()]
    except (OSError, ValueError):
        return []


def _slurm(name: str) -> float:
    value = os.environ.get(f"SLURM_{name}", "")
    return int(value) if value.isdecimal() and int(value) else math.inf


def default_threads() -> int:
    process = psutil.Process()
    allowed = process.cpu_affinity() if hasattr(process, "cpu_affinity") else None
    limits = [len(allowed) if allowed else psutil.cpu_count() or 1, _slurm("CPUS_PER_TASK")]
    for folder in _groups("cpu"):
        quota = _numbers(folder, "cpu.max") or _numbers(
            folder, "cpu.cfs_quota_us", "cpu.cfs_period_us"
        )
        if quota and quota[0] > 0:
            limits.append(math.ceil(quota[0] / quota[1]))
    return int(min(limits))


def free_memory() -> float:
    limits = [
        _slurm("MEM_PER_NODE") * 2**20,
        _slurm("MEM_PER_CPU") * _slurm("CPUS_ON_NODE") * 2**20,
    ]
    for folder in _groups("memory"):
        limits += _numbers(folder, "memory.max") or _numbers(folder, "memory.limit_in_bytes")
    # A group's own count of use includes the page cache, which it would give up.
    granted = min(limits) - psutil.Process().memory_info().rss
    return float(max(min(psutil.virtual_memory().available, granted), 0))


def require_memory(size: int, what: str, advice: str = "") -> None:
    if size > (free := free_memory()) * 0.9:
        raise UserError(
            f"{what} would need {size / 1e9:,.1f} GB of memory, and {free / 1e9:.1f} GB are free. "
            f"{advice}".strip()
        )
