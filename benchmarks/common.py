"""What the benchmarks share. They time the installed command, as users run it."""

import json
import platform
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

COMMAND = str(Path(sys.executable).parent / "mwm-tui")


def scratch():
    return tempfile.TemporaryDirectory(prefix="mwm-benchmark-")


def measured(*arguments, cwd):
    """A command's output, its wall time, and its peak memory in MB."""
    started = time.perf_counter()
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        child = subprocess.Popen([COMMAND, *map(str, arguments)], cwd=cwd, stdout=out, stderr=err)
        # The peak that wait() reports would include this process's own, from before the fork.
        peak, status = 0, Path(f"/proc/{child.pid}/status")
        while child.poll() is None:
            found = re.search(r"VmHWM:\s*(\d+)", status.read_text())
            peak = int(found[1]) if found else peak
            time.sleep(0.01)
        seconds = time.perf_counter() - started
        for file in (out, err):
            file.seek(0)
        if child.returncode:
            sys.exit(err.read())
        return out.read(), seconds, peak / 1024


def run(*options):
    """What `mwm-tui run --json` prints, with the wall time and the peak memory."""
    with scratch() as folder:
        output, wall, memory = measured("run", "--json", *options, cwd=folder)
    return json.loads(output) | {"wall": wall, "memory": memory}


def rate(result):
    return result["evaluations"] / result["seconds"]


def operon(inputs, targets, **settings):
    """A fitted Operon regressor on one thread, and the seconds that it took."""
    from pyoperon.sklearn import SymbolicRegressor

    regressor = SymbolicRegressor(n_threads=1, max_length=50, max_evaluations=10**12, **settings)
    started = time.perf_counter()
    regressor.fit(np.asfortranarray(inputs), targets)
    return regressor, time.perf_counter() - started


def friedman(rows, seed):
    """Friedman's first problem: ten inputs, of which five matter, and noise of deviation 1."""
    from sklearn.datasets import make_friedman1

    return make_friedman1(rows, noise=1.0, random_state=seed)


def save_table(path, inputs, targets):
    names = [f"x{i + 1}" for i in range(inputs.shape[1])]
    np.savetxt(
        path, np.c_[inputs, targets], "%.9g", ",", header=",".join([*names, "y"]), comments=""
    )


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(*cells):
    print()
    row(*cells)
    print("|---" * len(cells) + "|")


def machine():
    info = Path("/proc/cpuinfo")
    name = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    print(f"{name[1] if name else platform.processor()}, Python {platform.python_version()}")
