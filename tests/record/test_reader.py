"""A record reads back as it was written, and a damaged one is refused."""

import re
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from mwm.core.record.format import structured_rows
from mwm.core.record.reader import Record
from mwm.core.search.results import FIGURES
from tests.support.paths import RELEASED_RECORDS
from tests.support.presets import LINEAR
from tests.support.records import small_session


def test_files_that_are_not_good_records_are_refused_and_left_alone(mwm):
    mwm("run", *LINEAR, "--generations", 3, "--out", "good.mwm")
    good = Path("good.mwm").read_bytes()
    for name, content in {
        "text": b"x,y\n" * 99,
        "empty": b"",
        "half": good[:16384],
        "most": good[:-9],
        "newer": good,
    }.items():
        Path(name).write_bytes(content)
    for name, statement in (
        ("newer", "PRAGMA user_version = 99"),
        ("foreign", "CREATE TABLE t (x)"),
    ):
        with closing(sqlite3.connect(name)) as database:
            database.execute(statement)
    messages = dict.fromkeys(["text", "empty", "foreign"], "not an mwm-tui record")
    for name, message in (
        messages | {"half": "cut short", "most": "cut short", "newer": "Upgrade"}
    ).items():
        before = Path(name).read_bytes()
        assert message in mwm.refusal("resume", name, "--headless")
        assert message in mwm.refusal("export", name, "out.csv")
        assert "exists already" in mwm.refusal("run", *LINEAR, "--out", name)
        assert Path(name).read_bytes() == before and not Path("out.csv").exists()


@pytest.mark.parametrize("name", ["papers", "table"])
def test_a_damaged_record_is_refused_or_gives_what_it_gave(mwm, name, random):
    """Numbers and settings have no checksum, so the damage goes everywhere else."""
    source = RELEASED_RECORDS / f"format-1-{name}.mwm"
    good, log = source.read_bytes(), re.sub(",[^,]*\n", "\n", mwm.log(source))
    with closing(sqlite3.connect(source)) as database:
        texts = database.execute(
            "SELECT value FROM meta UNION SELECT settings FROM arms"
        ).fetchall()
    unchecked = {good.find(text.encode()) + i for (text,) in texts for i in range(len(text))}
    used = [place for place, byte in enumerate(good) if byte and place not in unchecked]
    refused = 0
    for trial in range(60):
        damaged = bytearray(good)
        for place in random.choice(used, 2):
            damaged[place] = random.integers(256)
        Path(path := f"{trial}.mwm").write_bytes(damaged)
        if (outcome := mwm.attempt("export", path, f"{trial}.csv")).status:
            assert outcome.status == 2 and path in outcome.err
            refused += 1
        else:
            # The last column is worked out from genomes, which have no checksum either.
            assert re.sub(",[^,]*\n", "\n", Path(f"{trial}.csv").read_text()) == log
        for command in (
            ["export", path, f"{trial}.py"],
            ["resume", path, "--json", "--generations", 7],
        ):
            outcome = mwm.attempt(*command)
            assert outcome.status == 0 or (outcome.status == 2 and path in outcome.err)
    assert refused > 5


def test_a_fault_in_the_code_is_not_called_damage(monkeypatch):
    monkeypatch.setattr("mwm.core.record.reader.ArmSnapshot", lambda: None)
    with pytest.raises(TypeError), Record(RELEASED_RECORDS / "format-1-table.mwm") as record:
        record.snapshot()


def test_any_generation_reads_back_as_it_was_live():
    session = small_session("linear-vs-cartesian")
    with session.driver as driver:
        for live in [driver.run(until=n) and driver.snapshot for n in range(1, 9)]:
            for one, other in zip(
                live.arms, session.record.snapshot(live.generation).arms, strict=True
            ):
                assert (one.champions, one.best, one.settings) == (
                    other.champions,
                    other.best,
                    other.settings,
                )
                for name in ("figures", "summary", "umda"):
                    assert getattr(one, name).tobytes() == getattr(other, name).tobytes()


def test_a_record_on_a_file_server_opens(mwm, monkeypatch):
    monkeypatch.setattr(Path, "as_uri", lambda path: f"file://server{path}")  # as on Windows
    assert mwm.rows(RELEASED_RECORDS / "format-1-table.mwm")


def test_figures_that_were_stored_with_fewer_or_more_columns():
    figures = np.zeros(2, FIGURES)
    figures["best"] = [3, 4]
    wider = np.dtype([*FIGURES.descr, ("later", "<f8")])
    more = structured_rows(figures.tobytes(), FIGURES.itemsize, wider)
    assert more["best"].tolist() == [3, 4] and np.isnan(more["later"]).all()
    assert structured_rows(more.tobytes(), wider.itemsize, FIGURES).tobytes() == figures.tobytes()
