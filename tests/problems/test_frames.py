"""A data frame or a dict gives the same problem and the same notes as its file."""

import csv
import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from mwm.core import api
from mwm.core.errors import UserError
from mwm.core.problems.assembly import rows_text
from mwm.core.problems.frames import from_frame
from mwm.core.problems.held_out import from_test_file, from_test_frame
from mwm.core.problems.points import inputs_for
from mwm.core.problems.settings import ProblemSettings
from tests.support.tables import read

SETTINGS = ProblemSettings()
# A frame's row 0 is its file's line 2, since the header is line 1.
FIRST_LINE = 2

# Each case has a table with a space after each line, a part of its notes, and the columns' roles.
CASES = {
    "error column": ("x,yerr,y 1,.1,2 2,.2,4 3,.3,6 4,.5,9", "yerr (the error of y)", {}),
    "error after the target": ("x,y,SD 1,2,.1 2,4,.2 3,6,.3 4,9,.5", "SD (the error of y)", {}),
    "index and constant": ("id,c,x,y 1,7,5,2 2,7,2,4 3,7,9,6", "id (index), c (constant)", {}),
    "no heading": (",x,y, 0,5,2, 1,2,4, 2,9,6,", "columns: column1 (index).", {}),
    "remarks": ("x,note,y 1,ok,2 2,odd,4 3,,6 4,redo,9", "note (text)", {}),
    "empty columns": ("x,a,b,y 1,,,2 2,,,4 3,,5,6", "a (empty), b (mostly empty)", {}),
    "codes": ("x,z,y 1,4,2 -999,3,4 3,8,6 4,1,-999 5,2,9", "-999 under 'x' as missing: row 1", {}),
    "missing target": ("x,y 1,2 2, 3,6 4,NA 5,9", "rows 1, 3: no number under 'y'", {}),
    "infinity": ("x,z,y 1,4,2 inf,3,4 3,8,6", "Gaps in x (row 1)", {}),
    "below detection": ("x,z,y 1.125,4,2 <0.05,3,4 2.250,8,6 3.5,1,7", "Gaps in x (row 1)", {}),
    "target below detection": ("x,y 1,2.5 2,<0.05 3,6 4,7", "row 1: no number under 'y'", {}),
    "units": ("x,y m,kg 1,2.5 2,4 3,6", "row 0: units or text", {}),
    "comment and footnote": ("x,y 1,2 #paused, 2,4 3,6 4,9 Source:lab,", "row 1: a comment", {}),
    "total": ("name,x,y p,1,3 q,2,5 r,4,1 Total,7,9", "row 3: a summary", {}),
    "total without a label": ("x,y 1,3 2,5 4,1 5,7 6,2 18,18", "row 5: a summary", {}),
    "thousands": ('x,y "1,200",2.5 "2,400",4.5 "3,100",6', "y from x", {}),
    "labels": ("sex,y f,1 m,2 f,3 m,4 f,5 m,6", "sex_m is 1 where sex is 'm'", {}),
    "subjects": ("Subject,y 1,1 2,2 1,3 2,4 1,5 2,6", "numbers under 'Subject' as labels", {}),
    "truth values": ("on,y True,1 False,2 True,4", "y from on", {}),
    "dates": ("t,y 2026-01-20,1 2026-01-23,2 2026-02-01,4", "days since 2026-01-20", {}),
    "dates as numbers": ("t,y 20260120,1 20260123,2 20260201,4", "days since 2026-01-20", {}),
    "date and clock": (
        "day,t,y 30.01.2026,21:00,1 30.01.2026,23:30,2 31.01.2026,04:00,4",
        "with the dates under day",
        {},
    ),
    "groups": ("g,x,y a,1,2 b,1,3 ,5,5 a,2,4 b,2,6", "row 2: no group", {"by": "g"}),
    "groups of truth": ("g,x,y True,1,2 False,1,3 True,2,4 False,2,6", "2 groups", {"by": "g"}),
    "sigma": ("x,y,s 1,2,.1 2,4, 3,6,.3 4,9,.5", "row 1: no standard deviation", {"sigma": "s"}),
    "weights": ("w,x,y 1,1,2 0,2,4 2,3,6 1,4,9", "row 1: no weight", {"weights": "w"}),
}

