"""Wrong figures, dead ends, and text that must stay text."""

import os
import re
import runpy
import shutil
import sqlite3
import subprocess
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from conftest import COMMAND, FIT, LINEAR, ROOT, write_table
from matplotlib.mathtext import MathTextParser
from test_terminal import Terminal

from mwm.core import api
from mwm.core.compare import statistics

FIXTURES = ROOT / "tests" / "records"


def edited(path, statement, *values):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement, values)


def test_a_half_finished_study_can_be_given_fewer_generations(mwm):
    shutil.copy(FIXTURES / "format-1-study-unfinished.mwm", "a.mwm")
    shorter = mwm.json("resume", "a.mwm", "--generations", 2)
    whole = mwm.rows(FIXTURES / "format-1-study.mwm")
    assert shorter["generation"] == 2
    assert mwm.rows("a.mwm") == [row for row in whole if row["generation"] != "3"]


def _excludes(estimate, value):
    return not estimate.low <= value <= estimate.high


TESTS = {
    "rank sum": lambda a, b: statistics.rank_sum(a, b)[0] < 0.05,
    "A12": lambda a, b: _excludes(statistics.rank_sum(a, b)[1], 0.5),
    "spread": lambda a, b: statistics.fligner(a, b) < 0.05,
    "Welch": lambda a, b: statistics.mean_difference(a, b)[0] < 0.05,
}


@pytest.fixture(scope="module")
def errors(tmp_path_factory):
    """Of many runs of one arm: heavily tied, clustered at 0 and above, and solved or not."""
    path = tmp_path_factory.mktemp("runs") / "a.mwm"
    log = api.run("clegg-sextic", runs=600, generations=40, seed=1, out=path).log()
    log = {name: np.array(column) for name, column in log.items()}
    first, last = ((log["arm"] == "crossover") & (log["generation"] == n) for n in (1, 40))
    return [log["best"][first], log["best"][last], log["solved"][last].astype(float)]


@pytest.mark.parametrize("name", TESTS)
def test_two_samples_of_one_arm_differ_no_more_often_than_they_should(errors, name, random):
    trials = 250
    for pool in errors:
        for runs in (4, 50):
            rejected = sum(TESTS[name](*random.choice(pool, (2, runs))) for _ in range(trials))
            assert rejected <= 22  # 5% of 250, and three standard errors


def test_a_real_difference_in_spread_is_still_found(random):
    assert statistics.fligner(random.normal(0, 1, 50), random.normal(5, 3, 50)) < 0.01


def test_a_soft_fit_keeps_to_max_operations(mwm):
    result = mwm.json("run", *FIT, "--gamma=0.7", "--set=max_operations=30", "--generations=40")
    assert 15 < max(entry["operations"] for entry in result["front"]) <= 30


@pytest.mark.parametrize("rule", ["solved_below=0.1", "solved_within=0.3"])
def test_a_fit_stops_at_the_users_threshold(mwm, random, rule):
    x = random.uniform(0, 3, 50)
    result = mwm.fit({"x": x, "y": x**2 + random.normal(0, 0.03, 50)}, f"--set={rule}")
    assert result["ending"] == "every run is solved" and result["generation"] < 10
    assert result["error"] < float(rule.partition("=")[2])


def test_a_sweep_over_targets_has_no_best_arm(mwm):
    mwm("run", *LINEAR, "--set=sweep.target=degree5,degree15", "--generations=2", "--out=a.mwm")
    assert "--arm" in mwm.refusal("export", "a.mwm", "a.py")
    mwm("export", "a.mwm", "a.py", "--arm=soft degree15")
    assert "degree15" in Path("a.py").read_text()


def test_a_report_names_the_problem_that_was_run(mwm):
    mwm("run", *LINEAR, "--set=target=keijzer-6", "--generations=2", "--out=a.mwm")
    mwm("report", "a.mwm")
    page = Path("a.html").read_text()
    assert "<td>keijzer-6</td>" in page and "degree 13" not in page


def test_the_manual_makes_no_claim_for_iohanalyzer():
    assert "IOHanalyzer" not in (ROOT / "docs" / "records.md").read_text("utf-8")


def test_a_name_with_a_tilde_is_only_a_name(mwm):
    assert "no table at ~$book.xlsx" in mwm.refusal("run", "--data=~$book.xlsx", "--target=y")


PREDICT = """
import numpy as np, resource, signal, sys
from mwm.core.formula import expression
from mwm.core.formula import parser
if sys.argv[1:]:  # a full disk
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
print(expression.to_program(parser.parse('x + 1', 'x'), 'x').predict(np.ones((1, 1))))
"""


def test_a_damaged_or_full_kernel_cache_only_costs_time(tmp_path):
    def predict(*arguments, **more):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")} | more
        command = [sys.executable, "-B", "-c", PREDICT, *arguments]
        assert subprocess.check_output(command, env=environment, text=True) == "[2.]\n"

    predict("full")
    predict()
    for index, file in enumerate(files := sorted(Path("cache").rglob("*.nb?"))):
        file.write_bytes(file.read_bytes()[: 20 * (index % 3)])
    predict()
    assert files and all(file.stat().st_size > 100 for file in files)
    predict(NUMBA_CPU_NAME="generic")
    assert len(list(Path("cache").iterdir())) == 2


