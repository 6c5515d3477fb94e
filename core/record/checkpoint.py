"""A checkpoint is the searches' working memory, from which an experiment resumes.

A record keeps only its newest checkpoint, in the table `arrays`. That is each search's `state`
arrays, and a header with everything else. Results stay readable for ever, but a checkpoint serves
only the revision of a search that saved it. A search's *revision* is a number that is raised
whenever the meaning of its state changes.
"""

from msgspec import Struct, msgpack

from mwm.core.experiment.arm import Arm, ArmState
from mwm.core.experiment.experiment import Experiment, Progress
from mwm.core.record.format import pack, reporting_damage, unpack
from mwm.core.record.reader import Record
from mwm.core.record.stored_arrays import ArrayRow, Layout, array_rows, read_array
from mwm.core.record.writer import Writer
from mwm.core.search.settings import Trait

_OWNER = "checkpoint"
_HEADER_NAME = ""


class _Tag(Struct):
    """A tag says what an arm's saved arrays mean. The defaults are for format 1, which had none."""

    revision: int = 1
    layouts: dict[str, Layout] | None = None


class _Header(Struct):
    """The header holds all of a checkpoint but its arrays. Its dictionaries are by arm index."""

    progress: Progress
    commands: int  # How many of the record's commands had been applied.
    arms: list[ArmState]
    tags: dict[int, _Tag] = {}
    notes: dict[int, bytes] = {}  # Each search's state besides its arrays, from its `dump`.


def _tag_of(arm: Arm) -> _Tag:
    layouts = {name: Layout.of(array) for name, array in arm.search.state.items()}
    return _Tag(arm.search.revision, layouts)


def _stored_name(arm: Arm, array_name: str) -> str:
    return f"{arm.index} {array_name}"


def write(writer: Writer, experiment: Experiment, commands_applied: int) -> None:
    """Replace the checkpoint at the next commit. It notes how many commands have been applied."""
    writer.execute("DELETE FROM arrays WHERE owner = ?", _OWNER)
    for arm in experiment.arms:
        for name, array in arm.search.state.items():
            for row in array_rows(_OWNER, _stored_name(arm, name), array):
                writer.add({"arrays": [row]})
    header = _Header(
        progress=experiment.progress,
        commands=commands_applied,
        arms=[arm.state for arm in experiment.arms],
        tags={arm.index: _tag_of(arm) for arm in experiment.arms},
        notes={arm.index: arm.search.dump() for arm in experiment.arms},
    )
    header_row = ArrayRow(_OWNER, _HEADER_NAME, part=0, data=pack(msgpack.encode(header)))
    writer.add({"arrays": [header_row]})


def load(record: Record, threads: int | None) -> tuple[Experiment, int]:
    """Return the experiment as it was saved, and how many of the record's commands it has had.

    If the checkpoint is missing or cannot be used, the experiment is at its start. One seed gives
    one history, so the caller can work out the recorded generations again. An arm with a front is
    the exception. If its search has changed it is marked as lost, to restart from that front.
    """
    experiment = Experiment(record.setup, threads, catching_up=True)
    with reporting_damage(record.path):  # It turns the errors of a damaged file into a UserError.
        header = _read_header(record)
        if header is None:
            return experiment, 0
        experiment.progress = header.progress
        experiment.arms = []
        for index, state in enumerate(header.arms):
            arm = experiment.new_arm(index, state)
            experiment.arms.append(arm)
            if _can_restore(arm, header):
                _restore(arm, header, record)
            elif state.settings.has(Trait.FRONT) and header.progress.generation > 0:
                arm.lost = "the search has changed"
            else:
                return Experiment(record.setup, threads, catching_up=True), 0
    return experiment, header.commands


def _read_header(record: Record) -> _Header | None:
    rows = record.rows("SELECT data FROM arrays WHERE owner = ? AND name = ?", _OWNER, _HEADER_NAME)
    if not rows:
        return None
    (blob,) = rows[0]
    return msgpack.decode(unpack(blob), type=_Header)


def _can_restore(arm: Arm, header: _Header) -> bool:
    """Tell whether the arm's search has the revision and the arrays that it had when saved."""
    saved = header.tags.get(arm.index, _Tag())
    present = _tag_of(arm)
    layouts_match = saved.layouts is None or saved.layouts == present.layouts
    return saved.revision == present.revision and layouts_match


def _restore(arm: Arm, header: _Header, record: Record) -> None:
    for name, array in arm.search.state.items():
        read_array(record.database, _OWNER, _stored_name(arm, name), array)
    arm.search.restore(header.notes.get(arm.index, b""))
