"""The dialog that asks where to export."""

from collections.abc import Callable
from pathlib import Path

from mwm.core.analysis import formats
from mwm.core.errors import unknown
from mwm.core.record.reader import Record
from mwm.core.record.writer import refuse_existing
from mwm.tui.dialogs.form import Form
from mwm.tui.view import Scene


def export_form(scene: Scene, begin: Callable[[Path, Callable[[], None]], None]) -> Form:
    """`begin` gets the path and the job that writes it."""
    arm, source = scene.arm, scene.frame.path
    size = scene.view.size if arm.front else None

    def submit(fields: dict[str, str]) -> None:
        path = Path(fields["File"]).expanduser()
        if path.suffix.lower() not in formats.EXTENSIONS:
            raise unknown("export format", path.suffix, formats.EXTENSIONS)
        refuse_existing(path)

        def write() -> None:
            with Record(source) as record:
                formats.export(
                    record, path, arm.settings.name, size, scene.frame.snapshot.generation
                )

        begin(path, write)

    program = "the formula shown" if arm.front else f"the best program of '{arm.settings.name}'"
    hint = (
        ".csv .jsonl       the log\n"
        f".py .c .tex .txt  {program}\n"
        ".svg .pdf .png    the fitness chart\n"
        ".html             a report"
    )
    return Form(
        "Export", hint, {"File": str(source.with_suffix(".py" if arm.front else ".csv"))}, submit
    )