def test_a_reader_that_keeps_its_lock_holds_up_only_the_saving(mwm, caplog):
    def progress(step):
        if step.done == 2:
            reader.append(sqlite3.connect("a.mwm", check_same_thread=False))
            reader[0].executescript("BEGIN; SELECT * FROM meta")
            time.sleep(0.6)  # until a commit is due
        if step.done == 9:
            assert "another program is reading" in caplog.text
            threading.Timer(1.5, reader[0].close).start()

    reader = []
    api.run("degree13", runs=1, generations=9, population=9, out="a.mwm", progress=progress)
    assert api.Result("a.mwm").summary["generation"] == 9


def test_open_says_when_a_record_will_never_have_a_generation():
    edited(shutil.copy(FIXTURES / "format-1-table.mwm", "a.mwm"), "DELETE FROM generations")
    terminal = Terminal("open", "a.mwm")
    assert terminal.finish() == 2 and "no complete generation" in terminal.raw


def test_a_record_on_a_file_server_opens(mwm, monkeypatch):
    monkeypatch.setattr(Path, "as_uri", lambda path: f"file://server{path}")  # as on Windows
    assert mwm.rows(FIXTURES / "format-1-table.mwm")


def test_a_matplotlibrc_changes_no_figure(mwm):
    def figure(name):
        subprocess.run([COMMAND, "export", FIXTURES / "format-1-papers.mwm", name], check=True)
        return Path(name).read_bytes()

    usual = figure("usual.png")
    Path("matplotlibrc").write_text("text.usetex: True\naxes.formatter.use_mathtext: True\n")
    assert figure("own.png") == usual


def test_a_jobs_limits_are_kept(mwm, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1000")
    large = ["--set=population=100000", "--set=max_length=20000", "--generations=1"]
    assert "GB of memory" in mwm.refusal("run", *LINEAR, *large, "--runs=1", "--threads=1")
    monkeypatch.delenv("SLURM_MEM_PER_NODE")

    from mwm.core import limits

    Path("groups/job/step").mkdir(parents=True)
    files = {"own": "0::/job/step", "groups/job/step/memory.max": "max"}
    files |= {"groups/job/memory.max": "3000000000", "groups/job/cpu.max": "50000 100000"}
    for name, text in files.items():
        Path(name).write_text(f"{text}\n")
    monkeypatch.setattr(limits, "MEMBERSHIP", Path("own"))
    monkeypatch.setattr(limits, "CGROUPS", Path("groups"))
    assert limits.default_threads() == 1 and limits.free_memory() < 3e9


def test_a_cluster_says_that_it_has_no_workers_and_that_its_scheduler_is_gone():
    local = ["--host=127.0.0.1", "--port=0", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
    dask = [sys.executable, "-m", "dask", "scheduler", *local]
    with subprocess.Popen(dask, stderr=subprocess.PIPE, text=True) as scheduler:
        try:
            address = next(
                m[0] for line in scheduler.stderr if (m := re.search(r"tcp://\S+", line))
            )
            command = [COMMAND, "run", *LINEAR, "--scheduler", address]
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as job:
                try:
                    assert "has no workers" in job.stderr.readline()
                    scheduler.kill()
                    assert "lost its scheduler" in job.stderr.read() and job.wait() == 2
                finally:
                    job.kill()
        finally:
            scheduler.kill()


def test_the_versions_of_numba_and_llvmlite_are_bounded():
    text = (ROOT / "pyproject.toml").read_text("utf-8")
    assert all(re.search(rf'"{name}>=[\d.]+,<[\d.]+"', text) for name in ("numba", "llvmlite"))


@pytest.mark.parametrize("name", ['"target":"y"', '"flow_rate"'])
def test_a_stored_name_never_becomes_code(mwm, name):
    shutil.copy(FIXTURES / "format-1-table.mwm", "a.mwm")
    change = "UPDATE meta SET value = replace(value, ?, ?) WHERE key = 'problems'"
    edited("a.mwm", change, name, name[:-1] + r'\nprint(1)\n#"')
    assert "not a plain word" in mwm.refusal("export", "a.mwm", "a.py")


def test_a_tables_name_and_columns_stay_text_in_code(mwm, random):
    names = ["M_PI_2", "M_LN10", "FP_ZERO", "x_1", "k_2", "k2"]
    x = random.uniform(1, 2, (6, 40))
    write_table("encoding=2.csv", dict(zip(names, x, strict=True)) | {"y": np.arange(2, 8) @ x})
    mwm("run", "--data=encoding=2.csv", "--target=y", "--generations=60", "--seed=1", "--out=a.mwm")
    for name in ("a.py", "a.c", "a.tex"):
        mwm("export", "a.mwm", name)
    assert runpy.run_path("a.py")["predict"](*[1] * 6) == pytest.approx(27)
    subprocess.run(["cc", "-c", "-Werror", "a.c"], check=True)
    assert all(name in Path("a.tex").read_text() for name in (" x_{1}", " k_{2}", r"\mathit{k\_2}"))


@pytest.mark.parametrize("options", [FIT, LINEAR], ids=["fit", "linear"])
def test_latex_fits_the_page(mwm, options):
    mwm("run", *options, "--generations=20", "--out=a.mwm")
    mwm("export", "a.mwm", "a.tex")
    lines = [line for line in Path("a.tex").read_text().splitlines() if "&" in line]
    texts = [line.removesuffix("\\\\").replace("&", "") for line in lines[:40]]
    # At 10 points, in a font that is wider than LaTeX's, on a line of 345 points.
    assert len(lines) > 1 and max(MathTextParser("path").parse(f"${t}$").width for t in texts) < 400