# Each of these hands a data frame over in another way, as inputs and targets.
FORMS = {
    "target by name": lambda frame: (frame, "y"),
    "target apart": lambda frame: (frame.drop(columns="y"), frame["y"]),
    "target twice": lambda frame: (frame, frame["y"]),
    "dict of lists": lambda frame: (frame.drop(columns="y").to_dict("list"), frame["y"].tolist()),
    "structured array": lambda frame: (frame.to_records(index=False), "y"),
    "nullable types": lambda frame: (frame.convert_dtypes(), "y"),
}


def as_for_a_frame(note):
    """Rewrite a file's note with a frame's name, and with rows in place of lines."""

    def as_rows(lines):
        numbered = re.sub(r"\d+", lambda line: str(int(line.group()) - FIRST_LINE), lines.group())
        return numbered.replace("line", "row")

    return re.sub(r"lines? \d+((, | to )\d+)*", as_rows, note.replace("table.csv", "data"))


def assert_same_rows(problem, expected):
    np.testing.assert_array_equal(problem.inputs, expected.inputs)
    np.testing.assert_array_equal(problem.targets, expected.targets)
    np.testing.assert_array_equal(problem.weights, expected.weights)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("case", CASES)
def test_a_frame_gives_the_problem_and_the_notes_of_its_file(case, form):
    text, note, roles = CASES[case]
    expected = read(text.replace(" ", "\n"), **roles)
    inputs, targets = FORMS[form](pd.read_csv("table.csv"))
    problem = from_frame(inputs, targets, SETTINGS, **roles)

    assert note in " ".join(problem.notes)
    assert list(problem.notes) == list(map(as_for_a_frame, expected.notes))
    assert_same_rows(problem, expected)
    np.testing.assert_array_equal(problem.lines + FIRST_LINE, expected.lines)
    for name in ("variables", "titles", "target", "codings", "left_out", "weighted_by"):
        assert getattr(problem, name) == getattr(expected, name)
    to_predict = inputs_for(problem, range(len(problem.variables)), inputs)
    np.testing.assert_array_equal(to_predict[:, problem.lines], problem.inputs)


def test_a_fit_and_its_predictions_are_those_of_the_file(mwm, random):
    x = random.uniform(1, 5, 30).round(2)
    y = (3 * x + random.normal(0, 0.05, 30)).round(2)
    y[7] += 9
    frame = pd.DataFrame({"x": x, "y": y, "yerr": y / 20})
    frame.loc[3, "x"] = -999
    frame.loc[5, "y"] = np.nan
    frame.to_csv("table.csv", index=False)
    result = mwm.json("run", "--data=table.csv", "--target=y", "--seed=1", "--generations=10")

    fit = api.fit(frame.set_axis(range(100, 130)), "y", seed=1, generations=10)
    assert fit.formula == result["formula"]
    assert fit.notes == list(map(as_for_a_frame, result["notes"]))
    assert fit.outliers == [7]  # its position, whatever the index and the rows left out
    rows = csv.DictReader(io.StringIO(mwm("predict", result["record"], "table.csv")))
    expected = [float(row["prediction"] or "nan") for row in rows]
    np.testing.assert_array_equal(fit.predict(frame), expected)
    assert np.isnan(expected[3])


def test_test_rows_follow_the_same_rules():
    problem = read("x,s,y\n1,1,2\n2,2,4\n3,1,6\n4,2,9\n", sigma="s")
    Path("new.csv").write_text("y,s,x\n3,1,1.5\n,1,2\n5,2,-999\n7,4,3.5\n")
    expected = from_test_file(problem, ProblemSettings(test="new.csv", sigma="s"))
    frame = pd.read_csv("new.csv")
    for pair in ((frame, "y"), (frame[["x", "s"]], frame["y"].to_numpy())):
        split = from_test_frame(problem, pair, SETTINGS)
        assert_same_rows(split.test, expected.test)
        assert split.training.notes[1:] == (
            "Testing on 3 rows of test data.",
            "In test data: Took -999 under 'x' as missing: row 2.",
            "In test data: Left out row 1: no target or weight.",
        )


