"""The form that asks for the name of a file to export to. The name's ending chooses the format."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mwm.core.files import refuse_existing, typed_path
from mwm.core.record.reader import Record
from mwm.core.report import formats
from mwm.tui.dialogs.form import Form
from mwm.tui.scene import Scene


class Export(NamedTuple):
    """A file to write, and the scene that says which arm, generation and program it is about."""

    path: Path
    scene: Scene

    def write(self) -> None:
        """Write the file from the selected arm's record. This can take long."""
        scene = self.scene
        origin = scene.origin(scene.arm)
        size = scene.view.size if scene.arm.front else None
        stated_model = None
        if size is None:
            # `stated` numbers the user's own models from 1, and is 0 for a formula that was found.
            stated_model = scene.candidate(scene.arm).stated or None
        with Record(origin.path) as record:
            selection = formats.Selection(
                record,
                arm=origin.name,
                size=size,
                generation=scene.arm.generation,
                run=_chosen_run_number(scene),
                stated=stated_model,
            )
            formats.export(selection, self.path)


def export_form(scene: Scene, begin: Callable[[Export], None]) -> Form:
    """Return the form. `begin` gets the export once its format is known and its name is free."""

    def submit(fields: dict[str, str]) -> None:
        path = typed_path(fields["File"])
        formats.format_of(path)  # This refuses an ending that is no format's.
        refuse_existing(path)
        begin(Export(path, scene))

    hint = formats.overview().replace("the program", _program_in_words(scene))
    # A front's main result is its formula, and any other arm's is the log.
    ending = ".py" if scene.arm.front else ".csv"
    suggestion = scene.origin(scene.arm).path.with_suffix(ending)
    return Form("Export", hint, {"File": str(suggestion)}, submit)


def _chosen_run_number(scene: Scene) -> int | None:
    """Return the run that the user has chosen, counted from 1, or None if they chose none."""
    if scene.arm.front or scene.view.run is None:
        return None
    return scene.run(scene.arm) + 1


def _program_in_words(scene: Scene) -> str:
    """Say which program a format that holds just one will get."""
    if scene.arm.front:
        return "the formula shown"
    words = f"the best program of '{scene.origin(scene.arm).name}'"
    if run := _chosen_run_number(scene):
        words += f" in run {run}"
    return words
