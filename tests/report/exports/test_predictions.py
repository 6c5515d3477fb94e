"""A record predicts the rows of a new table."""

import csv
import io
import math
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from tests.support.models import X, run_fit
from tests.support.tables import write_table


def test_predict_matches_columns_by_name_without_the_first_table(mwm, random):
    a, b = random.uniform(1, 2, (2, 30))
    record = mwm.fit({"flow rate": a, "=b": b, "y": a / b})["record"]
    Path("table.csv").unlink()
    write_table("new.csv", {"note": ["p", "q", "r"], "=b": [2, "", 0], "Flow Rate": [3, 1, 1]})
    rows = list(csv.DictReader(mwm("predict", record, "new.csv").splitlines()))
    assert [(row["line"], row["prediction"]) for row in rows] == [
        ("2", "1.5"),
        ("3", ""),
        ("4", ""),
    ]
    assert "'=b" in rows[0] and [row["outside"] for row in rows] == ["1", "1", "1"]
    write_table("in.csv", {"flow rate": [1.5], "=b": [1.5]})
    assert mwm("predict", record, "in.csv").splitlines()[1] == "2,1.5,1.5,0,1.0"
    write_table("short.csv", {"flow rate": [1, 2], "c": [1, 2]})
    assert "'=b'" in mwm.refusal("predict", record, "short.csv")


def test_predict_keeps_and_scores_the_target_and_gives_intervals(mwm, random):
    y = 2 * X + 1 + random.normal(0, 0.3, 30)
    record = run_fit(mwm, y, "--model=a*x + b", "--set=loss=squared")["record"]
    Path("new.csv").write_text("y,x\n7.5,3\n,20\n1,\n10,5\n")
    outcome = mwm.attempt("predict", record, "new.csv", "--interval=0.9")
    rows = list(csv.DictReader(io.StringIO(outcome.out)))
    assert [row["y"] for row in rows] == ["7.5", "", "1.0", "10.0"] and rows[2]["low"] == ""
    line = stats.linregress(X, y)
    spread, centre = line.stderr * X.std() * 30**0.5, line.intercept + 20 * line.slope
    variance = 1 / 30 + (20 - X.mean()) ** 2 / (30 * X.var())
    for key, more in (("high", 0), ("new_high", 1)):
        reach = stats.t.ppf(0.95, 28) * spread * math.sqrt(variance + more)
        assert float(rows[1][key]) == pytest.approx(centre + reach)
    misses = [7.5, 10] - (line.intercept + line.slope * np.array([3, 5]))
    assert f"in 2 rows: RMS error {np.sqrt(np.mean(misses**2)):.4g}" in outcome.err
    assert "between 0 and 1" in mwm.refusal("predict", record, "new.csv", "--interval=95")
