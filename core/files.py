"""Write a file whole or not at all, and never over another unasked."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mwm.core.errors import UserError


def typed_path(text: str) -> Path:
    """`~` is the home folder. A name such as `~$book.xlsx`, which is no user's, stays as it is."""
    if "\0" in text:
        raise UserError("A file's name cannot hold a null character.")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (Path's own raises an error for those)


def refuse_existing(path: Path) -> None:
    if os.path.lexists(path):
        raise UserError(f"{path} exists already. Choose another name, or remove it first.")


@contextmanager
def drafted(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """A path to write to, which takes the real name if all goes well."""
    if not overwrite:
        refuse_existing(path)
    draft = path.with_name(f".{path.name[:40]}.{os.urandom(4).hex()}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None


def write_new(path: Path, content: bytes, overwrite: bool = False) -> None:
    with drafted(path, overwrite) as draft:
        draft.write_bytes(content)
