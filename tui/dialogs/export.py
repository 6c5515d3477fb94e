"""The dialog that asks where to export."""

from collections.abc import Callable
from pathlib import Path

from mwm.core.files import refuse_existing, typed_path
from mwm.core.record.reader import Record
from mwm.core.report import formats
from mwm.core.search.settings import Trait
from mwm.tui.dialogs.form import Form
from mwm.tui.scene import Scene


def export_form(scene: Scene, begin: Callable[[Path, Callable[[], None]], None]) -> Form:
    """`begin` gets the path and the job that writes it."""
    (source, _, name, _), front = scene.origin(scene.arm), scene.arm.has(Trait.FRONT)
    size, generation = scene.view.size if front else None, scene.arm.generation

    stated = scene.candidate(scene.arm).stated or None if size is None else None
    run = None if front or scene.view.run is None else scene.run(scene.arm) + 1

    def submit(fields: dict[str, str]) -> None:
        path = typed_path(fields["File"])
        formats.format_of(path)
        refuse_existing(path)

        def write() -> None:
            with Record(source) as record:
                formats.export(
                    formats.Selection(record, name, size, generation, run, stated=stated), path
                )

        begin(path, write)

    program = "the formula shown" if front else f"the best program of '{name}'"
    program += f" in run {run}" * bool(run)
    hint = formats.overview().replace("the program", program)
    return Form(
        "Export", hint, {"File": str(source.with_suffix(".py" if front else ".csv"))}, submit
    )
