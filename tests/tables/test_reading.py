"""A table reads the same however it was saved, or is refused with its cause."""

import gzip
import json
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mwm.core.errors import UserError
from tests.support.paths import COMMAND
from tests.support.tables import CLEAN, assert_clean, read

EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
LINES = CLEAN.splitlines()
SAME = {
    "semicolons and decimal commas": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "tabs and decimal commas": EUROPEAN.replace(";", "\t"),
    "aligned spaces": "".join(f"  {line.replace(',', '   ')} \n" for line in LINES),
    "spaces after commas": CLEAN.replace(",", ", "),
    "quoted decimal commas": "\n".join(
        '"' + line.replace(";", '","') + '"' for line in EUROPEAN.split()
    ),
    "thousands": CLEAN.replace("2000.5", '"2,000.5"'),
    "European thousands": EUROPEAN.replace("2000", "2.000"),
    "typographic minus": CLEAN.replace("-", "−"),
    "accountant's minus": CLEAN.replace("-3", "(3)"),
    "total row": "\n".join(f"{n},{line}" for n, line in zip("npqrs", LINES, strict=True))
    + "\nTotal,8,10,2005.751",
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows": f"Mesures d'été\n{EUROPEAN}".encode("cp1252"),
    "title": f"Run 7, 2026\n\n{CLEAN}",
    "padded title": f"Results;;\nTemperature;20;\n;;\n{EUROPEAN};;\n;;\n",
    "comments": f"# made by 2 people\n{CLEAN}# the end\n",
    "commented header": "# " + CLEAN.replace(",", " "),
    "units": CLEAN.replace("y\n", "y\nm,m,kg\n"),
    "empty rows": CLEAN.replace("\n", "\n\n,,\n"),
    "empty column": CLEAN.replace("\n", ",\n"),
    "capitals": CLEAN.replace("y", "Y"),
    "index": "\n".join(f"{i or ''},{line}" for i, line in enumerate(LINES)),
    "row names from R": "\n".join(
        f'"{i}" ' * bool(i) + line.replace(",", " ") for i, line in enumerate(LINES)
    ),
    "text": "\n".join(f"{line},{f'site {i}' if i else 'site'}" for i, line in enumerate(LINES)),
}


@pytest.mark.parametrize("name", SAME)
def test_a_table_reads_the_same_however_it_was_saved(name):
    assert_clean(read(SAME[name]))


def test_spreadsheets():
    book = openpyxl.Workbook()
    rows = [[float(cell) for cell in line.split(",")] for line in LINES[1:]]
    for row in (["My results"], [], [None, "a", "b", "y"], *([None, *row] for row in rows)):
        book.active.append(row)
    book.create_sheet("notes").append(["words only"])
    book.save("book.xlsx")
    assert_clean(read(None, "book.xlsx"))
    for row in rows:
        book["notes"].append(row)
    book.save("book.xlsx")
    with pytest.raises(UserError, match="sheet=NAME"):
        read(None, "book.xlsx")
    assert_clean(read(None, "book.xlsx", sheet="Sheet"))


def test_what_is_left_out_is_in_plain_sight(mwm):
    Path("t.csv").write_text(
        "id,a,b,name,y\n1,2,,p,5\n2,1,2,q,3\n3,4,oops,r,1\n4,2,5,s,2\n5,3,1,t,7\n"
    )
    said = mwm.attempt("run", "--data", "t.csv", "--target", "y", "--generations", 1).err
    assert "Read 5 rows" in said and "id (index), name (text)" in said
    assert "Gaps in b (lines 2, 4)" in said


def test_a_column_that_counts_is_kept_unless_it_is_called_an_index():
    assert read("day,y\n1,2\n2,4\n3,9\n").variables == ("day",)
    assert read("1,2\n2,4\n3,9\n", target="column2").variables == ("column1",)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a;y\n1,234;5\n2,345;6\n", "Line 2 has 1,234"),
        ("a,y\n1,2\n3,4,5\n6,7\n", "Line 3"),
        ("a,y\n1,5,2,5\n3,5,4,5\n", "2 headings"),
        ("a,yy\n1,2\n3,4\n", "Did you mean 'yy'"),
        ("y,y\n1,2\n3,4\n", "2 columns called"),
        ("a,y\n1,p\n3,q\n", "is text"),
        ("y\n1\n2\n", "no column to predict from"),
        ("", "no rows of numbers"),
        ("just words\n", "no rows of numbers"),
    ],
)
def test_what_is_ambiguous_or_unusable_is_named(content, message):
    with pytest.raises(UserError, match=message):
        read(content)


def test_an_ambiguous_comma_can_be_settled():
    content = "a;y\n1,234;5\n2,345;6\n"
    assert read(content, decimal=",").inputs[0, 0] == 1.234
    assert read(content, decimal=".").inputs[0, 0] == 1234


@given(
    st.one_of(
        st.binary(max_size=80),
        st.lists(st.sampled_from([*'12,;.\n\n\t "#-e', "y", "a,y\n"])).map("".join),
    )
)
def test_any_file_reads_or_is_refused(content):
    try:
        problem = read(content)
    except UserError:
        return
    assert np.isfinite(problem.inputs).all() and np.isfinite(problem.targets).all()


def test_what_only_spreadsheets_have():
    book = openpyxl.Workbook()
    for row in (["a", "on", "y", "z"], [1, True, 2], [None, False, 3], [2, True, 5]):
        book.active.append(row)
    for line in (2, 3, 4):
        book.active[f"D{line}"] = f"=2*C{line}"
    book.active.merge_cells("A2:A3")
    hidden = book.create_sheet("hidden")
    hidden.append([1, 2]), hidden.append([3, 4])
    hidden.sheet_state = "veryHidden"
    book.save("book.xlsx")
    assert read(None, "book.xlsx").inputs.tolist() == [[1, 1, 2], [1, 0, 1]]
    with pytest.raises(UserError, match="formulas without stored values"):
        read(None, "book.xlsx", target="z")


def test_other_sources_load_or_name_their_cause():
    assert_clean(read(gzip.compress(CLEAN.encode()), "table.csv.gz"))
    for name in ("-", "/dev/stdin"):
        command = [COMMAND, "run", "--data", name, "--target=y", "--generations=1", "--json"]
        assert json.loads(subprocess.check_output(command, input=CLEAN, text=True))["rows"] == 4
    with pytest.raises(UserError, match="is a Parquet file"):
        read(b"PAR1\x15\x04", "table.parquet")
    for preamble in ("words only\n", "gain,3\n"):
        with pytest.raises(UserError, match="is on line 501"):
            read(preamble * 500 + CLEAN)
