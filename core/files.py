"""Write a file whole or not at all, and never over another unless the user asks for that."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mwm.core.errors import UserError

# A draft is the hidden file that is written first. Its name has at most this many characters of the
# real name, since file systems limit a name's length.
DRAFT_NAME_LENGTH = 40
# Random bytes in its name keep two drafts of the same file apart.
DRAFT_RANDOM_BYTES = 4


def typed_path(text: str) -> Path:
    """Return the path that a user has typed, in which `~` is the home folder."""
    if "\0" in text:
        raise UserError("A file's name cannot hold a null character.")
    # Path.expanduser raises an error for a name such as `~$book.xlsx`, and os.path does not.
    return Path(os.path.expanduser(text))  # noqa: PTH111


def refuse_existing(path: Path) -> None:
    """Raise a UserError if anything has this name, even a broken link."""
    if os.path.lexists(path):
        raise UserError(f"{path} exists already. Choose another name, or remove it first.")


@contextmanager
def drafted(path: Path, overwrite: bool = False) -> Iterator[Path]:
    """Yield the path of a hidden draft to write to. It is renamed to `path` if all goes well."""
    if not overwrite:
        refuse_existing(path)
    random_part = os.urandom(DRAFT_RANDOM_BYTES).hex()
    draft = path.with_name(f".{path.name[:DRAFT_NAME_LENGTH]}.{random_part}.draft")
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
    """Write a file by way of a draft."""
    with drafted(path, overwrite) as draft:
        draft.write_bytes(content)
