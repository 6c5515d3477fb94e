"""Every line and column of a table is either used or reported."""

import csv
import io
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mwm.core import api
from mwm.core.errors import UserError
from tests.support.paths import SAMPLE_TABLES
from tests.support.tables import CLEAN, assert_clean, read

PRODUCT = lambda x: 2 * x["a"] * x["b"] + 3  # noqa: E731
SQUARE = lambda x: x["a"] ** 2 + 1  # noqa: E731


@pytest.mark.parametrize(
    ("name", "rows", "law", "note"),
    [
        ("open-quote", 30, PRODUCT, "note (text)"),
        ("ditto-marks", 30, PRODUCT, "site (text)"),
        ("gaps-in-the-first-rows", 30, SQUARE, "lag (lines 2 to 4)"),
        ("gaps-at-the-top", 25, SQUARE, "lines 2 to 6"),
        ("gaps-in-other-columns", 300, PRODUCT, "Gaps in c"),
        ("summary-rows", 30, PRODUCT, "lines 32 to 33: a summary"),
        ("sentinels", 26, PRODUCT, "-999 under 'a' as missing: lines 5, 13, 21, 29"),
    ],
)
def test_the_law_is_found_on_all_the_rows_that_it_can_use(mwm, name, rows, law, note):
    table = SAMPLE_TABLES / f"{name}.csv"
    result = mwm.json("run", "--data", table, "--target=y", "--generations=300", "--seed=1")
    assert result["rows"] == rows and note in " ".join(result["notes"])
    beyond = {"a": np.array([0.1, 50]), "b": np.array([-7, 0.3])}
    assert api.Result(result["record"]).best().predict(beyond) == pytest.approx(law(beyond))
    assert len(mwm("predict", result["record"], table).splitlines()) - 1 == max(rows, 30)


def test_a_column_with_gaps_is_used_where_the_law_needs_it(mwm, random):
    x = random.uniform(1, 2, (4, 100))
    y, x[1:][random.random((3, 100)) < 0.3] = x[0] / x[1], np.nan
    result = mwm.fit({**dict(zip("abcd", x, strict=True)), "y": y}, generations=300)
    assert (result["formula"], result["rows"]) == ("a/b", np.count_nonzero(~np.isnan(x[1])))


def test_a_quotation_mark_in_a_comment_and_line_breaks_in_cells():
    assert_clean(read(CLEAN.replace("y\n", 'y\n# see,"notes\n')))
    for cell in ('"one\ntwo"', '"1,2\n""3"",4"'):
        assert_clean(read("".join(f"{cell},{line}\n" for line in CLEAN.split())))
        assert_clean(read("".join(f"{line},{cell}\n" for line in CLEAN.split())))


def test_a_second_table_is_not_mixed_with_the_first():
    with pytest.raises(UserError, match="second table from line 7"):
        read(f"{CLEAN}\np,q,r\n1,2,3\n")
    assert len(read(f"{CLEAN}\n{CLEAN}").targets) == 8


@pytest.mark.parametrize(
    ("rows", "kept"),
    [
        ("p,1,3 q,2,5 r,4,6 s,5,9 N,7,2 O,8,4 Se,9,1", 7),
        ("p,1,3 q,2,5 r,4,6 s,5,9 average,7,2", 5),
        ("p,1,3 q,2,6 r,3,9 s,4,12 t,0,0 u,10,30", 6),
        ("p,0.1,3 q,1,5 r,10,6 s,100,9 t,999,2", 5),
        ("p,1,3 q,2,5 r,ND,ND s,ND,ND t,4,1 u,5,9", 4),
        ("#1,1,3 #2,2,5 #3,4,6 blank,5,9", 4),
        ("p,1,3 q,3,5 Mean,2,4 SD,1.4,1.4 r,5,1 s,7,5 Mean,6,3 SD,1.4,2.8", 4),
        ("p,1,3 q,3,5 r,5,1 s,7,7 All,4,4", 4),
        ("p,1,3 q,2,5 r,4,1 s,5,7 t,6,2 ,18,18", 5),
    ],
)
def test_only_true_summaries_and_codes_are_left_out(rows, kept):
    assert len(read("\n".join(["name,x,y", *rows.split()])).targets) == kept