@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame, np.ndarray.tolist])
@pytest.mark.parametrize("names", [None, ["id", "c", "yerr", "day"]])
def test_a_plain_array_keeps_every_column_and_number(wrap, names):
    array = np.array([[0, 1, 2, 3, 4], [7] * 5, [1, 2, -999, 3, 2], 20260101 + np.arange(5)]).T
    problem = from_frame(wrap(array), [2, 4, 6, -999, 9], SETTINGS, names=names)
    np.testing.assert_array_equal(problem.inputs, array.T)
    assert problem.targets[3] == -999
    np.testing.assert_array_equal(inputs_for(problem, [0], wrap(array)), array.T)


def test_numbers_keep_every_digit_also_among_words(random):
    x = random.normal(size=20) * 10.0 ** random.integers(-30, 30, 20)
    problem = from_frame({"x": x, "z": ["<LOD", *x[1:]]}, x / 3, SETTINGS)
    np.testing.assert_array_equal(problem.inputs, [x, [np.nan, *x[1:]]])
    np.testing.assert_array_equal(problem.targets, x / 3)


def test_columns_of_numbers_are_never_read_as_text(monkeypatch, random):
    monkeypatch.delattr("mwm.core.tables.column.Column.add")
    frame = pd.DataFrame({"g": np.arange(12) % 2, "x": random.random(12), "y": random.random(12)})
    problem = from_frame(frame, "y", SETTINGS, by="g")
    np.testing.assert_array_equal(inputs_for(problem, [0, 1], frame), problem.inputs)


def test_the_types_that_only_frames_have():
    frame = pd.DataFrame(
        {
            "dose": pd.Categorical([10, 20] * 3),
            "age": pd.to_timedelta([0, 1, 2, None, 30, 50], unit="h"),
            "y": range(6),
        }
    )
    problem = from_frame(frame, "y", SETTINGS)
    assert problem.variables == ("dose_20", "age")
    np.testing.assert_array_equal(problem.inputs, [[0, 1] * 3, [0, 1, 2, np.nan, 30, 50]])


def test_a_column_that_differs_only_in_case_stands_in_for_no_other():
    problem = from_frame({"T": [1, 2, 4], "t": [3, 1, 2], "Mass": [5, 7, 6]}, [1, 2, 3], SETTINGS)
    assert inputs_for(problem, [2], {"mass": [9]})[2] == 9
    with pytest.raises(UserError, match="Unknown column of data: 'T'"):
        inputs_for(problem, [0, 1], {"t": [1.0]})


def test_a_problem_tells_whether_its_rows_are_lines():
    assert rows_text(from_frame([1, 2, 4], [1, 2, 3], SETTINGS), [2], most=8) == "row 2"
    assert rows_text(read("x,y\n1,2\n2,4\n", name="data"), [2], most=8) == "line 2"


@pytest.mark.parametrize(
    ("inputs", "roles", "message"),
    [
        ({"x": [1, 2, 3], "z": [1, 2]}, {}, "same length"),
        ({"x": [1, 2]}, {}, "one target and one weight"),
        ({"x": [1, 2, 3]}, {"weights": [1, -1, 1]}, "Row 1 has a negative weight"),
        ({"x": [1, 2, 3]}, {"sigma": 0}, "Row 0 has a standard deviation"),
        ({"x": [1, 2, 3]}, {"by": "g"}, "Unknown column of data: 'g'"),
        ({"x": [1, 1, 1]}, {}, "no column to predict from"),
        (["p", "q", "r"], {}, "must be numbers"),
    ],
)
def test_what_is_unusable_is_named(inputs, roles, message):
    with pytest.raises(UserError, match=message):
        from_frame(inputs, [2, 4, 7], SETTINGS, **roles)
