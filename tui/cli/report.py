"""Write the HTML report on one or more records, and perhaps its figures and tables as files."""

from contextlib import ExitStack
from pathlib import Path

from mwm.core.errors import UserError
from mwm.core.files import refuse_existing, write_new
from mwm.core.record.reader import Record
from mwm.core.report.pages.report import report


def write_report(
    paths: tuple[Path, ...],
    out: Path | None,
    figures_folder: Path | None,
    figure_format: str,
    overwrite: bool,
) -> Path:
    """Write the report on the records at `paths`, and return where it is.

    Unless `overwrite` is set, nothing at all is written if any of the files exists.
    """
    with ExitStack() as stack:
        records = [stack.enter_context(Record(path)) for path in paths]
        if len({path.resolve() for path in paths}) < len(paths):
            raise UserError("A record is named twice.")
        out = out or _default_path(paths)
        _check_path(out, paths, overwrite)

        page = report(records)
        figure_files = {}
        if figures_folder:
            for name, make_content in page.files(figure_format).items():
                figure_files[figures_folder / name] = make_content
        if not overwrite:
            for path in figure_files:
                refuse_existing(path)

        write_new(out, page.html().encode(), overwrite)
        for path, make_content in figure_files.items():
            write_new(path, make_content(), overwrite)
    return out


def _default_path(record_paths: tuple[Path, ...]) -> Path:
    if len(record_paths) > 1:
        return Path("report.html")
    (record_path,) = record_paths
    return record_path.with_suffix(".html")


def _check_path(out: Path, record_paths: tuple[Path, ...], overwrite: bool) -> None:
    """Raise a UserError if the report may not be written to `out`."""
    if out.suffix.lower() != ".html":
        raise UserError(f"A report is HTML, so {out.name} should end in .html.")
    if out.exists() and any(out.samefile(path) for path in record_paths):
        raise UserError("A report cannot take the place of its record.")
    if not overwrite:
        refuse_existing(out)
