"""The searches' working memory. Unlike results, it serves only the revision that saved it."""

from msgspec import Struct, msgpack

from mwm.core.experiment.arm import Arm, ArmState
from mwm.core.experiment.experiment import Experiment, Progress
from mwm.core.record.format import Layout, array_rows, pack, read_array, reading, unpack
from mwm.core.record.reader import Record
from mwm.core.record.writer import Writer
from mwm.core.search.settings import Trait


class _Tag(Struct):
    """What an arm's saved arrays mean. Format 1 did not say, and had only revision 1."""

    revision: int = 1
    layouts: dict[str, Layout] | None = None


class _Checkpoint(Struct):
    progress: Progress
    commands: int
    arms: list[ArmState]
    tags: dict[int, _Tag] = {}
    notes: dict[int, bytes] = {}


def _tag(arm: Arm) -> _Tag:
    layouts = {name: Layout.of(array) for name, array in arm.search.state.items()}
    return _Tag(arm.search.revision, layouts)


def write(writer: Writer, experiment: Experiment, commands: int) -> None:
    """Replace the checkpoint, at the next commit. `commands` have been applied so far."""
    writer.execute("DELETE FROM arrays WHERE owner = 'checkpoint'")
    arms = experiment.arms
    for arm in arms:
        for name, array in arm.search.state.items():
            for row in array_rows("checkpoint", f"{arm.index} {name}", array):
                writer.add({"arrays": [row]})
    notes = {arm.index: arm.search.dump() for arm in arms}
    tags = {arm.index: _tag(arm) for arm in arms}
    saved = _Checkpoint(experiment.progress, commands, [arm.state for arm in arms], tags, notes)
    writer.add({"arrays": [("checkpoint", "", 0, pack(msgpack.encode(saved)))]})


def load(record: Record, threads: int | None) -> tuple[Experiment, int]:
    """The experiment as it was saved, or else at its start, and how many commands it has had.

    An arm of another revision is marked as lost if it has a front to start from. Any other search
    gives one history for one seed, so it is worked out again from the start.
    """
    experiment = Experiment(record.setup, threads, catching_up=True)
    rows = record.rows("SELECT data FROM arrays WHERE owner = 'checkpoint' AND name = ''")
    if not rows:
        return experiment, 0
    with reading(record.path):
        saved = msgpack.decode(unpack(rows[0][0]), type=_Checkpoint)
        experiment.progress, experiment.arms = saved.progress, []
        for index, state in enumerate(saved.arms):
            experiment.arms.append(arm := experiment.new_arm(index, state))
            tag, now = saved.tags.get(index, _Tag()), _tag(arm)
            if tag.revision == now.revision and tag.layouts in (None, now.layouts):
                for name, array in arm.search.state.items():
                    read_array(record.database, "checkpoint", f"{index} {name}", array)
                arm.search.restore(saved.notes.get(index, b""))
            elif state.settings.has(Trait.FRONT) and saved.progress.generation:
                arm.lost = "the search has changed"
            else:
                return Experiment(record.setup, threads, catching_up=True), 0
    return experiment, saved.commands
