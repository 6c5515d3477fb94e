"""These queries read what a record's tables hold of its arms. `Record` is built on them.

An arm's figures are stored for every generation, and so is its *summary*, which is one row of
statistics on all its runs. Settings, champions and best candidates are stored only when they
change, so those of a generation are in the newest row that is not after it. Every query uses an
index, so a long record answers as fast as a short one.

A damaged record makes these functions raise one of the errors that `format.reading` reports.
"""

import json
from collections.abc import Iterable
from itertools import groupby
from sqlite3 import Connection
from typing import NamedTuple

import msgspec
import numpy as np

from mwm.core.arrays import Array
from mwm.core.experiment.snapshot import SUMMARY
from mwm.core.record.format import as_json, from_json, require_type, structured_rows, unpack
from mwm.core.search.algorithms import AnyArm
from mwm.core.search.results import FIGURES, Candidate
from mwm.core.search.settings import ArmSettings


class ArmStatus(NamedTuple):
    """These are an arm's settings in some generation, and whether the user had changed it yet."""

    settings: ArmSettings
    steered: bool


class Part(NamedTuple):
    """A part holds one generation of some consecutive runs of an arm, which ran as one batch."""

    first_run: int
    figures: Array  # A row of FIGURES for each run.
    packed_umda: bytes | None  # The UMDA's probabilities, averaged over these runs.


class Bests(NamedTuple):
    """These are the best candidate of some runs and their front, which may be empty."""

    best: Candidate
    front: tuple[Candidate, ...]
    since: int  # The generation in which they were stored.


class FinishedBatch(NamedTuple):
    """These runs of one of a study's arms are done and stored."""

    arm: int
    runs: range
    generations: int


def first_generation(database: Connection, arm: int) -> int:
    """Return an arm's first generation, which for a fork is not 1."""
    ((generation,),) = database.execute("SELECT min(generation) FROM arms WHERE arm = ?", [arm])
    return require_type(generation, int)


def status(database: Connection, arm: int, generation: int) -> ArmStatus:
    """Return the status that an arm had in a generation."""
    query = """SELECT settings, steered FROM arms WHERE arm = ? AND generation <= ?
        ORDER BY generation DESC LIMIT 1"""
    ((text, steered),) = database.execute(query, (arm, generation))
    return ArmStatus(from_json(text, AnyArm), bool(steered))


def statuses(database: Connection, generation: int) -> dict[int, ArmStatus]:
    """Return the status of every arm that exists in a generation, by the arm's index."""
    # SQLite takes the other columns from the row that has the maximum.
    query = """SELECT arm, settings, steered, max(generation) FROM arms WHERE generation <= ?
        GROUP BY arm ORDER BY arm"""
    rows = database.execute(query, [generation]).fetchall()
    return {
        require_type(arm, int): ArmStatus(from_json(text, AnyArm), bool(steered))
        for arm, text, steered, _ in rows
    }


def parts(database: Connection, arm: int, generation: int) -> list[Part]:
    """Return the parts that are stored for a generation, in the order of their runs."""
    query = """SELECT first_run, figures, width, umda FROM figures WHERE arm = ? AND generation = ?
        ORDER BY first_run"""
    rows = database.execute(query, (arm, generation)).fetchall()
    return [
        Part(first_run, structured_rows(unpack(figures), width, FIGURES), umda)
        for first_run, figures, width, umda in rows
    ]


def mean_umda(arm_parts: list[Part]) -> Array | None:
    """Return the UMDA's probabilities, averaged over all runs, or None if the arm has no UMDA."""
    runs = sum(len(part.figures) for part in arm_parts)
    weighted_means = [
        np.frombuffer(unpack(part.packed_umda), "<f4") * (len(part.figures) / runs)
        for part in arm_parts
        if part.packed_umda
    ]
    return np.sum(weighted_means, axis=0) if weighted_means else None


def summaries(database: Connection, arm: int, generations: list[int]) -> Array:
    """Return a row of SUMMARY for each of the generations that the arm has."""
    query = """SELECT summary FROM summaries
        WHERE arm = ? AND generation IN (SELECT value FROM json_each(?)) ORDER BY generation"""
    rows = database.execute(query, (arm, json.dumps(generations))).fetchall()
    blobs = [require_type(blob, bytes) for (blob,) in rows]
    # The width changes where a release with more columns has resumed the record.
    stretches = [
        structured_rows(b"".join(blobs_of_width), width, SUMMARY)
        for width, blobs_of_width in groupby(blobs, key=len)
    ]
    return np.concatenate([np.empty(0, SUMMARY), *stretches])


def champions(
    database: Connection, arm: int, runs: Iterable[int], generation: int
) -> tuple[bytes, ...]:
    """Return the best genome of each of the runs."""
    query = """SELECT (
            SELECT genome FROM champions WHERE arm = ?1 AND run = wanted.value AND generation <= ?2
            ORDER BY generation DESC LIMIT 1
        ) FROM json_each(?3) AS wanted"""
    rows = database.execute(query, (arm, generation, as_json(list(runs)))).fetchall()
    return tuple(require_type(genome, bytes) for (genome,) in rows)


def bests(database: Connection, arm: int, arm_parts: list[Part], generation: int) -> Bests:
    """Return the `Bests` of the part with the least error. In a tie the earliest found wins."""
    of_parts = [_bests_of_part(database, arm, part.first_run, generation) for part in arm_parts]
    return min(of_parts, key=lambda stored: (stored.best.error, stored.since))


def _bests_of_part(database: Connection, arm: int, first_run: int, generation: int) -> Bests:
    query = """SELECT generation, candidates FROM bests
        WHERE arm = ? AND first_run = ? AND generation <= ? ORDER BY generation DESC LIMIT 1"""
    ((since, blob),) = database.execute(query, (arm, first_run, generation))
    best, *front = msgspec.msgpack.decode(unpack(blob), type=list[Candidate])
    return Bests(best, tuple(front), since)


def finished_batches(database: Connection) -> list[FinishedBatch]:
    """Return the batches that a study has stored, in no particular order."""
    # A batch does not say how many runs it has, but the size of its first figures does.
    query = """SELECT arm, first_run, batches.generations, figures, width
        FROM batches JOIN figures USING (arm, first_run) WHERE generation = 1"""
    batches = []
    for arm, first_run, generations, figures, width in database.execute(query):
        run_count = len(unpack(figures)) // width
        batches.append(FinishedBatch(arm, range(first_run, first_run + run_count), generations))
    return batches
