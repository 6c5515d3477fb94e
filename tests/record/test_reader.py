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
from tests.support.records import edited, small_session


def test_files_that_are_not_good_records_are_refused_and_left_alone(mwm):
    mwm("run", *LINEAR, "--generations", 3, "--out", "good.mwm")
    good = Path("good.mwm").read_bytes()
    Path("text").write_bytes(b"x,y\n" * 99)
    Path("empty").write_bytes(b"")
    Path("half").write_bytes(good[:16384])
    Path("most").write_bytes(good[:-9])
    Path("newer").write_bytes(good)
    edited("newer", "PRAGMA user_version = 99")
    edited("foreign", "CREATE TABLE t (x)")
    messages = {
        "text": "not an mwm-tui record",
        "empty": "not an mwm-tui record",
        "foreign": "not an mwm-tui record",
        "half": "cut short",
        "most": "cut short",
        "newer": "Upgrade",
    }
    for name, message in messages.items():
        before = Path(name).read_bytes()
        assert message in mwm.refusal("resume", name, "--headless")
        assert message in mwm.refusal("export", name, "out.csv")
        assert "exists already" in mwm.refusal("run", *LINEAR, "--out", name)
        assert Path(name).read_bytes() == before
        assert not Path("out.csv").exists()


def places_to_damage(record):
    """Return the positions of a file's bytes that are neither 0 nor part of its settings."""
    content = record.read_bytes()
    with closing(sqlite3.connect(record)) as database:
        query = "SELECT value FROM meta UNION SELECT settings FROM arms"
        texts = database.execute(query).fetchall()
    in_settings = set()
    for (text,) in texts:
        start = content.find(text.encode())
        in_settings.update(range(start, start + len(text)))
    return [place for place, byte in enumerate(content) if byte and place not in in_settings]


def without_last_column(log):
    """Drop the test error, which is worked out from genomes. Those have no checksum."""
    return re.sub(",[^,]*\n", "\n", log)


def is_refusal(outcome, path):
    return outcome.status == 2 and path in outcome.err


@pytest.mark.parametrize("name", ["papers", "table"])
def test_a_damaged_record_is_refused_or_gives_what_it_gave(mwm, name, random):
    """Numbers and settings have no checksum, so the damage goes everywhere else."""
    source = RELEASED_RECORDS / f"format-1-{name}.mwm"
    good = source.read_bytes()
    good_log = without_last_column(mwm.log(source))
    places = places_to_damage(source)
    refused = 0
    for trial in range(60):
        damaged = bytearray(good)
        for place in random.choice(places, 2):
            damaged[place] = random.integers(256)
        path = f"{trial}.mwm"
        Path(path).write_bytes(damaged)

        outcome = mwm.attempt("export", path, f"{trial}.csv")
        if outcome.status == 0:
            assert without_last_column(Path(f"{trial}.csv").read_text()) == good_log
        else:
            assert is_refusal(outcome, path)
            refused += 1
        outcome = mwm.attempt("export", path, f"{trial}.py")
        assert outcome.status == 0 or is_refusal(outcome, path)
        outcome = mwm.attempt("resume", path, "--json", "--generations", 7)
        assert outcome.status == 0 or is_refusal(outcome, path)
    assert refused > 5


def test_a_fault_in_the_code_is_not_called_damage(monkeypatch):
    monkeypatch.setattr("mwm.core.record.reader.ArmSnapshot", lambda: None)
    with pytest.raises(TypeError), Record(RELEASED_RECORDS / "format-1-table.mwm") as record:
        record.snapshot()


def test_any_generation_reads_back_as_it_was_live():
    session = small_session("linear-vs-cartesian")
    with session.driver as driver:
        snapshots = []
        for generation in range(1, 9):
            driver.run(until=generation)
            snapshots.append(driver.snapshot)
        for live in snapshots:
            recorded = session.record.snapshot(live.generation)
            for live_arm, recorded_arm in zip(live.arms, recorded.arms, strict=True):
                assert_same_arm(live_arm, recorded_arm)


def assert_same_arm(live, recorded):
    assert live.champions == recorded.champions
    assert live.best == recorded.best
    assert live.settings == recorded.settings
    assert live.figures.tobytes() == recorded.figures.tobytes()
    assert live.summary.tobytes() == recorded.summary.tobytes()
    assert live.umda.tobytes() == recorded.umda.tobytes()


def test_a_record_on_a_file_server_opens(mwm, monkeypatch):
    monkeypatch.setattr(Path, "as_uri", lambda path: f"file://server{path}")  # as on Windows
    assert mwm.rows(RELEASED_RECORDS / "format-1-table.mwm")


def test_figures_that_were_stored_with_fewer_or_more_columns():
    figures = np.zeros(2, FIGURES)
    figures["best"] = [3, 4]
    wider = np.dtype([*FIGURES.descr, ("later", "<f8")])
    more = structured_rows(figures.tobytes(), FIGURES.itemsize, wider)
    assert more["best"].tolist() == [3, 4]
    assert np.isnan(more["later"]).all()
    assert structured_rows(more.tobytes(), wider.itemsize, FIGURES).tobytes() == figures.tobytes()