def test_ragged_ends():
    assert_clean(read(CLEAN.replace("y\n", "y,\n")))
    assert_clean(read(CLEAN.replace("y\n", "y,note\n").replace("0.001", "0.001,odd")))
    assert read("x,y,\n1,3\n2,5\n3,7\n").targets.tolist() == [3, 5, 7]


TITLES = ["Run 7", "Results, 2026", 'The "big" one', '"unfinished', "# 5 samples", "Gain;20", ""]
FOOTERS = ["Source: bench notes", "n = 12", '# see "notes', "", "Exported 2026-01-02 by A. N."]
REMARKS = ["ok", '"', '5" pipe', '"odd', 'said "no"', "a, b; c", "two\nlines", "", "Max"]


@st.composite
def tables(draw):
    """A file's text, the numbers on each line of data, and the other lines that are not empty."""
    separator = draw(st.sampled_from(",;\t|"))
    decimal = draw(st.sampled_from(".,"))
    names = draw(st.permutations(["a", "b", "y", "remark"]))
    random = np.random.default_rng(draw(st.integers(0, 10**6)))
    proper, rows = draw(st.booleans()), draw(st.integers(8, 20))

    def record(cells):
        text = io.StringIO()
        csv.writer(text, delimiter=separator, lineterminator="\n").writerow(cells)
        plain = not any(separator in cell or "\n" in cell for cell in cells)
        return separator.join(cells) if plain and not proper else text.getvalue()[:-1]

    def written(value):
        return (
            random.choice(["", "NA", "-"]) if np.isnan(value) else repr(value).replace(".", decimal)
        )

    records = [(text, None) for text in draw(st.lists(st.sampled_from(TITLES), max_size=3))]
    records.append((record(names), "header"))
    values = (random.normal(size=(rows, 3)) * 10.0 ** random.integers(0, 4, 3)).round(2)
    values[:-3][random.random((rows - 3, 3)) < 0.15] = np.nan
    for row in values.tolist():
        cells = dict(zip("aby", map(written, row), strict=True), remark=random.choice(REMARKS[:-1]))
        records.append((record([cells[name] for name in names]), row))
        records += [(random.choice(["", "# paused", separator * 3]), None)] * (
            random.random() < 0.1
        )
    for label in draw(st.sampled_from([[], ["Total"], ["Mean", "SD"]])):
        records.append((record([label if name == "remark" else "4" for name in names]), None))
    records += [(text, None) for text in draw(st.lists(st.sampled_from(FOOTERS), max_size=2))]

    data, others, line = {}, set(), 1
    for text, row in records:
        if isinstance(row, list) and text.strip(separator):
            data[line] = row
        elif row is None and text.strip(separator):
            others.add(line)
        line += text.count("\n") + 1
    return (
        "\n".join(text for text, _ in records).replace("\n", draw(st.sampled_from(["\n", "\r\n"]))),
        data,
        others,
    )


def reported_lines(notes):
    lines = set()
    for listed in re.findall(r"Left out lines? ([\d, to]+)", " ".join(notes)):
        for first, last in re.findall(r"(\d+)(?: to (\d+))?", listed):
            lines.update(range(int(first), int(last or first) + 1))
    return lines


@settings(max_examples=600)
@given(tables())
def test_every_line_is_used_or_reported(table):
    text, data, others = table
    problem = read(text)
    columns = ["ab".index(name) for name in problem.variables if name not in problem.codings]
    assert all(name in problem.variables or f"{name} (" in problem.notes[1] for name in "ab")
    plain = [i for i, name in enumerate(problem.variables) if name not in problem.codings]
    labelled = problem.lines[~np.isnan(np.delete(problem.inputs, plain, axis=0)).all(axis=0)]
    usable = {
        n: row
        for n, row in data.items()
        if row[2] == row[2] and (not np.isnan(np.take(row, columns)).all() or n in labelled)
    }
    assert problem.lines.tolist() == list(usable)
    expected = np.array(list(usable.values())).T
    np.testing.assert_array_equal(problem.inputs[plain], expected[columns])
    np.testing.assert_array_equal(problem.targets, expected[2])
    assert reported_lines(problem.notes) == others | (data.keys() - usable.keys())
