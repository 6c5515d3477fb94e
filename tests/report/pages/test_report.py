"""A report stands alone, and describes the experiments or fits that were run."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from mwm.core import api
from tests.support.exports import results_table
from tests.support.groups import MODEL
from tests.support.models import X, run_fit
from tests.support.presets import FIT, LINEAR


@pytest.mark.parametrize("preset", [LINEAR, FIT], ids=["linear", "fit"])
def test_a_report_stands_alone_and_keeps_text_as_text(mwm, preset):
    name = "=<script>$\\frac$[b]"
    arm = "soft" if preset is LINEAR else "fit"
    mwm("run", *preset, "--generations", 5, "--out", "a.mwm", f"--set={arm}.name={name}")
    mwm("report", "a.mwm", "--out", "a.html", "--figures", "figures", "--format", "pdf")
    page = Path("a.html").read_text()
    assert "<script" not in page and "=&lt;script&gt;" in page
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    assert Path("figures/fitness.pdf").read_bytes().startswith(b"%PDF")
    assert "exists already" in mwm.refusal("report", "a.mwm", "--out", "a.html")
    assert mwm.rows("a.mwm")[0]["arm"] == f"'{name}"


def test_a_sweep_has_every_arm_in_a_panel_for_each_target(mwm):
    sweep = ["gamma=0.3,0.5,0.7,0.9,1", "tournament=2,4", "target=degree5,signed9,koza-2"]
    options = [*LINEAR, "--preset=degree13-gammas", "--generations=3"]
    mwm("run", *options, *(f"--set=sweep.{each}" for each in sweep), "--out=a.mwm")
    mwm("report", "a.mwm", "--figures", "out")
    for name in ("fitness", "test", "final-errors", "length"):
        texts = re.findall("<!-- (.*) -->", Path(f"out/{name}.svg").read_text("utf-8"))
        assert {"degree5", "signed9", "koza-2", "gamma=1 tournament=4"} <= set(texts)
    assert Path("out/fitness.svg").read_text().count("stroke-width: 1.3") == 3 * 10 + 10
    rows, shown = results_table("out"), Path("out/heat-map.svg").read_text()
    assert len(rows) == 30 and all(f"<!-- {float(r['median_test']):.3g} -->" in shown for r in rows)
    medians = np.array([float(row["median_test"]) for row in rows]).reshape(3, 10)
    p = stats.friedmanchisquare(*medians.T).pvalue
    assert f"By Friedman's test, p = {p:.2g}." in Path("out/captions.txt").read_text("utf-8")
    assert all(f"tournament={row['tournament']} " in row["arm"] for row in mwm.rows("a.mwm"))


def test_a_report_on_several_records(mwm):
    mwm("run", *LINEAR, "--generations=6", "--out=long.mwm")
    mwm(
        "run", *LINEAR, "--generations=4", "--seed=6", "--set=hard.name==$x_\\γ&", "--out=short.mwm"
    )
    mwm("run", *LINEAR, "--generations=2", "--set=noise=0.1", "--out=noisy.mwm")
    mwm("run", *FIT, "--generations=2", "--out=fit.mwm")
    mwm("report", "long.mwm", "short.mwm", "noisy.mwm", "fit.mwm", "--figures", "out")
    assert [(row["target"], row["arm"], row["evaluations"]) for row in results_table("out")] == [
        ("degree13", "long: soft", "240"),
        ("degree13", "hard", "240"),
        ("degree13", "short: soft", "240"),
        ("degree13", "'=$x_\\γ&", "240"),
        ("degree13 (2)", "noisy: soft", "120"),
        ("degree13 (2)", "hard", "120"),
    ]
    assert r"=\$x\_\textbackslash{}$\gamma$\& &" in Path("out/results.tex").read_text("utf-8")
    assert "fit: Formula for keijzer-4" in Path("report.html").read_text("utf-8")
    assert "named twice" in mwm.refusal("report", "long.mwm", "long.mwm")
    assert "exists already" in mwm.refusal("report", "long.mwm", "--figures", "out")
    assert not Path("long.html").exists()


def test_a_report_names_the_problem_that_was_run(mwm):
    mwm("run", *LINEAR, "--set=target=keijzer-6", "--generations=2", "--out=a.mwm")
    mwm("report", "a.mwm")
    page = Path("a.html").read_text()
    assert "<td>keijzer-6</td>" in page and "degree 13" not in page


def test_the_report_of_a_fit_is_about_the_fit(mwm, grouped_table):
    record = mwm.fit(grouped_table, "--by=state", "--model", MODEL, generations=2)["record"]
    mwm("report", record, "--out=r.html", "--figures=paper")
    titles = re.findall("<h2>(.*)</h2>", Path("r.html").read_text())
    assert titles == ["Your model of table.csv", "Other formulas", "Data", "The search"]
    rows = list(csv.DictReader(Path("paper/constants.csv").read_text().splitlines()))
    assert [float(row["value"]) for row in rows] == [
        c.value for c in api.Result(record).best().constants
    ]
    assert Path("paper/fit.svg").exists() and "tabular" in Path("paper/constants.tex").read_text()


def test_a_report_on_two_fits_saves_the_constants_of_each(mwm):
    records = [run_fit(mwm, slope * X, "--model=a*x")["record"] for slope in (2, 3)]
    mwm("report", *records, "--figures=paper")
    tables = (Path(f"paper/constants-{number}.csv").read_text() for number in (1, 2))
    values = [float(next(csv.DictReader(io.StringIO(each)))["value"]) for each in tables]
    assert values == pytest.approx([2, 3])
