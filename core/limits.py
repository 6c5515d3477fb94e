"""Find the processors and the memory that this process may use.

That can be less than the machine has. A container limits a process through Linux's control groups
(cgroups), which have two versions with different files. The Slurm job scheduler states its limits
in environment variables. The tightest limit holds.
"""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from mwm.core.errors import UserError

# This file lists the control groups that the process belongs to.
MEMBERSHIP = Path("/proc/self/cgroup")
# Each control group has a folder below this one.
CGROUPS = Path("/sys/fs/cgroup")
# No single request gets more than this share of the free memory.
USABLE_SHARE = 0.9
MEBIBYTE = 2**20
GIGABYTE = 1e9


def default_threads() -> int:
    """Return the number of processors that this process may keep busy."""
    limits = [_allowed_processors(), _slurm_limit("CPUS_PER_TASK")]
    limits += [_processor_quota(folder) for folder in _cgroup_folders("cpu")]
    return int(min(limits))


def free_memory() -> float:
    """Return the number of bytes that this process may still take."""
    limits = [
        _slurm_limit("MEM_PER_NODE") * MEBIBYTE,
        _slurm_limit("MEM_PER_CPU") * _slurm_limit("CPUS_ON_NODE") * MEBIBYTE,
    ]
    for folder in _cgroup_folders("memory"):
        version_2_limit = _read_numbers(folder, "memory.max")
        limits += version_2_limit or _read_numbers(folder, "memory.limit_in_bytes")
    # This counts only the process. A control group's own count would include the page cache, which
    # the system frees on demand.
    in_use = psutil.Process().memory_info().rss
    free = min(psutil.virtual_memory().available, min(limits) - in_use)
    return float(max(free, 0))


def require_memory(size: int, what: str, advice: str = "") -> None:
    """Raise a UserError unless `size` bytes are free. Its message begins with `what`."""
    free = free_memory()
    if size > free * USABLE_SHARE:
        raise UserError(
            f"{what} would need {size / GIGABYTE:,.1f} GB of memory, "
            f"and {free / GIGABYTE:.1f} GB are free. {advice}".strip()
        )


def _allowed_processors() -> int:
    """Count the processors that the system lets this process run on."""
    process = psutil.Process()
    affinity = process.cpu_affinity() if hasattr(process, "cpu_affinity") else None  # not on macOS
    if affinity:
        return len(affinity)
    return psutil.cpu_count() or 1


def _processor_quota(folder: Path) -> float:
    """Return how many processors' time a control group gets, which is infinite without a quota."""
    version_2_numbers = _read_numbers(folder, "cpu.max")
    numbers = version_2_numbers or _read_numbers(folder, "cpu.cfs_quota_us", "cpu.cfs_period_us")
    match numbers:
        case [quota, period] if quota > 0:
            return math.ceil(quota / period)
        case _:
            return math.inf


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """Yield the folder of this process's control group, and those of the groups above it.

    `controller` is the resource, "cpu" or "memory". Version 2 has one group for all resources.
    """
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _hierarchy, controllers, name = line.split(":", 2)
            is_version_2 = not controllers
            if is_version_2 or controller in controllers.split(","):
                group = Path(name.lstrip("/"))
                for level in (group, *group.parents):
                    yield CGROUPS / controllers / level


def _read_numbers(folder: Path, *names: str) -> list[int]:
    """Return the numbers in some files, or none at all if a file is missing or says `max`."""
    try:
        return [int(word) for name in names for word in (folder / name).read_text().split()]
    except (OSError, ValueError):
        return []


def _slurm_limit(name: str) -> float:
    """Return one of Slurm's limits, which is infinite if it is unset or 0."""
    value = os.environ.get(f"SLURM_{name}", "")
    if value.isdecimal() and int(value) > 0:
        return int(value)
    return math.inf
