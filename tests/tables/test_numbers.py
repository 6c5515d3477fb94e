"""Every number in a table is read as the one that was written."""

from pathlib import Path

import pytest

from mwm.core.errors import UserError
from tests.support.paths import SAMPLE_TABLES
from tests.support.tables import read


@pytest.mark.parametrize("name", ["thousands-points", "version-columns"])
def test_a_mark_that_could_be_either_is_asked_about(name):
    content = (SAMPLE_TABLES / f"{name}.csv").read_text()
    with pytest.raises(UserError, match="decimals or thousands"):
        read(content)
    problem = read(content, decimal=",")
    a = problem.inputs[problem.variables.index("a")]
    assert problem.targets == pytest.approx(2 * a + 1 if "version" in name else 40 * a + 100)


def test_predict_keeps_the_decimal_sign_of_the_first_table(mwm):
    Path("t.csv").write_text("a;y\n" + "".join(f"1.{n}00;{2000 + 200 * n},5\n" for n in range(9)))
    record = mwm.json("run", "--data=t.csv", "--target=y", "--generations=30")["record"]
    Path("new.csv").write_text("a\n1.200\n")
    assert mwm("predict", record, "new.csv").split()[1] == "2,1200.0,0,2400.5"
