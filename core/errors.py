"""The one error that users are meant to see."""

import difflib
from collections.abc import Iterable


class UserError(ValueError):
    """Bad input. The message names the cause and is shown without a traceback."""


def unknown(kind: str, word: str, valid: Iterable[str]) -> UserError:
    """The error for a word that is not among the valid ones, with the nearest spelling."""
    spellings = {name.lower(): name for name in valid}
    nearest = difflib.get_close_matches(word.lower()[:200], spellings, n=1, cutoff=0.5)
    hint = f" Did you mean '{spellings[nearest[0]]}'?" if nearest else ""
    if spellings and len(spellings) <= (12 if nearest else 60):
        hint += f" Choose from: {', '.join(spellings.values())}."
    return UserError(f"Unknown {kind} '{word[:200]}'.{hint}")


def missing_extra(extra: str, purpose: str) -> UserError:
    return UserError(
        f"{purpose} needs the '{extra}' extra. "
        f'In a clone of mwm-tui, run: pip install ".[{extra}]"'
    )
